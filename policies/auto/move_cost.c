#include "policies/auto/move_cost.h"

#include "base/units.h"

/* Where neither migration.bandwidth nor the host's network is given: 10 Gbit/s. */
#define USUAL_BYTES_PER_S 1.25e9

/* A move that takes this long counts as two. */
#define SLOW_MOVE_S 300

double move_cost_bandwidth(const Ledger *ledger, int vm)
{
    int host = ledger->vms[vm].host;
    double limit = (double)ledger->settings->migration.bandwidth_bytes_per_s;
    double link = host == NO_HOST ? 0 : ledger->hosts[host].capacity[RESOURCE_NETWORK];

    if (limit > 0 && link > 0)
        return MIN(limit, link);
    return limit + link > 0 ? limit + link : USUAL_BYTES_PER_S;
}

double move_cost_dirty_share(const Ledger *ledger, int vm)
{
    const Vm *given = &ledger->snapshot->vms[vm];

    if (isnan(given->dirty_bytes_per_s) || given->state != VM_RUNNING || given->host == NO_HOST)
        return 0;
    return given->dirty_bytes_per_s / move_cost_bandwidth(ledger, vm);
}

int move_cost_diverging(const Ledger *ledger, const Cargo *cargo)
{
    for (int n = 0; n < cargo->count; n++)
        if (move_cost_dirty_share(ledger, cargo_vm(cargo, n)) > MOST_DIRTY_SHARE)
            return cargo_vm(cargo, n);
    return NO_VM;
}

/* The rounds of copying are a geometric series. */
double move_cost_seconds(const Ledger *ledger, int vm)
{
    double dirty = move_cost_dirty_share(ledger, vm);

    return (double)ledger->vms[vm].memory_bytes / move_cost_bandwidth(ledger, vm) /
           (1 - MIN(dirty, MOST_DIRTY_SHARE));
}

double move_cost_effort(const Ledger *ledger, const Cargo *cargo)
{
    double effort = 0;

    for (int n = 0; n < cargo->count; n++)
        effort += 1 + move_cost_seconds(ledger, cargo_vm(cargo, n)) / SLOW_MOVE_S;
    return effort;
}
