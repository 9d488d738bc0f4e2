#include "policies/auto/projection.h"

#include "planner/ledger/reservation.h"

/* A host keeps its VMs up to this multiple of overload_risk, so that noise reverses no move. */
#define KEEPING_RISK 2

double projection_allowed_risk(const Ledger *ledger, RiskLevel level)
{
    double risk = ledger->settings->overload_risk;

    return MIN(level == RISK_KEEP ? KEEPING_RISK * risk : risk, 0.5);
}

static bool cannot_saturate(const Ledger *ledger, int host, const Demand *demand)
{
    return demand->max_threads <= ledger->hosts[host].cpus;
}

/* Solves mean / f + spread / sqrt(f) = room for f. */
static double scale_to_fit(double mean, double spread, double room)
{
    double root = (spread + sqrt(spread * spread + 4 * mean * room)) / (2 * room);
    return root * root;
}

double projection_cpu_fill(const Ledger *ledger, int host, const Demand *demand, RiskLevel level)
{
    const Projection *projection = projection_of(ledger);
    double capacity = ledger->hosts[host].capacity[RESOURCE_CPU];
    double mean = MAX(demand->mean[level == RISK_KEEP ? HORIZON_SOON : HORIZON_LATER], 0);
    double deviate = projection->deviate[level];

    /* A short history is a reason for care in adding VMs, but not for moving one away. */
    double deviation = sqrt(demand->variance + (level == RISK_KEEP ? 0 : demand->prior_variance));
    double fill = mean / projection->hosts[host].limit[RESOURCE_CPU];

    if (deviation == 0 || cannot_saturate(ledger, host, demand))
        return fill;

    double room = MAX(capacity - demand_tail(demand, deviate), capacity / 4);
    double by_risk = scale_to_fit(mean, deviate * deviation, room);
    return MAX(fill, by_risk);
}

double projection_fill(const Ledger *ledger, int host, const HostUsage *usage, RiskLevel level)
{
    const LedgerHost *h = &ledger->hosts[host];
    const double *limit = projection_of(ledger)->hosts[host].limit;
    double fill = projection_cpu_fill(ledger, host, &usage->cpu, level);

#pragma GCC unroll 8
    for (Resource r = RESOURCE_CPU + 1; r < RESOURCE_COUNT; r++)
        if (r == RESOURCE_MEMORY || h->capacity[r] > 0)
            fill = MAX(fill, usage->used[r] / limit[r]);
    if (level != RISK_KEEP && h->allocatable_bytes > 0)
        fill = MAX(fill, (double)usage->allocated_bytes / (double)h->allocatable_bytes);
    return fill;
}

double projection_risk(const Ledger *ledger, int host, const Demand *demand, Horizon horizon)
{
    if (cannot_saturate(ledger, host, demand))
        return 0;
    return demand_risk(demand, horizon, ledger->hosts[host].capacity[RESOURCE_CPU]);
}

HostUsage projection_usage(const Ledger *ledger, int host)
{
    const LedgerHost *h = &ledger->hosts[host];
    HostUsage usage = {.cpu = projection_of(ledger)->hosts[host].demand,
                       .allocated_bytes = h->allocated_bytes};

    memcpy(usage.used, h->used, sizeof usage.used);
    return usage;
}

HostUsage projection_usage_with(const Ledger *ledger, int host, const MoveGroup *group, int sign)
{
    HostUsage usage = projection_usage(ledger, host);

    for (int n = 0; n < group->count; n++)
        demand_add(&usage.cpu, &projection_of(ledger)->vms[move_group_vm(group, n)], sign);
#pragma GCC unroll 8
    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        usage.used[r] += sign * group->demand[r];
    usage.allocated_bytes += sign * group->ordinary_bytes;
    return usage;
}

const char *projection_after_moves(const Ledger *ledger, int host)
{
    return projection_of(ledger)->hosts[host].changed_vms > 0 ? " after earlier moves" : "";
}

const char *projection_as_measured(const Ledger *ledger, int host)
{
    if (projection_of(ledger)->hosts[host].changed_vms > 0)
        return " after earlier moves";
    return reservation_raises_host(ledger, host) ? " with reservations" : " as measured";
}

/* Tracking moves */

static Demand own_demand(const Ledger *ledger, int host)
{
    const Host *given = &ledger->snapshot->hosts[host];
    double other = given->cpu_other;

    return (Demand){.mean = {other, other, other}, .max_threads = other / given->spec->cpu_speed};
}

static void count_vm(const Ledger *ledger, int vm, int host, int sign)
{
    Projection *projection = projection_of(ledger);
    const Vm *given = &ledger->snapshot->vms[vm];
    HostProjection *h = &projection->hosts[host];

    demand_add(&h->demand, &projection->vms[vm], sign);
    h->lasting_cpu += sign * demand_lasting(given);
    h->changed_vms += given->host == host ? -sign : sign;
}

