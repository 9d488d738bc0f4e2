#include "policies/auto/outlook.h"

#include "policies/auto/contention.h"

/* Beyond the time to boot: for noticing and moving, and for a placement to last. */
#define SOON_MS (20 * MINUTE_MS)
#define LATER_MS (60 * MINUTE_MS)

/* When packing, this share of a host's memory is left for VMs that may yet use more of theirs. */
#define MEMORY_HEADROOM 0.03

static const struct {
    double risk;   /* as a multiple of overload_risk */
    double wobble; /* deviations that the mean must lie below the high threshold */
} STANDARDS[STANDARD_COUNT] = {
    [STANDARD_PACK] = {0.8, 0.3},
    [STANDARD_ADMIT] = {1, 0.15},
    [STANDARD_KEEP] = {2, 0},
};

double outlook_allowed_risk(const Ledger *ledger, Standard standard)
{
    return MIN(STANDARDS[standard].risk * ledger->settings->policies.automatic.overload_risk, 0.5);
}

static bool is_beyond_reach(const Ledger *ledger, int host, const Demand *demand)
{
    return demand->utmost <= ledger->hosts[host].cpus;
}

/* The f for which mean / f + spread / sqrt(f) = room. */
static double scale_to_fit(double mean, double spread, double room)
{
    if (spread == 0)
        return mean / room;

    double root = (spread + sqrt(spread * spread + 4 * mean * room)) / (2 * room);
    return root * root;
}

double outlook_cpu_fill(const Ledger *ledger, int host, const Demand *demand, Standard standard)
{
    const Outlook *outlook = outlook_of(ledger);
    double capacity = ledger->hosts[host].capacity[RESOURCE_CPU];
    double mean = MAX(demand->mean[standard == STANDARD_KEEP ? HORIZON_SOON : HORIZON_LATER], 0);
    double deviate = outlook->deviate[standard];

    /* Knowing little is cause to be careful in adding VMs, but none to move one away. */
    double deviation = sqrt(demand->variance + (standard == STANDARD_KEEP ? 0 : demand->doubt));
    double fill = scale_to_fit(mean, STANDARDS[standard].wobble * deviation,
                               outlook->hosts[host].limit[RESOURCE_CPU]);

    if (deviation == 0 || is_beyond_reach(ledger, host, demand))
        return fill;

    double room = MAX(capacity - demand_tail(demand, deviate), capacity / 4);
    double by_risk = scale_to_fit(mean, deviate * deviation, room);
    return MAX(fill, by_risk);
}

double outlook_fill(const Ledger *ledger, int host, const Holding *holding, Standard standard)
{
    const LedgerHost *h = &ledger->hosts[host];
    const double *limit = outlook_of(ledger)->hosts[host].limit;
    double fill = outlook_cpu_fill(ledger, host, &holding->cpu, standard);
    double memory = holding->used[RESOURCE_MEMORY];

    if (standard == STANDARD_PACK)
        memory += CLAMP((double)holding->allocated_bytes - memory, 0, MEMORY_HEADROOM * memory);
    fill = MAX(fill, memory / limit[RESOURCE_MEMORY]);
    if (h->capacity[RESOURCE_NETWORK] > 0)
        fill = MAX(fill, holding->used[RESOURCE_NETWORK] / limit[RESOURCE_NETWORK]);
    if (standard != STANDARD_KEEP && h->allocatable_bytes > 0)
        fill = MAX(fill, (double)holding->allocated_bytes / (double)h->allocatable_bytes);
    return fill;
}

double outlook_risk(const Ledger *ledger, int host, const Demand *demand, Horizon horizon)
{
    if (is_beyond_reach(ledger, host, demand))
        return 0;
    return demand_risk(demand, horizon, ledger->hosts[host].capacity[RESOURCE_CPU]);
}

Holding outlook_holding(const Ledger *ledger, int host)
{
    const LedgerHost *h = &ledger->hosts[host];
    Holding holding = {.cpu = outlook_of(ledger)->hosts[host].demand,
                       .allocated_bytes = h->allocated_bytes};

    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        holding.used[r] = h->used[r];
    return holding;
}

Holding outlook_holding_with(const Ledger *ledger, int host, const Cargo *cargo, int sign)
{
    Holding holding = outlook_holding(ledger, host);

    for (int n = 0; n < cargo->count; n++)
        demand_add(&holding.cpu, &outlook_of(ledger)->vms[cargo_vm(cargo, n)], sign);
    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        holding.used[r] += sign * cargo->demand[r];
    holding.allocated_bytes += sign * cargo->memory_bytes;
    return holding;
}

static double highest_swing(const DayShape *shape)
{
    double highest = 0;

    for (int n = 0; n < DAY_PARTS; n++)
        highest = MAX(highest, shape->swing[n]);
    return highest;
}

double outlook_clash(const Ledger *ledger, const Cargo *cargo, int host)
{
    const Outlook *outlook = outlook_of(ledger);

    if (!outlook->host_shapes)
        return 0;

    DayShape shape = outlook->host_shapes[host];
    for (int n = 0; n < cargo->count; n++)
        day_shape_add(&shape, &outlook->vm_shapes[cargo_vm(cargo, n)], 1);
    return highest_swing(&shape) - highest_swing(&outlook->host_shapes[host]);
}

/* Keeping the sums */

static Demand own_demand(const Ledger *ledger, int host)
{
    const Host *given = &ledger->snapshot->hosts[host];
    double other = given->cpu_other;

    return (Demand){.mean = {other, other, other}, .utmost = other / given->spec->cpu_speed};
}

