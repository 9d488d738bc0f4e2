#include "policies/auto/last_week.h"

#include <string.h>

/* An excess of this share of a host counts double, since VMs are starved only near capacity. */
#define DOUBLING_EXCESS 0.1

/* A half hour's mean hides its peaks, so it is safe only below this share of the threshold. */
#define SAFE_SHARE 0.85

/* Sums are split into this many lanes, which lets the compiler use vector instructions. */
#define LANES 8

/* Where each recorded resource lies in a History. */
static const struct {
    int first, count;
    double unit;
    int slots; /* half hours in each entry */
} PARTS[RECORDED_RESOURCES] = {
    [RESOURCE_CPU] = {0, HISTORY_CPU_SLOTS, HISTORY_CPU_UNIT, 1},
    [RESOURCE_MEMORY] = {HISTORY_CPU_SLOTS, HISTORY_MEMORY_SLOTS, HISTORY_MEMORY_UNIT,
                         HISTORY_MEMORY_SPAN},
};

/* Laid out as a History. The amounts are whole numbers, so adding and subtracting are exact. */
typedef struct {
    float of[HISTORY_SLOTS];
} Series;

static const Series NO_LOAD;

typedef struct {
    Series sum;
    double overload; /* cached; NAN until it is computed */
} HostWeek;

struct LastWeek {
    const Ledger *ledger;
    int64_t slot; /* the current half hour */
    HostWeek *hosts;

    /* A VM is tried on many hosts in a row, so the last one stays decoded. */
    Series decoded;
    int decoded_vm;
    Series group;
};

static void fill(Series *series, double cpu, double memory_bytes)
{
    float threads = (float)floor(cpu / HISTORY_CPU_UNIT);
    float memory = (float)floor(memory_bytes / HISTORY_MEMORY_UNIT);

    for (int n = 0; n < HISTORY_CPU_SLOTS; n++)
        series->of[n] = threads;
    for (int n = HISTORY_CPU_SLOTS; n < HISTORY_SLOTS; n++)
        series->of[n] = memory;
}

static void add(Series *restrict sum, const Series *restrict part, float sign)
{
    for (int n = 0; n < HISTORY_SLOTS; n++)
        sum->of[n] += sign * part->of[n];
}

static void raise_to_reservations(Series *series, const VmSpec *spec, bool pooled)
{
    Series least;

    fill(&least, vm_counted_cpu(spec, 0), pooled ? 0 : (double)vm_counted_memory_bytes(spec, 0));
    for (int n = 0; n < HISTORY_SLOTS; n++)
        series->of[n] = MAX(series->of[n], least.of[n]);
}

static const Series *series_of_vm(LastWeek *week, int vm)
{
    const Vm *given = &week->ledger->snapshot->vms[vm];
    const History *history = given->forecast.history;
    bool reserves = given->spec->reserved_cpu > 0 || given->spec->reserved_memory_bytes > 0;

    if (vm == week->decoded_vm)
        return &week->decoded;
    if (history) {
        history_decode(history, week->decoded.of);
        if (week->ledger->vms[vm].pooled)
            memset(&week->decoded.of[HISTORY_CPU_SLOTS], 0, HISTORY_MEMORY_SLOTS * sizeof(float));
    } else if (given->forecast.observed_ms == 0 && given->sample_count == 0) {
        fill(&week->decoded, given->cpu_used, week->ledger->vms[vm].demand[RESOURCE_MEMORY]);
    } else if (reserves) {
        week->decoded = NO_LOAD;
    } else {
        return &NO_LOAD;
    }
    if (reserves)
        raise_to_reservations(&week->decoded, given->spec, week->ledger->vms[vm].pooled);
    week->decoded_vm = vm;
    return &week->decoded;
}

static const Series *series_of_group(LastWeek *week, const MoveGroup *group)
{
    if (group->count == 1)
        return series_of_vm(week, group->vm);
    week->group = NO_LOAD;
    for (int n = 0; n < group->count; n++)
        add(&week->group, series_of_vm(week, move_group_vm(group, n)), 1);
    return &week->group;
}

static double share_of_unit(const LastWeek *week, int host, Resource resource)
{
    return ledger_share(week->ledger, host, resource, PARTS[resource].unit);
}

static double high_of(const LastWeek *week, int host, Resource resource)
{
    return week->ledger->hosts[host].thresholds.of[resource].high;
}

/* Returns the overload of a host that gains (`sign` is 1) or loses (-1) some load. */
static double overload_with(const LastWeek *week, int host, const Series *load, float sign)
{
    double overload = 0;

    for (Resource r = 0; r < RECORDED_RESOURCES; r++) {
        const float *own = week->hosts[host].sum.of + PARTS[r].first;
        const float *other = load->of + PARTS[r].first;
        float share = (float)share_of_unit(week, host, r), high = (float)high_of(week, host, r);
        float sums[LANES] = {0}, squares[LANES] = {0};

        for (int n = 0; n < PARTS[r].count; n += LANES) {
#pragma GCC unroll 8
            for (int lane = 0; lane < LANES; lane++) {
                float above = (own[n + lane] + sign * other[n + lane]) * share - high;
                float twice_excess = above + fabsf(above);

                sums[lane] += twice_excess;
                squares[lane] += twice_excess * twice_excess;
            }
        }
        for (int lane = 0; lane < LANES; lane++)
            overload += (sums[lane] / 2 + squares[lane] / 4 / DOUBLING_EXCESS) * PARTS[r].slots;
    }
    return overload * CYCLE_SLOT_MS / SECOND_MS;
}

