#include "policies/auto/cost.h"

#include "base/units.h"
#include "model/migration_time.h"
#include "policies/auto/params.h"

/* The fixed cost, whatever the size: any action may fail, and a migration ends in a pause. */
#define COST_PER_ACTION 1

/* A VM runs slower while it is copied, so a migration over a slow link costs more. */
#define COST_PER_MINUTE 1

/* The value of one unit of each gain. Each comment gives a gain that pays for copying a GiB. */
static const double PRICES[GAIN_COUNT] = {
    [GAIN_OVERLOAD] = 0.03,   /* 1 % above a limit for an hour; no VM is harmed yet */
    [GAIN_CONTENTION] = 1,    /* the same for two minutes, since VMs are waiting */
    [GAIN_IMBALANCE] = 0.015, /* a host 10 % from the mean for two hours, which only adds risk */
    [GAIN_ENERGY] = 1e-4,     /* 3 Wh, about ten times what the copying uses */
};

/* Each step of auto.aggressiveness multiplies gains by this factor. */
#define AGGRESSIVENESS_STEP 4

/* At the lowest aggressiveness only contention counts; at the highest, costs are negligible. */
double cost_gain_price(const Ledger *ledger, GainKind kind)
{
    static const double FACTORS[] = {0, 1.0 / AGGRESSIVENESS_STEP, 1, AGGRESSIVENESS_STEP, 1e6};
    const AutoParams *params = ledger->params;
    double factor = FACTORS[params->aggressiveness - 1];

    return PRICES[kind] * (kind == GAIN_CONTENTION ? MAX(factor, 1) : factor);
}

static double dirty_share_at(const Ledger *ledger, int vm, double bytes_per_s)
{
    const Vm *given = &ledger->snapshot->vms[vm];

    if (isnan(given->dirty_bytes_per_s) || given->state != VM_RUNNING || given->host == NO_HOST)
        return 0;
    return given->dirty_bytes_per_s / bytes_per_s;
}

double cost_bandwidth(const Ledger *ledger, int host)
{
    return migration_rate(ledger->snapshot, host, NO_HOST);
}

double cost_dirty_share(const Ledger *ledger, int vm)
{
    return dirty_share_at(ledger, vm, cost_bandwidth(ledger, ledger->vms[vm].host));
}

int cost_diverging_vm(const Ledger *ledger, const MoveGroup *group)
{
    for (int n = 0; n < group->count; n++)
        if (cost_dirty_share(ledger, move_group_vm(group, n)) > MAX_DIRTY_SHARE)
            return move_group_vm(group, n);
    return NO_VM;
}

/* The rounds of copying form a geometric series. Each recent move adds the whole cost again. */
void cost_add_move(const Ledger *ledger, CostBenefit *estimate, int vm, int from, int to)
{
    const Vm *given = &ledger->snapshot->vms[vm];
    double rate = migration_rate(ledger->snapshot, from, to);
    double dirty = MIN(dirty_share_at(ledger, vm, rate), MAX_DIRTY_SHARE);
    double bytes = (double)ledger->vms[vm].memory_bytes / (1 - dirty);
    double seconds = bytes / rate;
    double recent = given->forecast.moves;

    if (given->local_disks && from != NO_HOST) {
        bytes += (double)local_disks_data_bytes(given->local_disks);
        seconds += migration_disk_seconds(ledger->snapshot, given, rate);
    }
    estimate->cost +=
        (COST_PER_ACTION + bytes / GIB + COST_PER_MINUTE * seconds / 60) * (1 + recent);
    estimate->moves++;
    estimate->moved_recently += recent >= 0.5;
    estimate->bytes += bytes;
    estimate->seconds += seconds;
}

void cost_add_power_cycle(const Ledger *ledger, CostBenefit *estimate, int host)
{
    const HostSpec *spec = ledger->snapshot->hosts[host].spec;
    double joules = host_watts(spec, 0) * (double)spec->boot_time_ms / SECOND_MS;

    estimate->cost += COST_PER_ACTION + joules * PRICES[GAIN_ENERGY];
    estimate->power_cycles++;
}

CostBenefit cost_of_group(const Ledger *ledger, const MoveGroup *group)
{
    CostBenefit estimate = {0};

    for (int n = 0; n < group->count; n++)
        cost_add_move(ledger, &estimate, move_group_vm(group, n), group->from, NO_HOST);
    return estimate;
}

CostBenefit cost_of_steps(const Ledger *ledger, Mark mark)
{
    CostBenefit estimate = {0};

    for (Mark n = mark; n < ledger_mark(ledger); n++) {
        const Action *action = &ledger_step(ledger, n)->action;

        if (action_kinds[action->type].power != POWER_CHANGE_NONE)
            cost_add_power_cycle(ledger, &estimate, action->to);
        else if (action_kinds[action->type].has_vm)
            cost_add_move(ledger, &estimate, action->vm, action->from, action->to);
    }
    return estimate;
}

char *cost_text(const CostBenefit *estimate)
{
    GString *text = g_string_new(NULL);
    bool one = estimate->moves == 1;

    if (estimate->moves > 0)
        g_string_printf(
            text, "%d %s %s in about %s", estimate->moves,
            one ? "move that copies" : "moves that copy",
            units_size((int64_t)MIN(estimate->bytes, PIB)).text,
            units_duration((int64_t)ceil(MIN(estimate->seconds, 1e9)) * SECOND_MS).text);
    if (estimate->moved_recently > 0)
        g_string_append_printf(text, ", with %d VM%s moved recently", estimate->moved_recently,
                               estimate->moved_recently == 1 ? "" : "s");
    if (estimate->power_cycles > 0)
        g_string_append_printf(text, "%s%d power cycle%s", text->len ? " and " : "",
                               estimate->power_cycles, estimate->power_cycles == 1 ? "" : "s");
    return g_string_free(text, false);
}