static void count_vm(const Ledger *ledger, int vm, int host, int sign)
{
    Outlook *outlook = outlook_of(ledger);

    demand_add(&outlook->hosts[host].demand, &outlook->vms[vm], sign);
    if (outlook->host_shapes)
        day_shape_add(&outlook->host_shapes[host], &outlook->vm_shapes[vm], sign);
}

static void refresh_host(const Ledger *ledger, int host)
{
    HostOutlook *h = &outlook_of(ledger)->hosts[host];

    /* Subtracting leaves rounding errors behind. */
    if (ledger->hosts[host].vm_count == 0)
        h->demand = own_demand(ledger, host);
    if (ledger->settings->power.enabled) {
        Holding holding = outlook_holding(ledger, host);

        h->fill = outlook_fill(ledger, host, &holding, STANDARD_PACK);
    }
}

void outlook_moved(Ledger *ledger, int vm, int from, int to)
{
    if (from != NO_HOST) {
        count_vm(ledger, vm, from, -1);
        refresh_host(ledger, from);
    }
    if (to != NO_HOST) {
        count_vm(ledger, vm, to, 1);
        refresh_host(ledger, to);
    }
}

/* Opening */

static void set_horizons(const Ledger *ledger, Outlook *outlook)
{
    int64_t boot_ms = 0;

    for (int host = 0; host < ledger->host_count && ledger->settings->power.enabled; host++) {
        const HostSpec *spec = ledger->snapshot->hosts[host].spec;

        if (spec->can_power)
            boot_ms = MAX(boot_ms, MIN(spec->boot_time_ms, DAY_MS));
    }
    outlook->boot_ms = boot_ms;
    outlook->ahead_ms[HORIZON_SOON] = boot_ms + SOON_MS;
    outlook->ahead_ms[HORIZON_LATER] = boot_ms + LATER_MS;
}

static void open_host(const Ledger *ledger, int host)
{
    const LedgerHost *given = &ledger->hosts[host];
    HostOutlook *h = &outlook_of(ledger)->hosts[host];

    h->demand = own_demand(ledger, host);
    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        h->limit[r] = MAX(given->thresholds.of[r].high * given->capacity[r], LOAD_EPSILON);
}

static void count_waiting(Outlook *outlook, const LedgerVm *vm)
{
    outlook->waiting_count++;
    outlook->waiting.cpu += vm->demand[RESOURCE_CPU];
    outlook->waiting.busy += vm->demand[RESOURCE_CPU];
    outlook->waiting.memory += vm->demand[RESOURCE_MEMORY];
    outlook->waiting.allocated += (double)vm->memory_bytes;
}

static void open_vm(const Ledger *ledger, int vm)
{
    const Snapshot *snapshot = ledger->snapshot;
    Outlook *outlook = outlook_of(ledger);

    if (ledger->vms[vm].stopped)
        return;
    outlook->vms[vm] = demand_of_vm(snapshot, &snapshot->vms[vm], outlook->ahead_ms);
    if (demand_has_cycle(snapshot, &snapshot->vms[vm])) {
        if (!outlook->vm_shapes) {
            outlook->vm_shapes = g_new0(DayShape, ledger->vm_count);
            outlook->host_shapes = g_new0(DayShape, ledger->host_count);
        }
        outlook->vm_shapes[vm] = demand_day_shape(snapshot, &snapshot->vms[vm]);
    }
    if (ledger->vms[vm].host != NO_HOST)
        count_vm(ledger, vm, ledger->vms[vm].host, 1);
    else
        count_waiting(outlook, &ledger->vms[vm]);
}

static void set_mean_load(const Ledger *ledger, Outlook *outlook)
{
    const double waiting[RESOURCE_COUNT] = {outlook->waiting.cpu, outlook->waiting.memory};

    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        double used = waiting[r], limit = 0;

        for (int host = 0; host < ledger->host_count; host++) {
            if (ledger->hosts[host].state == HOST_UP && ledger->hosts[host].capacity[r] > 0) {
                used += ledger->hosts[host].used[r];
                limit += outlook->hosts[host].limit[r];
            }
        }
        outlook->mean_load[r] = limit > 0 ? used / limit : 0;
    }
}

void *outlook_open(Ledger *ledger)
{
    Outlook *outlook = g_new0(Outlook, 1);

    ledger->state = outlook;
    outlook->hosts = g_new0(HostOutlook, ledger->host_count);
    outlook->vms = g_new0(Demand, ledger->vm_count);
    set_horizons(ledger, outlook);
    for (Standard standard = 0; standard < STANDARD_COUNT; standard++)
        outlook->deviate[standard] = demand_deviate(outlook_allowed_risk(ledger, standard));
    for (int host = 0; host < ledger->host_count; host++)
        open_host(ledger, host);
    for (int vm = 0; vm < ledger->vm_count; vm++)
        open_vm(ledger, vm);
    set_mean_load(ledger, outlook);
    contention_lower_limits(ledger);
    for (int host = 0; host < ledger->host_count; host++)
        refresh_host(ledger, host);
    return outlook;
}

void outlook_close(void *state)
{
    Outlook *outlook = state;

    g_free(outlook->hosts);
    g_free(outlook->vms);
    g_free(outlook->seats);
    g_free(outlook->host_shapes);
    g_free(outlook->vm_shapes);
    g_free(outlook);
}
