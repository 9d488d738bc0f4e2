#include "policies/auto/explain.h"

#include "policies/auto/balance_move.h"
#include "policies/auto/consolidate.h"
#include "policies/auto/contention.h"
#include "policies/auto/cost.h"
#include "policies/auto/overload.h"
#include "policies/lines.h"

static char *divergence_text(const Ledger *ledger, int vm)
{
    return g_strdup_printf(
        "%s rewrites its memory at %s and it would be copied at %s, so its move "
        "would not converge",
        ledger_vm_name(ledger, vm),
        units_rate((int64_t)MIN(ledger->snapshot->vms[vm].dirty_bytes_per_s, PIB)).text,
        units_rate((int64_t)cost_bandwidth(ledger, ledger->vms[vm].host)).text);
}

/* Returns the host's busiest VM that is free to move, or NO_VM. */
static int busiest_free(Ledger *ledger, int host)
{
    int busiest = NO_VM;

    LEDGER_EACH_VM (ledger, host, vm) {
        g_auto(MoveGroup) group = move_group_make(ledger, vm, CAUSE_OVERLOAD, 0);

        if (!group.blocked.code &&
            (busiest == NO_VM ||
             group.demand[RESOURCE_CPU] > ledger->vms[busiest].demand[RESOURCE_CPU]))
            busiest = vm;
    }
    return busiest;
}

static char *why_busiest_stays(Ledger *ledger, int host)
{
    int vm = busiest_free(ledger, host);

    if (vm == NO_VM || cost_dirty_share(ledger, vm) <= MAX_DIRTY_SHARE)
        return NULL;
    return divergence_text(ledger, vm);
}

char *auto_explain_overload(Ledger *ledger, int host)
{
    char *diverging = why_busiest_stays(ledger, host);
    double mean = projection_of(ledger)->hosts[host].demand.mean[HORIZON_SOON];

    if (diverging || overload_is_urgent(ledger, host))
        return diverging;
    return g_strdup_printf(
        "no guest is starved, CPU is forecast at %s, and no move that fits pays yet; "
        "it is relieved at any cost once it has lasted %s",
        units_share(ledger_share(ledger, host, RESOURCE_CPU, mean)).text,
        units_duration(LATER_MS).text);
}

void auto_report_contention(Ledger *ledger)
{
    const SearchRequest request = {.cause = CAUSE_OVERLOAD};

    for (int host = 0; host < ledger->host_count; host++) {
        g_autofree char *what = contention_text(ledger, host);

        if (!what || !ledger_is_measured(ledger, host) || ledger_excess(ledger, host) > 0)
            continue;

        int vm = busiest_free(ledger, host);
        g_autofree char *why = why_busiest_stays(ledger, host);
        if (!why)
            why = vm == NO_VM ? g_strdup("no VM on it may move")
                              : search_blockers(ledger, vm, &request);
        ledger_report(ledger, (Unresolved){.kind = CAUSE_OVERLOAD, .host = host, .vm = NO_VM},
                      ledger_host_name(ledger, host), "%s, but %s", what, why);
    }
}

static void explain_cycle(const Ledger *ledger, int vm, GPtrArray *lines)
{
    const Projection *projection = projection_of(ledger);
    const DailyCycle *cycle = ledger->snapshot->vms[vm].forecast.cycle;
    int peak = 0;

    for (int slot = 1; slot < CYCLE_SLOTS; slot++)
        peak = cycle->slots[slot] > cycle->slots[peak] ? slot : peak;

    int minutes = (int)(peak * CYCLE_SLOT_MS / MINUTE_MS);
    lines_add(lines,
              "It has a daily cycle that peaks at %.2f threads around %02d:%02d local time, and is "
              "expected to reach %.2f within %s.",
              cycle->mean + daily_cycle_swing(cycle, peak), minutes / 60, minutes % 60,
              projection->vms[vm].mean[HORIZON_LATER],
              units_duration(projection->ahead_ms[HORIZON_LATER]).text);
}

static void explain_cost(const Ledger *ledger, int vm, GPtrArray *lines)
{
    if (cost_dirty_share(ledger, vm) > MAX_DIRTY_SHARE) {
        g_autofree char *why = divergence_text(ledger, vm);

        lines_add(lines, "%s. Only a drain, a rule or the operator moves it.", why);
        return;
    }

    CostBenefit estimate = {0};
    cost_add_move(ledger, &estimate, vm, ledger->vms[vm].host, NO_HOST);

    g_autofree char *cost = cost_text(&estimate);
    lines_add(lines, "It would take %s, at %s%s.", cost,
              units_rate((int64_t)cost_bandwidth(ledger, ledger->vms[vm].host)).text,
              isnan(ledger->snapshot->vms[vm].dirty_bytes_per_s)
                  ? "; its dirty rate is not measured"
                  : "");
}

