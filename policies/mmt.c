/*
 * The `thr-mmt` and `lr-mmt` policies, after Beloglazov and Buyya. An overloaded host gives up the
 * VMs with the least memory, which migrate fastest. They go, busiest first, to the hosts whose
 * power rises least. Then the lightest hosts are emptied in turn. CPU is overloaded above the high
 * threshold (thr-mmt), or when its forecast times a safety factor reaches capacity (lr-mmt).
 */
#include "base/units.h"
#include "planner/ledger/priority.h"
#include "policies/lines.h"
#include "policies/passes.h"
#include "policies/trend.h"

#define SAFETY_FACTOR 1.2

/* lr-mmt's Ledger.state: CPU forecasts, in threads. thr-mmt has no state. */
typedef struct {
    double *of_vm;
    double *of_host;
} Forecasts;

/* The load of the VMs that are selected to leave a host but have not moved yet. */
typedef struct {
    double demand[RESOURCE_COUNT];
    double forecast;
} Leaving;

static void *open_forecasts(Ledger *ledger)
{
    Forecasts *forecasts = g_new(Forecasts, 1);
    Trend trend = trend_make();

    forecasts->of_vm = g_new(double, ledger->vm_count);
    forecasts->of_host = g_new(double, ledger->host_count);
    for (int vm = 0; vm < ledger->vm_count; vm++)
        forecasts->of_vm[vm] = trend_forecast(&trend, &ledger->snapshot->vms[vm]);
    for (int host = 0; host < ledger->host_count; host++) {
        forecasts->of_host[host] = ledger->snapshot->hosts[host].cpu_other;
        LEDGER_EACH_VM (ledger, host, vm)
            forecasts->of_host[host] += forecasts->of_vm[vm];
    }
    return forecasts;
}

static void close_forecasts(void *state)
{
    Forecasts *forecasts = state;

    g_free(forecasts->of_vm);
    g_free(forecasts->of_host);
    g_free(forecasts);
}

static void move_forecast(Ledger *ledger, int vm, int from, int to)
{
    Forecasts *forecasts = ledger->state;

    if (from != NO_HOST)
        forecasts->of_host[from] -= forecasts->of_vm[vm];
    if (to != NO_HOST)
        forecasts->of_host[to] += forecasts->of_vm[vm];
}

/* Returns the host's forecast CPU load as a share of its capacity, with `change` threads added. */
static double forecast_load(const Ledger *ledger, int host, double change)
{
    const Forecasts *forecasts = ledger->state;

    return ledger_share(ledger, host, RESOURCE_CPU, MAX(forecasts->of_host[host] + change, 0));
}

/* A forecast that exactly reaches capacity already counts as overload. */
static double forecast_excess(double load)
{
    return MAX(SAFETY_FACTOR * load - 1 + LOAD_EPSILON, 0);
}

static double excess_without(const Ledger *ledger, int host, const Leaving *leaving)
{
    const LedgerHost *h = &ledger->hosts[host];
    double excess = 0;

    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        double load = ledger_share(ledger, host, r, h->used[r] - leaving->demand[r]);

        if (r == RESOURCE_CPU && ledger->state)
            excess += forecast_excess(forecast_load(ledger, host, -leaving->forecast));
        else if (load > h->thresholds.of[r].high + LOAD_EPSILON)
            excess += load - h->thresholds.of[r].high;
    }
    return excess;
}

static double excess_of(const Ledger *ledger, int host, void *data G_GNUC_UNUSED)
{
    return excess_without(ledger, host, &(Leaving){0});
}

static bool admits(const Ledger *ledger, const MoveGroup *group, int host, Refusal *refusal)
{
    const Forecasts *forecasts = ledger->state;
    double arriving = 0;

    for (int n = 0; n < group->count; n++)
        arriving += forecasts->of_vm[move_group_vm(group, n)];
    refusal->what = "forecast CPU load";
    refusal->need = forecast_load(ledger, host, arriving);
    refusal->have = 1 / SAFETY_FACTOR;
    return forecast_excess(refusal->need) == 0;
}

static double rise_watts(const Ledger *ledger, int host, double used, double added)
{
    const HostSpec *spec = ledger->snapshot->hosts[host].spec;

    return host_watts(spec, ledger_share(ledger, host, RESOURCE_CPU, used + added)) -
           host_watts(spec, ledger_share(ledger, host, RESOURCE_CPU, used));
}

/* An empty host could be powered off, so its idle power counts as part of the rise. */
static double least_rise(const Ledger *ledger, const MoveGroup *group, int host,
                         void *data G_GNUC_UNUSED)
{
    const LedgerHost *h = &ledger->hosts[host];
    const HostSpec *spec = ledger->snapshot->hosts[host].spec;
    bool spare = h->vm_count == 0 && ledger->settings->power.enabled && spec->can_power;

    return rise_watts(ledger, host, h->used[RESOURCE_CPU], group->demand[RESOURCE_CPU]) +
           (spare ? host_watts(spec, 0) : 0);
}

static double least_memory(const Ledger *ledger, int vm, void *data G_GNUC_UNUSED)
{
    return (double)ledger->vms[vm].memory_bytes;
}

/* Adds the VMs that an overloaded host gives up to `selected`, keyed by falling CPU demand. */
static void select_vms(Ledger *ledger, int host, GArray *selected)
{
    const Forecasts *forecasts = ledger->state;
    g_autoptr(GArray) vms = ranking_new();
    Leaving leaving = {0};

    LEDGER_EACH_VM (ledger, host, vm)
        ranking_add(vms, vm, least_memory(ledger, vm, NULL));
    ranking_sort(vms);
    priority_sort_ranking(ledger, vms, LOWEST_FIRST);
    for (guint n = 0; n < vms->len && excess_without(ledger, host, &leaving) > 0; n++) {
        int vm = ranking_at(vms, n);
        g_auto(MoveGroup) group = move_group_make(ledger, vm, CAUSE_OVERLOAD, 0);

        if (group.blocked.code)
            continue;
        for (Resource r = 0; r < RESOURCE_COUNT; r++)
            leaving.demand[r] += ledger->vms[vm].demand[r];
        leaving.forecast += forecasts ? forecasts->of_vm[vm] : 0;
        ranking_add(selected, vm, -ledger->vms[vm].demand[RESOURCE_CPU]);
    }
}

