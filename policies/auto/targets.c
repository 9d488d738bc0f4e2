#include "policies/auto/targets.h"

#include "policies/auto/move_cost.h"

/* Filling a host that is nearly full is this much cheaper than starting on an empty one. */
#define FULLNESS_DISCOUNT 0.3

/* Spare hosts come after all others, and those whose hold is running after those. */
#define SPARE_COST 1e6

/* A thread more at the daily peak counts as this much of one all day. */
#define CLASH_WEIGHT 0.5

static bool object(Refusal *refusal, const char *what, double need, double have)
{
    refusal->what = what;
    refusal->need = need;
    refusal->have = have;
    return false;
}

/* Refusals are far more often counted than read, so this gives figures that cost no search. */
static bool object_to_cpu(const Ledger *ledger, int host, const Demand *demand, Standard standard,
                          Refusal *refusal)
{
    const Outlook *outlook = outlook_of(ledger);
    double peak = ledger_share(ledger, host, RESOURCE_CPU,
                               demand_peak(demand, HORIZON_LATER, outlook->deviate[standard]));
    double limit =
        ledger_share(ledger, host, RESOURCE_CPU, outlook->hosts[host].limit[RESOURCE_CPU]);

    if (peak > 1)
        return object(refusal, "likely CPU peak", peak, 1);
    return object(refusal, "forecast CPU load",
                  limit * outlook_cpu_fill(ledger, host, demand, standard), limit);
}

/* Refusing a start costs moves or a boot now, for fear of one move later. */
static Standard standard_for(const Cargo *cargo)
{
    if (cargo->from == NO_HOST)
        return STANDARD_KEEP;
    return cargo->cause == CAUSE_ENERGY ? STANDARD_PACK : STANDARD_ADMIT;
}

bool targets_admit(const Ledger *ledger, const Cargo *cargo, int host, Refusal *refusal)
{
    const HostOutlook *h = &outlook_of(ledger)->hosts[host];
    Standard standard = standard_for(cargo);
    int diverging = move_cost_diverging(ledger, cargo);

    if (diverging != NO_VM)
        return object(refusal, "share of the migration link spent on rewritten memory",
                      move_cost_dirty_share(ledger, diverging), MOST_DIRTY_SHARE);
    if (h->stall[RESOURCE_CPU] > 0 || h->stall[RESOURCE_MEMORY] > 0)
        return object(refusal, "contention", MAX(h->stall[RESOURCE_CPU], h->stall[RESOURCE_MEMORY]),
                      0);
    if (cargo->from == NO_HOST && !ledger->settings->power.enabled)
        return true;

    Holding after = outlook_holding_with(ledger, host, cargo, 1);
    if (outlook_cpu_fill(ledger, host, &after.cpu, standard) > 1 + LOAD_EPSILON)
        return object_to_cpu(ledger, host, &after.cpu, standard, refusal);
    if (standard != STANDARD_PACK)
        return true;

    double fill = outlook_fill(ledger, host, &after, standard);
    double high = ledger->hosts[host].thresholds.of[RESOURCE_MEMORY].high;
    return fill <= 1 + LOAD_EPSILON || object(refusal, "forecast memory use", fill * high, high);
}

static double clash_share(const Ledger *ledger, const Cargo *cargo, int host)
{
    return CLASH_WEIGHT * outlook_clash(ledger, cargo, host) /
           outlook_of(ledger)->hosts[host].limit[RESOURCE_CPU];
}

/*
 * The watts of the share of the host that the cargo would take up. That share is least beside VMs
 * that are as bursty as it is, or that are short of another resource.
 */
static double packing_cost(const Ledger *ledger, const Cargo *cargo, int host)
{
    const HostOutlook *h = &outlook_of(ledger)->hosts[host];
    Holding holding = outlook_holding_with(ledger, host, cargo, 1);
    double fill = outlook_fill(ledger, host, &holding, STANDARD_PACK);
    double share = fill - h->fill + clash_share(ledger, cargo, host);

    if (fill > 1 + LOAD_EPSILON)
        return 3 * SPARE_COST + fill;
    if (h->spare)
        return (1 + ledger->snapshot->hosts[host].surplus) * SPARE_COST - fill;
    return h->packed_watts * share * (1 - FULLNESS_DISCOUNT * h->fill);
}

/* The rise in the squares of the host's distances from the cluster's mean load. */
static double spreading_cost(const Ledger *ledger, const Cargo *cargo, int host)
{
    const Outlook *outlook = outlook_of(ledger);
    const HostOutlook *h = &outlook->hosts[host];
    double cost = outlook->host_shapes ? clash_share(ledger, cargo, host) : 0;

    if (outlook->seats && cargo->from == NO_HOST && outlook->seats[cargo->vm] == host)
        return -G_MAXDOUBLE;
    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        if (ledger->hosts[host].capacity[r] == 0)
            continue;

        double added = cargo->demand[r] / h->limit[r];

        /* So that a VM of which nothing is known yet still goes where there is most room. */
        added += 1e-3;
        cost += added * (2 * outlook_distance(ledger, host, r) + added);
    }
    return cost;
}

double targets_cost(const Ledger *ledger, const Cargo *cargo, int host, void *data G_GNUC_UNUSED)
{
    if (cargo->cause != CAUSE_OPERATOR && move_cost_diverging(ledger, cargo) != NO_VM)
        return INFINITY;
    return ledger->settings->power.enabled ? packing_cost(ledger, cargo, host)
                                           : spreading_cost(ledger, cargo, host);
}

double targets_wake_cost(const Ledger *ledger, int host, void *data G_GNUC_UNUSED)
{
    return outlook_of(ledger)->hosts[host].inefficiency;
}