void auto_explain_vm(Ledger *ledger, int vm, GPtrArray *lines)
{
    const Vm *given = &ledger->snapshot->vms[vm];
    const Demand *demand = &projection_of(ledger)->vms[vm];

    if (ledger->vms[vm].stopped || given->host == NO_HOST)
        return;
    if (given->forecast.observed_ms > 0)
        lines_add(lines,
                  "%s is forecast to use %.2f threads, give or take %.2f, from %s of history.",
                  given->spec->name, demand->mean[HORIZON_NOW], sqrt(demand->variance),
                  units_duration(given->forecast.observed_ms).text);
    else
        lines_add(lines, "%s has no history, and is taken to use %.2f threads, give or take %.2f.",
                  given->spec->name, demand->mean[HORIZON_NOW], sqrt(demand->variance));
    if (demand_has_cycle(ledger, given))
        explain_cycle(ledger, vm, lines);
    explain_cost(ledger, vm, lines);
}

static void explain_imbalance(const Ledger *ledger, int host, GPtrArray *lines)
{
    g_auto(Imbalance) imbalance = imbalance_make(ledger);
    const Deviation *h = &imbalance.hosts[host];
    g_autofree char *lasted = imbalance_lasted_text(h);

    lines_add(
        lines,
        "Its lasting load is furthest from the mean in %s: %s against %s, %s the tolerance of "
        "%s%s%s.",
        resources[h->furthest].label,
        units_share(imbalance_load(&imbalance, host, h->furthest)).text,
        units_share(imbalance_fair_load(&imbalance, host, h->furthest)).text,
        h->lasted_ms > 0 ? "outside" : "not lastingly outside",
        units_share(ledger->settings->tolerance).text, h->lasted_ms > 0 ? ", " : "",
        h->lasted_ms > 0 ? lasted : "");
}

void auto_explain_host(Ledger *ledger, int host, GPtrArray *lines)
{
    const Projection *projection = projection_of(ledger);
    const HostProjection *h = &projection->hosts[host];
    g_autofree char *contended = contention_text(ledger, host);

    if (!ledger_is_measured(ledger, host))
        return;
    lines_add(
        lines,
        "Over the next %s, the CPU of %s is forecast at %s, give or take %s. Its risk of overload "
        "is %.1f%%; it takes VMs up to %.1f%% and is relieved above %.1f%%.",
        units_duration(projection->ahead_ms[HORIZON_SOON]).text, ledger_host_name(ledger, host),
        units_share(ledger_share(ledger, host, RESOURCE_CPU, h->demand.mean[HORIZON_SOON])).text,
        units_share(ledger_share(ledger, host, RESOURCE_CPU, sqrt(h->demand.variance))).text,
        100 * projection_risk(ledger, host, &h->demand, HORIZON_SOON),
        100 * projection_allowed_risk(ledger, RISK_ADMIT),
        100 * projection_allowed_risk(ledger, RISK_KEEP));
    if (projection->week)
        lines_add(
            lines,
            "As measured in the last week, its VMs were together above a high threshold for %s.",
            units_duration(last_week_overloaded_ms(projection->week, host)).text);
    if (contended)
        lines_add(lines, "%s.", contended);
    if (ledger->settings->power.enabled)
        lines_add(lines, "With headroom for bursts it is %s full, and the cluster %s.",
                  units_share(h->fill).text,
                  h->spare ? "has room to do without it" : "needs it on");
    if (!ledger->settings->power.enabled || consolidate_choose_spares(ledger))
        explain_imbalance(ledger, host, lines);
}

char *auto_explain_move(Ledger *ledger, const MoveGroup *group, int host)
{
    if (ledger->settings->power.enabled && !consolidate_choose_spares(ledger))
        return g_strdup("VMs are being consolidated to save energy, so load is not balanced");

    g_auto(Imbalance) imbalance = imbalance_make(ledger);
    Vector amounts = imbalance_group_amounts(ledger, group);
    double gain = imbalance_gain(&imbalance.hosts[group->from], &amounts, -1) +
                  imbalance_gain(&imbalance.hosts[host], &amounts, 1);

    if (gain <= LOAD_EPSILON)
        return g_strdup("load would be no more even");
    if (!imbalance_nears_tolerance(&imbalance, &amounts, group->from, host))
        return g_strdup_printf("it would bring neither host nearer to the tolerance of %s",
                               units_share(ledger->settings->tolerance).text);

    CostBenefit estimate = cost_of_group(ledger, group);
    g_autofree char *cost = cost_text(&estimate);
    const char *caveat = "";

    estimate.gain = gain * imbalance_price(&imbalance, group->from, host);
    if (gain <= balance_move_min_gain(&imbalance, group->from, host) * group->count)
        caveat = ", and that is less than the margin requires";
    else if (!cost_is_repaid(&estimate))
        caveat = ", and the imbalance has not lasted long enough to pay for that";
    return g_strdup_printf(
        "it would remove %s of the two hosts' imbalance and cost %s%s",
        units_share(gain / imbalance_of_pair(&imbalance, group->from, host)).text, cost, caveat);
}
