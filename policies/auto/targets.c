#include "policies/auto/targets.h"

#include "policies/auto/cost.h"

/* Spare hosts rank after all others, and last of them those whose power hold is running. */
#define SPARE_COST 1e6

/* In ranking targets, an excess that would have lasted all week counts this many times a load. */
#define OVERLOAD_WEIGHT 50

static bool refuse(Refusal *refusal, const char *what, double need, double have)
{
    refusal->what = what;
    refusal->need = need;
    refusal->have = have;
    return false;
}

/* Refusals are counted far more often than read, so this reports figures that need no bisection. */
static bool refuse_for_cpu(const Ledger *ledger, int host, const Demand *demand, RiskLevel level,
                           Refusal *refusal)
{
    const Projection *projection = projection_of(ledger);
    double peak = ledger_share(ledger, host, RESOURCE_CPU,
                               demand_peak(demand, HORIZON_LATER, projection->deviate[level]));
    double limit =
        ledger_share(ledger, host, RESOURCE_CPU, projection->hosts[host].limit[RESOURCE_CPU]);

    if (peak > 1)
        return refuse(refusal, "likely CPU peak", peak, 1);
    return refuse(refusal, "forecast CPU load",
                  limit * projection_cpu_fill(ledger, host, demand, level), limit);
}

/* Starts get the looser level: a refusal costs moves or a boot now, to avoid one move later. */
static RiskLevel risk_level_for(const MoveGroup *group)
{
    return group->from == NO_HOST ? RISK_KEEP : RISK_ADMIT;
}

/* Last week's memory peak must fit, as memory cannot be time-shared. Balancing adds no overload. */
static bool suits_last_week(const Ledger *ledger, const MoveGroup *group, int host,
                            Refusal *refusal)
{
    LastWeek *week = projection_of(ledger)->week;
    double high = ledger->hosts[host].thresholds.of[RESOURCE_MEMORY].high;
    double peak = ledger_share(ledger, host, RESOURCE_MEMORY,
                               last_week_peak(week, host, group, RESOURCE_MEMORY));

    if (peak > high)
        return refuse(refusal, "memory use at last week's peak", peak, high);
    if (group->cause == CAUSE_BALANCE &&
        last_week_overload_change(week, host, group, 1) >
            -last_week_overload_change(week, group->from, group, -1))
        return refuse(refusal, "CPU load at last week's peak",
                      ledger_share(ledger, host, RESOURCE_CPU,
                                   last_week_peak(week, host, group, RESOURCE_CPU)),
                      ledger->hosts[host].thresholds.of[RESOURCE_CPU].high);
    return true;
}

bool targets_admit(const Ledger *ledger, const MoveGroup *group, int host, Refusal *refusal)
{
    const HostProjection *h = &projection_of(ledger)->hosts[host];
    RiskLevel level = risk_level_for(group);
    int diverging = cost_diverging_vm(ledger, group);

    if (diverging != NO_VM)
        return refuse(refusal, "share of the migration link spent on rewritten memory",
                      cost_dirty_share(ledger, diverging), MAX_DIRTY_SHARE);
    if (h->stall[RESOURCE_CPU] > 0 || h->stall[RESOURCE_MEMORY] > 0)
        return refuse(refusal, "contention", MAX(h->stall[RESOURCE_CPU], h->stall[RESOURCE_MEMORY]),
                      0);
    if (group->from == NO_HOST && !ledger->settings->power.enabled)
        return true;

    HostUsage after = projection_usage_with(ledger, host, group, 1);
    if (projection_cpu_fill(ledger, host, &after.cpu, level) > 1 + LOAD_EPSILON)
        return refuse_for_cpu(ledger, host, &after.cpu, level, refusal);
    return group->from == NO_HOST || suits_last_week(ledger, group, host, refusal);
}

/* Returns the weighted overload that the group would have added, averaged over the week. */
static double added_overload(const Ledger *ledger, const MoveGroup *group, int host)
{
    return OVERLOAD_WEIGHT *
           last_week_overload_change(projection_of(ledger)->week, host, group, 1) /
           ((double)HISTORY_DAYS * DAY_MS / SECOND_MS);
}

/*
 * Returns the watts of the share of the host that the group would fill. That share is smallest next
 * to VMs that are equally bursty, or whose scarcest resource is a different one.
 */
static double packing_cost(const Ledger *ledger, const MoveGroup *group, int host)
{
    const HostProjection *h = &projection_of(ledger)->hosts[host];
    HostUsage usage = projection_usage_with(ledger, host, group, 1);
    double fill = projection_fill(ledger, host, &usage, RISK_ADMIT);
    double share = fill - h->fill;

    if (fill > 1 + LOAD_EPSILON)
        return 3 * SPARE_COST + fill;
    if (h->spare)
        return (1 + ledger->snapshot->hosts[host].surplus) * SPARE_COST - fill;
    return h->packed_watts * (share + added_overload(ledger, group, host));
}

/* Returns the rise in the host's squared distances from the cluster's mean load. */
static double spreading_cost(const Ledger *ledger, const MoveGroup *group, int host)
{
    const Projection *projection = projection_of(ledger);
    const HostProjection *h = &projection->hosts[host];
    double cost = added_overload(ledger, group, host);

    if (projection->choices && group->from == NO_HOST && projection->choices[group->vm] == host)
        return -G_MAXDOUBLE;
    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        if (ledger->hosts[host].capacity[r] == 0)
            continue;

        double added = group->demand[r] / h->limit[r];

        /* A VM with no known load must still go where there is most room. */
        added += 1e-3;
        cost += added * (2 * projection_distance(ledger, host, r) + added);
    }
    return cost;
}

double targets_cost(const Ledger *ledger, const MoveGroup *group, int host,
                    void *data G_GNUC_UNUSED)
{
    if (group->cause != CAUSE_OPERATOR && cost_diverging_vm(ledger, group) != NO_VM)
        return INFINITY;
    return ledger->settings->power.enabled ? packing_cost(ledger, group, host)
                                           : spreading_cost(ledger, group, host);
}

double targets_power_on_cost(const Ledger *ledger, int host, void *data G_GNUC_UNUSED)
{
    return projection_of(ledger)->hosts[host].inefficiency;
}
