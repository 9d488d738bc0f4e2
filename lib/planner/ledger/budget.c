#include "planner/ledger/budget.h"

#define PHASE_WORK 1000000
#define PHASE_WORK_PER_VM 20

/* It takes about this many passes over the hosts to find even one eviction. */
#define LEAST_SCANS 4

static int64_t phase_work(const Ledger *ledger)
{
    return PHASE_WORK + (int64_t)PHASE_WORK_PER_VM * ledger->vm_count;
}

void budget_renew(Ledger *ledger)
{
    ledger->budget = (Budget){phase_work(ledger), phase_work(ledger)};
}

void budget_give_share(Ledger *ledger, int item_count)
{
    int64_t share = phase_work(ledger) / MAX(item_count, 1);

    if (share < (int64_t)LEAST_SCANS * ledger->up_count)
        return;
    ledger->budget.search = MAX(ledger->budget.search, share);
    ledger->budget.greedy = MAX(ledger->budget.greedy, share);
}

int64_t budget_deadline(const Ledger *ledger, int64_t work)
{
    return ledger->work + MIN(work, ledger->budget.search);
}

void budget_charge(Ledger *ledger, int64_t start)
{
    ledger->budget.search -= ledger->work - start;
}

bool budget_is_left(Ledger *ledger)
{
    ledger->stops += ledger->budget.search <= 0;
    return ledger->budget.search > 0;
}

bool budget_is_before(Ledger *ledger, int64_t deadline)
{
    ledger->stops += ledger->work >= deadline;
    return ledger->work < deadline;
}

char *budget_qualify(char *blockers, bool stopped)
{
    if (!stopped)
        return blockers;

    g_autofree char *now = blockers;
    return g_strconcat(
        "the search stopped at its budget, so a way may still exist; as things stand, ", now, NULL);
}
