#include "policies/auto/account.h"

#include "base/units.h"

/* Where neither migration.bandwidth nor the host's network is given: 10 Gbit/s. */
#define USUAL_BYTES_PER_S 1.25e9

/* Any action may fail, and a move ends in a pause. That costs as much at any size. */
#define COST_OF_AN_ACTION 1

/* A guest runs slower while it is copied, which is what makes a move over a slow link dear. */
#define COST_OF_A_MINUTE 1

/* What one of each kind of gain is worth. The comments say what pays for copying a GiB. */
static const double PRICES[GAIN_COUNT] = {
    [GAIN_OVERLOAD] = 0.03,   /* 1 % above a limit for an hour, which harms no guest yet */
    [GAIN_CONTENTION] = 1,    /* the same for two minutes, since guests are waiting */
    [GAIN_IMBALANCE] = 0.015, /* a host 10 % from the mean for two hours, which only adds risk */
    [GAIN_ENERGY] = 1e-4,     /* 3 Wh, or some ten times what the copying itself takes */
};

/* Each step of auto.aggressiveness makes gains count this many times more. */
#define EAGERNESS_STEP 4

/* At the lowest no gain counts unless guests are waiting, and at the highest no cost does. */
double account_price(const Ledger *ledger, GainKind kind)
{
    static const double EAGERNESS[] = {0, 1.0 / EAGERNESS_STEP, 1, EAGERNESS_STEP, 1e6};
    double eagerness = EAGERNESS[ledger->settings->policies.automatic.aggressiveness - 1];

    return PRICES[kind] * (kind == GAIN_CONTENTION ? MAX(eagerness, 1) : eagerness);
}

double account_bandwidth(const Ledger *ledger, int host)
{
    double limit = (double)ledger->settings->migration.bandwidth_bytes_per_s;
    double link = host == NO_HOST ? 0 : ledger->hosts[host].capacity[RESOURCE_NETWORK];

    if (limit > 0 && link > 0)
        return MIN(limit, link);
    return limit + link > 0 ? limit + link : USUAL_BYTES_PER_S;
}

static double dirty_share_from(const Ledger *ledger, int vm, int from)
{
    const Vm *given = &ledger->snapshot->vms[vm];

    if (isnan(given->dirty_bytes_per_s) || given->state != VM_RUNNING || given->host == NO_HOST)
        return 0;
    return given->dirty_bytes_per_s / account_bandwidth(ledger, from);
}

double account_dirty_share(const Ledger *ledger, int vm)
{
    return dirty_share_from(ledger, vm, ledger->vms[vm].host);
}

int account_diverging(const Ledger *ledger, const MoveGroup *group)
{
    for (int n = 0; n < group->count; n++)
        if (account_dirty_share(ledger, move_group_vm(group, n)) > MOST_DIRTY_SHARE)
            return move_group_vm(group, n);
    return NO_VM;
}

/* The rounds of copying are a geometric series. Each recent move adds the whole cost again. */
void account_add_move(const Ledger *ledger, Account *account, int vm, int from)
{
    double dirty = MIN(dirty_share_from(ledger, vm, from), MOST_DIRTY_SHARE);
    double bytes = (double)ledger->vms[vm].memory_bytes / (1 - dirty);
    double seconds = bytes / account_bandwidth(ledger, from);
    double recent = ledger->snapshot->vms[vm].forecast.moves;

    account->cost +=
        (COST_OF_AN_ACTION + bytes / GIB + COST_OF_A_MINUTE * seconds / 60) * (1 + recent);
    account->moves++;
    account->moved_lately += recent >= 0.5;
    account->bytes += bytes;
    account->seconds += seconds;
}

void account_add_power_cycle(const Ledger *ledger, Account *account, int host)
{
    const HostSpec *spec = ledger->snapshot->hosts[host].spec;
    double joules = host_watts(spec, 0) * (double)spec->boot_time_ms / SECOND_MS;

    account->cost += COST_OF_AN_ACTION + joules * PRICES[GAIN_ENERGY];
    account->power_cycles++;
}

Account account_of_group(const Ledger *ledger, const MoveGroup *group)
{
    Account account = {0};

    for (int n = 0; n < group->count; n++)
        account_add_move(ledger, &account, move_group_vm(group, n), group->from);
    return account;
}

Account account_of_steps(const Ledger *ledger, Mark mark)
{
    Account account = {0};

    for (Mark n = mark; n < ledger_mark(ledger); n++) {
        const Action *action = &ledger_step(ledger, n)->action;

        if (action->vm == NO_VM)
            account_add_power_cycle(ledger, &account, action->to);
        else
            account_add_move(ledger, &account, action->vm, action->from);
    }
    return account;
}

char *account_cost_text(const Account *account)
{
    GString *text = g_string_new(NULL);
    bool one = account->moves == 1;

    if (account->moves > 0)
        g_string_printf(text, "%d %s %s in about %s", account->moves,
                        one ? "move that copies" : "moves that copy",
                        units_size((int64_t)MIN(account->bytes, PIB)).text,
                        units_duration((int64_t)ceil(MIN(account->seconds, 1e9)) * SECOND_MS).text);
    if (account->moved_lately > 0)
        g_string_append_printf(text, ", with %d VM%s moved lately", account->moved_lately,
                               account->moved_lately == 1 ? "" : "s");
    if (account->power_cycles > 0)
        g_string_append_printf(text, "%s%d power cycle%s", text->len ? " and " : "",
                               account->power_cycles, account->power_cycles == 1 ? "" : "s");
    return g_string_free(text, false);
}
