#include "planner/headroom/trial.h"

#include "planner/ledger/failover.h"

#define LEDGER_WORK 2000
#define WORK_PER_ITEM 30
#define WORK_PER_NAME_MATCH 5

int64_t trial_ledger_work(const Ledger *ledger)
{
    int64_t items = ledger->host_count + ledger->vm_count, matches = 0;

    for (int r = 0; r < ledger->rules->count; r++) {
        const BoundRule *bound = &ledger->rules->all[r];
        GStrv names = bound->rule->hosts.names;

        items += bound->members->len;
        if (bound->allowed)
            matches += (int64_t)ledger->host_count * (1 + (names ? g_strv_length(names) : 0));
    }
    return LEDGER_WORK + WORK_PER_ITEM * items + WORK_PER_NAME_MATCH * matches;
}

TrialResult trial_check_failover(Ledger *ledger, int losses)
{
    Failover *failover = failover_of(ledger);
    int64_t before = failover_work(failover);
    bool holds = failover_holds(failover, losses);
    const Shortfall *shortfall = failover_shortfall(failover);

    return (TrialResult){
        .holds = holds,
        .certain = shortfall->kind != SHORTFALL_UNPROVED &&
                   !(shortfall->kind == SHORTFALL_PACKING && shortfall->stopped),
        .work = trial_ledger_work(ledger) + failover_work(failover) - before,
    };
}