void projection_refresh_host(const Ledger *ledger, int host)
{
    HostProjection *h = &projection_of(ledger)->hosts[host];

    /* Reset an empty host, because subtraction leaves rounding errors behind. */
    if (ledger->hosts[host].vm_count == 0)
        h->demand = own_demand(ledger, host);
    if (ledger->settings->power.enabled) {
        HostUsage usage = projection_usage(ledger, host);

        h->fill = projection_fill(ledger, host, &usage, RISK_ADMIT);
    }
}

void projection_moved(Ledger *ledger, int vm, int from, int to)
{
    last_week_moved(projection_of(ledger)->week, vm, from, to);
    if (from != NO_HOST) {
        count_vm(ledger, vm, from, -1);
        projection_refresh_host(ledger, from);
    }
    if (to != NO_HOST) {
        count_vm(ledger, vm, to, 1);
        projection_refresh_host(ledger, to);
    }
}

/* Building the projection */

static void set_horizons(const Ledger *ledger, Projection *projection)
{
    for (int host = 0; host < ledger->host_count && ledger->settings->power.enabled; host++) {
        const HostSpec *spec = ledger->snapshot->hosts[host].spec;

        if (spec->can_power)
            projection->boot_ms = MAX(projection->boot_ms, MIN(spec->boot_time_ms, DAY_MS));
    }
    projection->ahead_ms[HORIZON_SOON] = projection->boot_ms + SOON_MS;
    projection->ahead_ms[HORIZON_LATER] = projection->boot_ms + LATER_MS;
}

static void open_host(const Ledger *ledger, int host)
{
    const LedgerHost *given = &ledger->hosts[host];
    HostProjection *h = &projection_of(ledger)->hosts[host];

    h->demand = own_demand(ledger, host);
    h->lasting_cpu = ledger->snapshot->hosts[host].cpu_other;
    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        h->limit[r] = MAX(given->thresholds.of[r].high * given->capacity[r], LOAD_EPSILON);
}

Amounts projection_waiting(const Ledger *ledger)
{
    Amounts waiting = {0};

    for (int n = 0; n < ledger->vm_count && projection_of(ledger)->waiting_count > 0; n++) {
        const LedgerVm *vm = &ledger->vms[n];

        if (vm->host != NO_HOST || vm->stopped)
            continue;
        waiting.cpu += vm->demand[RESOURCE_CPU];
        waiting.busy += vm->demand[RESOURCE_CPU];
        waiting.memory += vm->demand[RESOURCE_MEMORY];
        waiting.allocated += vm->pooled ? 0 : (double)vm->memory_bytes;
    }
    return waiting;
}

static void open_vm(const Ledger *ledger, int vm)
{
    const Snapshot *snapshot = ledger->snapshot;
    Projection *projection = projection_of(ledger);

    if (ledger->vms[vm].stopped)
        return;
    projection->vms[vm] = demand_of_vm(ledger, &snapshot->vms[vm], projection->ahead_ms);
    projection->observed_ms = MAX(projection->observed_ms, snapshot->vms[vm].forecast.observed_ms);

    /* The VM counts as lost to the host that it was measured on, until count_vm() adds it there. */
    if (snapshot->vms[vm].host != NO_HOST)
        projection->hosts[snapshot->vms[vm].host].changed_vms++;
    if (ledger->vms[vm].host != NO_HOST)
        count_vm(ledger, vm, ledger->vms[vm].host, 1);
    else
        projection->waiting_count++;
}

static void set_mean_load(const Ledger *ledger, Projection *projection)
{
    const double waiting[RESOURCE_COUNT] = {projection->waiting.cpu, projection->waiting.memory};

    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        double used = waiting[r], limit = 0;

        for (int host = 0; host < ledger->host_count; host++) {
            if (ledger->hosts[host].state == HOST_UP && ledger->hosts[host].capacity[r] > 0) {
                used += ledger->hosts[host].used[r];
                limit += projection->hosts[host].limit[r];
            }
        }
        projection->mean_load[r] = limit > 0 ? used / limit : 0;
    }
}

void projection_open(Ledger *ledger)
{
    Projection *projection = g_new0(Projection, 1);

    ledger->state = projection;
    projection->hosts = g_new0(HostProjection, ledger->host_count);
    projection->vms = g_new0(Demand, ledger->vm_count);
    projection->week = last_week_new(ledger);
    set_horizons(ledger, projection);
    for (RiskLevel level = 0; level < RISK_COUNT; level++)
        projection->deviate[level] = demand_deviate(projection_allowed_risk(ledger, level));
    for (int host = 0; host < ledger->host_count; host++)
        open_host(ledger, host);
    for (int vm = 0; vm < ledger->vm_count; vm++)
        open_vm(ledger, vm);
    projection->waiting = projection_waiting(ledger);
    set_mean_load(ledger, projection);
}

void projection_close(void *state)
{
    Projection *projection = state;

    g_free(projection->hosts);
    g_free(projection->vms);
    g_free(projection->choices);
    last_week_free(projection->week);
    g_free(projection);
}
