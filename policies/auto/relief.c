#include "policies/auto/relief.h"

#include "policies/auto/contention.h"
#include "policies/auto/move_cost.h"
#include "policies/auto/targets.h"

/* A burst is ordinary up to this deviate, on a host whose VMs have been watched for this long. */
#define ORDINARY_DEVIATE 4
#define LEAST_HISTORY_MS (30 * MINUTE_MS)

/* From this load, guests go short. */
#define SATURATED 0.995

/* A host is relieved well once it is no fuller than this. */
#define RELIEVED_FILL 0.93

static double fill_now(const Ledger *ledger, int host, Standard standard)
{
    Holding holding = outlook_holding(ledger, host);

    return outlook_fill(ledger, host, &holding, standard);
}

static double foreseen_excess(const Ledger *ledger, int host, void *data G_GNUC_UNUSED)
{
    double excess = fill_now(ledger, host, STANDARD_KEEP) - 1;

    return excess > 2 * LOAD_EPSILON ? excess : 0;
}

static bool is_burst_ordinary(const Ledger *ledger, int host)
{
    LEDGER_EACH_VM (ledger, host, vm) {
        if (ledger->snapshot->vms[vm].forecast.observed_ms < LEAST_HISTORY_MS)
            return false;
    }
    return ledger->hosts[host].used[RESOURCE_CPU] <=
           demand_peak(&outlook_of(ledger)->hosts[host].demand, HORIZON_NOW, ORDINARY_DEVIATE);
}

bool relief_is_passing_burst(const Ledger *ledger, int host)
{
    const HostOutlook *h = &outlook_of(ledger)->hosts[host];

    for (Resource r = RESOURCE_MEMORY; r < RESOURCE_COUNT; r++)
        if (ledger_load(ledger, host, r) > ledger->hosts[host].thresholds.of[r].high + LOAD_EPSILON)
            return false;
    return ledger_excess(ledger, host) > 0 && ledger_load(ledger, host, RESOURCE_CPU) < SATURATED &&
           ledger->snapshot->hosts[host].overloaded_ms < ledger->settings->window_ms &&
           h->demand.mean[HORIZON_SOON] <= h->limit[RESOURCE_CPU] &&
           is_burst_ordinary(ledger, host);
}

/*
 * First the VMs whose going would leave the host fit to take others, the cheapest and smallest
 * first; then the rest, by what they relieve for their cost.
 */
static double leave_order(const Ledger *ledger, int vm, void *data G_GNUC_UNUSED)
{
    const LedgerVm *v = &ledger->vms[vm];
    Cargo alone = {.vm = vm, .from = v->host, .count = 1, .memory_bytes = v->memory_bytes};

    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        alone.demand[r] = v->demand[r];

    Holding rest = outlook_holding_with(ledger, v->host, &alone, -1);
    double left = outlook_fill(ledger, v->host, &rest, STANDARD_KEEP);
    double relief = fill_now(ledger, v->host, STANDARD_KEEP) - left;
    double effort = move_cost_effort(ledger, &alone);

    if (left <= RELIEVED_FILL)
        return -1e3 + relief * effort;
    return -relief / effort;
}

static char *outlook_text(const Ledger *ledger, int host)
{
    const Outlook *outlook = outlook_of(ledger);
    const Demand *demand = &outlook->hosts[host].demand;
    double load = ledger_share(ledger, host, RESOURCE_CPU, demand->mean[HORIZON_SOON]);
    double rise = load - ledger_share(ledger, host, RESOURCE_CPU, demand->mean[HORIZON_NOW]);
    double high = ledger->hosts[host].thresholds.of[RESOURCE_CPU].high;
    GString *text = g_string_new(NULL);

    g_string_printf(text, "%s is at risk of overload: CPU is forecast at %s",
                    ledger_host_name(ledger, host), units_share(load).text);
    if (rise >= 0.01)
        g_string_append_printf(text, " within %s, by its daily cycle",
                               units_duration(outlook->ahead_ms[HORIZON_SOON]).text);
    if (load > high)
        g_string_append_printf(text, ", above the high threshold of %s", units_share(high).text);
    else
        g_string_append_printf(text,
                               ", with bursts beyond its capacity %.1f%% of the time against an "
                               "overload_risk of %g%%",
                               100 * outlook_risk(ledger, host, demand, HORIZON_SOON),
                               100 * ledger->settings->policies.automatic.overload_risk);
    return g_string_free(text, false);
}

/* A new clause on why a host that is not overloaded needs relief, or NULL if it does not. */
static char *motive_for(const Ledger *ledger, int host)
{
    char *contended = contention_text(ledger, host);
    const Demand *demand = &outlook_of(ledger)->hosts[host].demand;

    if (contended || outlook_of(ledger)->short_lived ||
        outlook_cpu_fill(ledger, host, demand, STANDARD_KEEP) <= 1 + 2 * LOAD_EPSILON)
        return contended;
    return outlook_text(ledger, host);
}

static bool is_overloaded(const Ledger *ledger, int host)
{
    return ledger_excess(ledger, host) > 0 && !relief_is_passing_burst(ledger, host);
}

/* What has not happened yet is no cause to bend a rule, or to put another host at risk. */
static void forestall(Ledger *ledger, int host)
{
    static const Chooser chooser = {.cost = targets_cost,
                                    .wake_cost = targets_wake_cost,
                                    .leave_order = leave_order,
                                    .excess = foreseen_excess};
    const SearchRequest request = {.cause = CAUSE_OVERLOAD, .chooser = &chooser, .wake = true};
    g_autofree char *motive = motive_for(ledger, host);

    if (motive)
        relieve_host(ledger, host, &request, motive);
}

void relief_run(Ledger *ledger)
{
    g_autoptr(GArray) hosts = ranking_new();

    for (int host = 0; host < ledger->host_count; host++) {
        if (!ledger_is_measured(ledger, host))
            continue;

        double foreseen = foreseen_excess(ledger, host, NULL);
        if (is_overloaded(ledger, host))
            ranking_add(hosts, host, -1 - ledger_excess(ledger, host));
        else if (foreseen > 0)
            ranking_add(hosts, host, -foreseen / (1 + foreseen));
    }
    ranking_sort(hosts);
    for (guint n = 0; n < hosts->len && ledger->moves_left > 0; n++) {
        int host = ranking_at(hosts, n);

        if (is_overloaded(ledger, host))
            relieve_host(ledger, host, &OVERLOAD_REQUEST, NULL);
        if (!is_overloaded(ledger, host))
            forestall(ledger, host);
    }
}
