/* How much more the cluster can take, how much of it could go, and when its growth fills it. */
#include "query/capacity.h"

#include "base/units.h"
#include "planner/headroom/headroom.h"
#include "planner/ledger/ledger.h"
#include "planner/ledger/ranking.h"
#include "query/new_vm.h"

#define HORIZON_DAYS 3650

static const struct {
    const char *key;
    const char *label;
} totals[TOTAL_COUNT] = {
    [TOTAL_CPU] = {"cpu", "CPU"},
    [TOTAL_MEMORY] = {"memory", "memory in use"},
    [TOTAL_ALLOCATED] = {"allocated_memory", "allocated memory"},
};

/* One LoadTotal, over the up hosts. */
typedef struct {
    double used;
    double limit;
    double elsewhere; /* on hosts that do not count, but in the recorded load */
    Growth growth;
    double days_left; /* NAN if it is not filling */
} Usage;

static void add_vm_load(const Ledger *ledger, int vm, double *sums)
{
    int host = ledger->vms[vm].host;

    sums[TOTAL_CPU] += ledger->vms[vm].demand[RESOURCE_CPU];
    sums[TOTAL_MEMORY] += ledger->vms[vm].demand[RESOURCE_MEMORY];
    sums[TOTAL_ALLOCATED] += (double)ledger_ordinary_bytes(ledger, vm, host);
}

static double load_limit(const LedgerHost *host, Resource resource, double vm_load)
{
    double own_load = host->used[resource] - vm_load;

    return MAX(host->thresholds.of[resource].high * host->capacity[resource] - own_load, 0);
}

static void measure_usage(const Snapshot *snapshot, Usage *usage)
{
    g_autoptr(Ledger) ledger = ledger_new(snapshot, NULL, NULL);
    g_autoptr(GArray) sizes = ranking_new();

    for (int host = 0; host < ledger->host_count; host++) {
        const LedgerHost *h = &ledger->hosts[host];
        double sums[TOTAL_COUNT] = {0};

        LEDGER_EACH_VM (ledger, host, vm)
            add_vm_load(ledger, vm, sums);
        for (LoadTotal t = 0; t < TOTAL_COUNT; t++)
            *(h->state == HOST_UP ? &usage[t].used : &usage[t].elsewhere) += sums[t];
        if (h->state != HOST_UP)
            continue;
        usage[TOTAL_CPU].limit += load_limit(h, RESOURCE_CPU, sums[TOTAL_CPU]);
        usage[TOTAL_MEMORY].limit += load_limit(h, RESOURCE_MEMORY, sums[TOTAL_MEMORY]);
        ranking_add(sizes, host, -(double)h->allocatable_bytes);
    }
    ranking_sort(sizes);
    for (guint n = (guint)snapshot->settings->failover; n < sizes->len; n++)
        usage[TOTAL_ALLOCATED].limit -= g_array_index(sizes, Ranked, n).key;
}

static void project(Usage *usage, Growth growth)
{
    growth.peak -= isnan(growth.peak) ? 0 : MIN(usage->elsewhere, growth.peak);

    double left = usage->limit - fmax(growth.peak, usage->used);

    usage->growth = growth;
    usage->days_left = NAN;
    if (left <= 0 && growth.days > 0)
        usage->days_left = 0;
    else if (growth.per_day > 0 && left / growth.per_day <= HORIZON_DAYS)
        usage->days_left = ceil(left / growth.per_day - LOAD_EPSILON);
}

static json_t *amount_json(LoadTotal total, double amount)
{
    return total == TOTAL_CPU || isnan(amount) ? json_from_rounded(amount)
                                               : json_integer(llround(amount));
}

static json_t *usage_json(const Usage *usage)
{
    json_t *list = json_array();

    for (LoadTotal t = 0; t < TOTAL_COUNT; t++) {
        const Usage *of = &usage[t];

        // clang-format off
        json_array_append_new(list, json_pack("{s:s, s:o, s:o, s:o, s:o, s:o}",
            "resource", totals[t].key,
            "used", amount_json(t, of->used),
            "limit", amount_json(t, of->limit),
            "peak", amount_json(t, of->growth.peak),
            "growth_per_day", amount_json(t, of->growth.per_day),
            "days_left", isnan(of->days_left) ? json_null() : json_integer(llround(of->days_left))));
        // clang-format on
    }
    return list;
}