static char *overload_reason(const Ledger *ledger, int host)
{
    const char *name = ledger_host_name(ledger, host);
    Resource resource = ledger_scarcest(ledger, host);
    double forecast = ledger->state ? forecast_load(ledger, host, 0) : 0;

    if (forecast_excess(forecast) > 0)
        return g_strdup_printf("%s is heading for overload: its CPU is forecast at %s, and %g "
                               "times that reaches capacity, so its smallest VMs leave",
                               name, units_share(forecast).text, SAFETY_FACTOR);
    return g_strdup_printf(
        "%s is overloaded: %s at %s against a high threshold of %s, so its smallest VMs leave",
        name, resources[resource].label, units_share(ledger_load(ledger, host, resource)).text,
        units_share(ledger->hosts[host].thresholds.of[resource].high).text);
}

static void relieve(Ledger *ledger)
{
    static const SearchRequest request = {.cause = CAUSE_OVERLOAD, .power_on = true};
    g_autoptr(GPtrArray) reasons = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) selected = ranking_new();

    g_ptr_array_set_size(reasons, ledger->host_count);
    for (int host = 0; host < ledger->host_count; host++) {
        if (ledger_is_measured(ledger, host) && excess_of(ledger, host, NULL) > 0) {
            reasons->pdata[host] = overload_reason(ledger, host);
            select_vms(ledger, host, selected);
        }
    }
    ranking_sort(selected);
    for (guint n = 0; n < selected->len; n++) {
        int vm = ranking_at(selected, n);
        int host = ledger->vms[vm].host;

        /* The VM may have moved with its group, or earlier moves may have ended the overload. */
        if (reasons->pdata[host] && excess_of(ledger, host, NULL) > 0 &&
            search_place(ledger, vm, &request))
            ledger_commit(ledger, "%s", (char *)reasons->pdata[host]);
    }

    /* A small VM that fits nowhere must not keep the larger ones from leaving. */
    for (int host = 0; host < ledger->host_count; host++)
        if (reasons->pdata[host])
            relieve_host(ledger, host, &PLAIN_OVERLOAD_REQUEST, reasons->pdata[host]);
}

static void improve(Ledger *ledger)
{
    g_autoptr(GArray) hosts = passes_lightest_first(ledger);

    for (guint n = 0; n < hosts->len; n++) {
        int host = ranking_at(hosts, n);
        double load = ledger_load(ledger, host, RESOURCE_CPU);

        if (excess_of(ledger, host, NULL) == 0 && passes_empty(ledger, host))
            ledger_commit(ledger,
                          "%s can be powered off: its CPU is at %s, and the other hosts can take "
                          "its VMs without overload",
                          ledger_host_name(ledger, host), units_share(load).text);
    }
}

static char *detail(const Ledger *ledger, const Step *step)
{
    const Action *action = &step->action;

    if (!action_kinds[action->type].has_vm || ledger->vms[action->vm].stopped)
        return NULL;
    return g_strdup_printf("%s draws %.1f W more with it", ledger_host_name(ledger, action->to),
                           rise_watts(ledger, action->to, step->to_used[RESOURCE_CPU],
                                      ledger->vms[action->vm].demand[RESOURCE_CPU]));
}

static char *explain_move(Ledger *ledger, const MoveGroup *group, int host)
{
    return g_strdup_printf("its power would rise by %.1f W", least_rise(ledger, group, host, NULL));
}

static char *why_overloaded(Ledger *ledger, int host)
{
    if (excess_of(ledger, host, NULL) > 0)
        return NULL;
    return g_strdup_printf("its CPU is forecast at %s, and lr-mmt acts from %s",
                           units_share(forecast_load(ledger, host, 0)).text,
                           units_share(1 / SAFETY_FACTOR).text);
}

static void explain_forecast(Ledger *ledger, int host, GPtrArray *lines)
{
    double load = forecast_load(ledger, host, 0);

    if (ledger_is_measured(ledger, host))
        lines_add(lines,
                  "Local regression puts the next CPU sample of %s at "
                  "%s; %g times that %s capacity.",
                  ledger_host_name(ledger, host), units_share(load).text, SAFETY_FACTOR,
                  forecast_excess(load) > 0 ? "reaches" : "is below");
}

const Policy POLICY_THR_MMT = {
    .name = "thr-mmt",
    .one_pass = true,
    .scorer = {.cost = least_rise, .power_on_cost = passes_idle_watts, .leave_order = least_memory},
    .relieve = relieve,
    .improve = improve,
    .detail = detail,
    .explain_move = explain_move,
};

const Policy POLICY_LR_MMT = {
    .name = "lr-mmt",
    .one_pass = true,
    .open = open_forecasts,
    .close = close_forecasts,
    .moved = move_forecast,
    .scorer = {.cost = least_rise,
               .power_on_cost = passes_idle_watts,
               .leave_order = least_memory,
               .excess = excess_of},
    .admits = admits,
    .relieve = relieve,
    .improve = improve,
    .detail = detail,
    .why_overloaded = why_overloaded,
    .explain_vm = passes_explain_host_of_vm,
    .explain_host = explain_forecast,
    .explain_move = explain_move,
};