static bool has_any_history(const Snapshot *snapshot)
{
    for (int vm = 0; vm < snapshot->vm_count; vm++)
        if (snapshot->vms[vm].forecast.history)
            return true;
    return false;
}

static void count_vm(LastWeek *week, int vm, int host, float sign)
{
    add(&week->hosts[host].sum, series_of_vm(week, vm), sign);
    week->hosts[host].overload = NAN;
}

static void open_host(LastWeek *week, int host)
{
    const Ledger *ledger = week->ledger;
    const Host *given = &ledger->snapshot->hosts[host];
    HostWeek *h = &week->hosts[host];
    double memory_bytes = ledger->hosts[host].used[RESOURCE_MEMORY];

    LEDGER_EACH_VM (ledger, host, vm)
        memory_bytes -= ledger->vms[vm].demand[RESOURCE_MEMORY];
    fill(&h->sum, given->cpu_other, MAX(memory_bytes, 0));
    h->overload = NAN;
    LEDGER_EACH_VM (ledger, host, vm)
        count_vm(week, vm, host, 1);
}

LastWeek *last_week_new(const Ledger *ledger)
{
    if (!has_any_history(ledger->snapshot))
        return NULL;

    LastWeek *week = g_new0(LastWeek, 1);

    week->ledger = ledger;
    week->slot = daily_cycle_slot(snapshot_local_ms(ledger->snapshot));
    week->hosts = g_new(HostWeek, ledger->host_count);
    week->decoded_vm = NO_VM;
    for (int host = 0; host < ledger->host_count; host++)
        open_host(week, host);
    return week;
}

void last_week_free(LastWeek *week)
{
    if (week)
        g_free(week->hosts);
    g_free(week);
}

void last_week_moved(LastWeek *week, int vm, int from, int to)
{
    if (week && from != NO_HOST)
        count_vm(week, vm, from, -1);
    if (week && to != NO_HOST)
        count_vm(week, vm, to, 1);
}

static int index_of(const LastWeek *week, Resource resource, int age)
{
    return resource == RESOURCE_CPU ? history_cpu_index(week->slot - age)
                                    : history_memory_index(week->slot - age);
}

double last_week_load(const LastWeek *week, int host, Resource resource, int age)
{
    return week->hosts[host].sum.of[index_of(week, resource, age)] *
           share_of_unit(week, host, resource);
}

void last_week_cluster_load(const LastWeek *week, Resource resource,
                            double amounts[HISTORY_CPU_SLOTS])
{
    Series sum = NO_LOAD;

    for (int host = 0; host < week->ledger->host_count; host++)
        if (ledger_is_measured(week->ledger, host))
            add(&sum, &week->hosts[host].sum, 1);
    for (int age = 1; age <= HISTORY_CPU_SLOTS; age++)
        amounts[age - 1] = sum.of[index_of(week, resource, age)] * PARTS[resource].unit;
}

double last_week_overload(LastWeek *week, int host)
{
    if (!week)
        return 0;
    if (isnan(week->hosts[host].overload))
        week->hosts[host].overload = overload_with(week, host, &NO_LOAD, 0);
    return week->hosts[host].overload;
}

double last_week_overload_change(LastWeek *week, int host, const MoveGroup *group, int sign)
{
    double before = last_week_overload(week, host);

    if (!week || (sign < 0 && before == 0))
        return 0;
    return overload_with(week, host, series_of_group(week, group), (float)sign) - before;
}

static bool was_overloaded(const LastWeek *week, int host, int age, double share)
{
    for (Resource r = 0; r < RECORDED_RESOURCES; r++)
        if (last_week_load(week, host, r, age) > high_of(week, host, r) * share)
            return true;
    return false;
}

int64_t last_week_overloaded_ms(const LastWeek *week, int host)
{
    int slots = 0;

    for (int age = 1; week && age <= HISTORY_CPU_SLOTS; age++)
        slots += was_overloaded(week, host, age, 1);
    return slots * CYCLE_SLOT_MS;
}

int64_t last_week_safe_ms(const LastWeek *week, int host, int days_ago, int64_t most_ms)
{
    for (int n = 0; week && n * CYCLE_SLOT_MS < most_ms; n++)
        if (was_overloaded(week, host, days_ago == 0 ? n + 1 : days_ago * CYCLE_SLOTS - n,
                           days_ago ? SAFE_SHARE : 1))
            return n * CYCLE_SLOT_MS;
    return most_ms;
}

double last_week_peak(LastWeek *week, int host, const MoveGroup *group, Resource resource)
{
    if (!week)
        return 0;

    const float *own = week->hosts[host].sum.of, *other = series_of_group(week, group)->of;
    float peak = 0;

    for (int n = PARTS[resource].first; n < PARTS[resource].first + PARTS[resource].count; n++)
        peak = MAX(peak, own[n] + other[n]);
    return peak * PARTS[resource].unit;
}