static char *filling_text(const char *label, int days_left, int days, int64_t full_ms)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(full_ms / SECOND_MS);
    g_autofree char *date = time && full_ms ? g_date_time_format(time, ", about %F") : NULL;

    if (days_left == 0)
        return g_strdup_printf("At its recent peak, %s has already reached its limit.", label);
    return g_strdup_printf("At the growth of the last %d days, %s reaches its limit in %d day%s%s.",
                           days, label, days_left, days_left == 1 ? "" : "s", date ? date : "");
}

static char *steady_text(int days)
{
    if (days < GROWTH_FEWEST_DAYS)
        return g_strdup_printf("A trend needs %d days of recorded load, and there %s %d.",
                               GROWTH_FEWEST_DAYS, days == 1 ? "is" : "are", days);
    return g_strdup_printf("The last %d days show no growth that would fill the cluster.", days);
}

static json_t *trend_json(const Usage *usage, const GArray *hours)
{
    int first = -1, days = 0;

    for (int t = 0; t < TOTAL_COUNT; t++) {
        days = MAX(days, usage[t].growth.days);
        if (!isnan(usage[t].days_left) &&
            (first < 0 || usage[t].days_left < usage[first].days_left))
            first = t;
    }

    int days_left = first < 0 ? 0 : (int)usage[first].days_left;
    int64_t last_ms = first < 0 ? 0 : g_array_index(hours, HourlyLoad, hours->len - 1).wall_ms;
    int64_t full_ms = last_ms > 0 ? last_ms + days_left * DAY_MS : 0;
    g_autofree char *text =
        first < 0 ? steady_text(days) : filling_text(totals[first].label, days_left, days, full_ms);

    return json_pack("{s:i, s:o, s:s?, s:s}", "days", days, "full_at", json_from_time(full_ms),
                     "resource", first < 0 ? NULL : totals[first].key, "text", text);
}

static int compare_sizes(const void *left, const void *right)
{
    const VmSpec *a = *(const VmSpec *const *)left, *b = *(const VmSpec *const *)right;

    if (a->memory_bytes != b->memory_bytes)
        return a->memory_bytes < b->memory_bytes ? -1 : 1;
    return a->vcpus - b->vcpus;
}

/* The largest of the sizes that most VMs have; NULL if no VM runs. */
static const VmSpec *most_common_size(const Snapshot *snapshot)
{
    g_autoptr(GPtrArray) specs = g_ptr_array_new();
    const VmSpec *common = NULL;
    guint run = 0, longest = 0;

    for (int vm = 0; vm < snapshot->vm_count; vm++)
        if (snapshot->vms[vm].state != VM_STOPPED && snapshot->vms[vm].spec->memory_bytes > 0)
            g_ptr_array_add(specs, snapshot->vms[vm].spec);
    g_ptr_array_sort(specs, compare_sizes);
    for (guint n = 0; n < specs->len; n++) {
        run = n > 0 && compare_sizes(&specs->pdata[n - 1], &specs->pdata[n]) == 0 ? run + 1 : 1;
        if (run >= longest) {
            longest = run;
            common = specs->pdata[n];
        }
    }
    return common;
}

static bool gives_size(const json_t *params)
{
    return json_object_get(params, "vcpus") || json_object_get(params, "memory") ||
           json_object_get(params, "template");
}

static json_t *unsized_json(void)
{
    return json_pack("{s:n, s:n, s:n, s:n, s:n, s:n}", "size", "fits", "fits_at_most",
                     "fits_without_failover", "limited_by", "reason");
}

/* Begins the answer with how many new VMs fit. The new VM stays in the snapshot, as waiting. */
static json_t *fit_json(Snapshot *snapshot, const json_t *params, GError **error)
{
    const VmSpec *common = gives_size(params) ? NULL : most_common_size(snapshot);
    g_autoptr(json_t) sized = json_deep_copy(params);

    if (!common && !gives_size(params))
        return unsized_json();
    if (common) {
        json_object_set_new(sized, "vcpus", json_integer(MAX(common->vcpus, 1)));
        json_set_text(sized, "memory", units_exact_size(common->memory_bytes).text);
    }

    int vm = new_vm_add(snapshot, sized, error);
    if (vm == NO_VM)
        return NULL;

    const Vm *added = &snapshot->vms[vm];
    g_auto(Headroom) headroom = headroom_measure(snapshot, vm);

    // clang-format off
    return json_pack("{s:{s:i, s:I, s:o, s:b}, s:I, s:I, s:I, s:s, s:o}",
        "size",
            "vcpus", added->spec->vcpus,
            "memory_bytes", (json_int_t)added->spec->memory_bytes,
            "cpu_used", json_from_rounded(added->cpu_used),
            "most_common", common != NULL,
        "fits", (json_int_t)headroom.count,
        "fits_at_most", (json_int_t)headroom.at_most,
        "fits_without_failover", (json_int_t)headroom.without_failover,
        "limited_by", headroom.limited_by,
        "reason", json_from_text(headroom.reason));
    // clang-format on
}

static void set_integer(json_t *object, const char *key, int64_t value)
{
    json_object_set_new(object, key, json_integer(value));
}

/* Returns how many VMs have no host. `settled` may have more VMs, which are left out. */
static int add_counts(json_t *answer, const Snapshot *given, const Snapshot *settled)
{
    int hosts = 0, hosts_off = 0, unplaced = 0;

    for (int host = 0; host < settled->host_count; host++) {
        hosts += settled->hosts[host].state == HOST_UP;
        hosts_off += settled->hosts[host].state == HOST_UP && given->hosts[host].state == HOST_OFF;
    }
    for (const Vm *vm = settled->vms; vm < settled->vms + given->vm_count; vm++)
        unplaced += vm->state != VM_STOPPED &&
                    (vm->host == NO_HOST || settled->hosts[vm->host].state == HOST_MAINTENANCE);
    set_integer(answer, "hosts", hosts);
    set_integer(answer, "hosts_off", hosts_off);
    set_integer(answer, "unplaced_vms", unplaced);
    return unplaced;
}

static void add_losses(json_t *answer, const Snapshot *settled)
{
    bool exact;

    set_integer(answer, "failover", settled->settings->failover);
    set_integer(answer, "can_lose", headroom_losses(settled, &exact));
    json_object_set_new(answer, "can_lose_exact", json_boolean(exact));
}

static json_t *retire_json(const Snapshot *settled, const Usage *usage)
{
    double peak[RESOURCE_COUNT] = {
        [RESOURCE_CPU] = fmax(usage[TOTAL_CPU].growth.peak, 0),
        [RESOURCE_MEMORY] = fmax(usage[TOTAL_MEMORY].growth.peak, 0),
    };
    g_autoptr(GArray) hosts = headroom_retire(settled, peak);
    json_t *names = json_array();

    for (guint n = 0; n < hosts->len; n++)
        json_array_append_new(
            names, json_from_text(settled->hosts[g_array_index(hosts, int, n)].spec->name));
    return names;
}

json_t *query_capacity(Snapshot *snapshot, const GArray *hours, const json_t *params,
                       GError **error)
{
    const Policy *policy = what_if_apply(snapshot, params, error);
    g_autoptr(Snapshot) settled = policy ? headroom_settle(snapshot, policy) : NULL;
    json_t *answer = settled ? fit_json(settled, params, error) : NULL;
    Usage usage[TOTAL_COUNT] = {0};

    if (!answer)
        return NULL;
    measure_usage(settled, usage);
    for (LoadTotal t = 0; t < TOTAL_COUNT; t++)
        project(&usage[t], growth_find(hours, t));

    /* No host is spare while a VM has none. */
    json_t *retire =
        add_counts(answer, snapshot, settled) == 0 ? retire_json(settled, usage) : json_array();

    add_losses(answer, settled);
    set_integer(answer, "can_retire", (int64_t)json_array_size(retire));
    json_object_set_new(answer, "retire", retire);
    json_object_set_new(answer, "resources", usage_json(usage));
    json_object_set_new(answer, "trend", trend_json(usage, hours));
    return answer;
}
