/*
 * A host's overload is its share above its limits, times the seconds for which that is expected. It
 * has a present part, measured and forecast, and a past part from the last week, some of which will
 * recur. A move's gain is the fall on its source less the rise on its target.
 */
#include "policies/auto/overload.h"

#include "planner/ledger/budget.h"
#include "planner/ledger/priority.h"
#include "policies/auto/contention.h"
#include "policies/auto/cost.h"
#include "policies/auto/targets.h"

/* From this load, VMs are starved of CPU. A measured load never quite reaches 1. */
#define SATURATED 0.995

/* A placement is expected to last about two days, so this share of the last week will recur. */
#define RECURRING_SHARE 0.25

/* A burst beyond capacity starves VMs, so it counts this many times an excess over a limit. */
#define SHORTFALL_WEIGHT 4

/* The host that is being relieved. */
typedef struct {
    Ledger *ledger;
    int host;
    bool present; /* for its present overload, rather than last week's */
    bool contended;
    double price;
    double least; /* the minimum overload that a move must remove, from `margin` */
    int level;    /* the highest level of priority that may leave */
} OverloadedHost;

/* A move group that might leave that host. */
typedef struct {
    const OverloadedHost *source;
    CostBenefit estimate; /* assuming a target on which it adds no overload */
    double present_gain;
} Outgoing;

static bool has_lasted(const Ledger *ledger, int host)
{
    return ledger_excess(ledger, host) > 0 &&
           ledger->snapshot->hosts[host].overloaded_ms >= LATER_MS;
}

bool overload_is_urgent(const Ledger *ledger, int host)
{
    for (Resource r = RESOURCE_CPU + 1; r < RESOURCE_COUNT; r++)
        if (ledger_load(ledger, host, r) > ledger->hosts[host].thresholds.of[r].high + LOAD_EPSILON)
            return true;
    return has_lasted(ledger, host) || (ledger_excess(ledger, host) > 0 &&
                                        ledger_load(ledger, host, RESOURCE_CPU) >= SATURATED);
}

/*
 * A forecast excess is assumed to last as long as a placement should, and bursts beyond the host's
 * capacity count extra. A measured excess is assumed to last as long again as it has so far.
 */
static double present_overload(const Ledger *ledger, int host, const HostUsage *usage)
{
    double forecast = projection_fill(ledger, host, usage, RISK_KEEP) - 1;
    double measured = ledger_share(ledger, host, RESOURCE_CPU, usage->used[RESOURCE_CPU]) -
                      ledger->hosts[host].thresholds.of[RESOURCE_CPU].high;
    int64_t lasted_ms = MIN(ledger->snapshot->hosts[host].overloaded_ms, LATER_MS);
    double overload = 0;

    if (forecast > 2 * LOAD_EPSILON) {
        double peak =
            demand_peak(&usage->cpu, HORIZON_SOON, projection_of(ledger)->deviate[RISK_KEEP]);
        double beyond = ledger_share(ledger, host, RESOURCE_CPU, peak) - 1;

        overload += (forecast + SHORTFALL_WEIGHT * MAX(beyond, 0)) * LATER_MS;
    }
    if (measured > LOAD_EPSILON)
        overload += measured * (double)(lasted_ms + ledger->settings->window_ms);
    return overload / SECOND_MS;
}

static double present_overload_of(const Ledger *ledger, int host)
{
    HostUsage usage = projection_usage(ledger, host);

    return present_overload(ledger, host, &usage);
}

/* Returns the part of the overload, present or past, that the host is being relieved of. */
static double overload_left(const OverloadedHost *source)
{
    return source->present ? present_overload_of(source->ledger, source->host)
                           : last_week_overload(projection_of(source->ledger)->week, source->host);
}

/* Returns the gain, by last week's load, if a host gains (`sign` is 1) or loses (-1) a group. */
static double past_gain(const OverloadedHost *source, int host, const MoveGroup *group, int sign)
{
    return -source->price * RECURRING_SHARE *
           last_week_overload_change(projection_of(source->ledger)->week, host, group, sign);
}

static Outgoing weigh_outgoing(const OverloadedHost *source, const MoveGroup *group)
{
    const Ledger *ledger = source->ledger;
    HostUsage rest = projection_usage_with(ledger, source->host, group, -1);
    double present =
        present_overload_of(ledger, source->host) - present_overload(ledger, source->host, &rest);
    double past = -last_week_overload_change(projection_of(ledger)->week, source->host, group, -1);
    Outgoing outgoing = {source, cost_of_group(ledger, group), source->price * present};

    if ((source->present ? present : past) >= source->least)
        outgoing.estimate.gain = outgoing.present_gain + source->price * RECURRING_SHARE * past;
    return outgoing;
}

/* A host is powered off again when idle, so only the present gain can pay for powering it on. */
static double cost_if_it_pays(const Ledger *ledger, const MoveGroup *group, int host, void *data)
{
    const Outgoing *outgoing = data;
    CostBenefit estimate = outgoing->estimate;

    if (ledger->hosts[host].power_actions > 0 && ledger->hosts[host].vm_count == 0) {
        estimate.gain = outgoing->present_gain;
        cost_add_power_cycle(ledger, &estimate, host);
    } else {
        estimate.gain += past_gain(outgoing->source, host, group, 1);
    }
    return cost_is_repaid(&estimate) ? targets_cost(ledger, group, host, NULL) : INFINITY;
}

/* Ranks the VMs whose migration might pay, by their highest possible net gain. */
static GArray *rank_outgoing(const OverloadedHost *source)
{
    GArray *candidates = ranking_new();

    LEDGER_EACH_VM (source->ledger, source->host, vm) {
        g_auto(MoveGroup) group = move_group_make(source->ledger, vm, CAUSE_OVERLOAD, 0);

        if (group.blocked.code || priority_level_of_group(source->ledger, &group) > source->level)
            continue;

        CostBenefit estimate = weigh_outgoing(source, &group).estimate;
        if (cost_is_repaid(&estimate))
            ranking_add(candidates, vm, estimate.cost - estimate.gain);
    }
    ranking_sort(candidates);
    return candidates;
}

/* Moves a VM if that pays. Returns the net gain, or -INFINITY if it did not move. */
static double try_move(const OverloadedHost *source, int vm, bool power_on)
{
    Ledger *ledger = source->ledger;
    g_auto(MoveGroup) group = move_group_make(ledger, vm, CAUSE_OVERLOAD, 0);
    Outgoing outgoing = weigh_outgoing(source, &group);
    const Scorer scorer = {
        .cost = cost_if_it_pays, .power_on_cost = targets_power_on_cost, .data = &outgoing};
    const SearchRequest request = {
        .cause = CAUSE_OVERLOAD, .scorer = &scorer, .power_on = power_on};

    ledger_end_batch(ledger);
    if (!search_place(ledger, vm, &request))
        return -INFINITY;
    return outgoing.estimate.gain - past_gain(source, ledger->vms[vm].host, &group, -1) -
           outgoing.estimate.cost;
}

static bool make_best_move(const OverloadedHost *source, bool power_on)
{
    Ledger *ledger = source->ledger;
    g_autoptr(GArray) candidates = rank_outgoing(source);
    Mark mark = ledger_mark(ledger);
    double most = -INFINITY;
    int best = NO_VM;

    for (guint n = 0; n < candidates->len; n++) {
        Ranked outgoing = g_array_index(candidates, Ranked, n);

        if (-outgoing.key <= most || ((n > 0 || !source->present) && ledger->budget.search <= 0))
            break;

        double net = try_move(source, outgoing.index, power_on);
        if (net >= -outgoing.key - LOAD_EPSILON)
            return true;
        ledger_undo(ledger, mark);
        ledger->budget.search -= ledger->up_count;
        if (net > most) {
            most = net;
            best = outgoing.index;
        }
    }
    return best != NO_VM && try_move(source, best, power_on) > -INFINITY;
}

/* Reasons */

static void append_forecast(GString *text, const Ledger *ledger, int host)
{
    const Projection *projection = projection_of(ledger);
    const Demand *demand = &projection->hosts[host].demand;
    double load = ledger_share(ledger, host, RESOURCE_CPU, demand->mean[HORIZON_SOON]);
    double rise = load - ledger_share(ledger, host, RESOURCE_CPU, demand->mean[HORIZON_NOW]);
    double high = ledger->hosts[host].thresholds.of[RESOURCE_CPU].high;

    g_string_append_printf(text, "CPU is forecast at %s%s", units_share(load).text,
                           projection_after_moves(ledger, host));
    if (rise >= 0.01)
        g_string_append_printf(text, " within %s, by its daily cycle",
                               units_duration(projection->ahead_ms[HORIZON_SOON]).text);
    if (load > high)
        g_string_append_printf(text, ", above the high threshold of %s", units_share(high).text);
    else
        g_string_append_printf(text,
                               ", with bursts beyond its capacity %.1f%% of the time against an "
                               "overload_risk of %g%%",
                               100 * projection_risk(ledger, host, demand, HORIZON_SOON),
                               100 * ledger->settings->overload_risk);
}

/* Returns a new clause that says why the host is being relieved. */
static char *problem_text(const OverloadedHost *source)
{
    const Ledger *ledger = source->ledger;
    int host = source->host;

    if (source->contended)
        return contention_text(ledger, host);

    GString *text = g_string_new(ledger_host_name(ledger, host));
    if (ledger_excess(ledger, host) > 0) {
        Resource resource = ledger_scarcest(ledger, host);

        g_string_append_printf(text, " is overloaded: %s at %s%s, above the high threshold of %s",
                               resources[resource].label,
                               units_share(ledger_load(ledger, host, resource)).text,
                               projection_as_measured(ledger, host),
                               units_share(ledger->hosts[host].thresholds.of[resource].high).text);
    } else if (source->present) {
        g_string_append(text, " is at risk of overload: ");
        append_forecast(text, ledger, host);
    } else {
        g_string_append_printf(
            text,
            " is at risk of overload: as measured in the last week, the VMs that it has%s were "
            "together above a high threshold for %s",
            projection_after_moves(ledger, host),
            units_duration(last_week_overloaded_ms(projection_of(ledger)->week, host)).text);
    }
    return g_string_free(text, false);
}

/* Sets the reason of the steps since `mark`, which removed `share` of the host's overload. */
static void set_reason(const OverloadedHost *source, Mark mark, const char *problem, double share)
{
    Ledger *ledger = source->ledger;
    CostBenefit estimate = cost_of_steps(ledger, mark);
    g_autofree char *cost = cost_text(&estimate);

    for (Mark n = mark; n < ledger_mark(ledger); n++)
        ledger_step(ledger, n)->action.reason = g_strdup_printf(
            "%s; this removes %s of the excess that %s, and costs %s", problem,
            units_share(share).text,
            source->present ? "is forecast for the next hour" : "its VMs had in the last week",
            cost);
}

/* Makes moves for as long as they pay, and returns the overload that is left. */
static double shed(OverloadedHost *source)
{
    Ledger *ledger = source->ledger;
    double margin = ledger->settings->margin, left = overload_left(source);
    bool may_power_on = source->present && ledger->settings->power.enabled;

    while (left > 0) {
        g_autofree char *problem = problem_text(source);
        Mark mark = ledger_mark(ledger);
        double was = left;

        source->least = MAX(margin * margin * left, LOAD_EPSILON);
        if (!make_best_move(source, false) && !(may_power_on && make_best_move(source, true)))
            break;
        left = overload_left(source);
        set_reason(source, mark, problem, 1 - left / was);
    }
    return left;
}

/*
 * Uses no waivers: harmless overload does not justify breaking a rule or risking a target. Uses the
 * lowest priorities that leave no more than the margin, or else all.
 */
static void relieve_where_it_pays(Ledger *ledger, int host, bool present)
{
    double margin = ledger->settings->margin;
    int top = priority_level_of_host(ledger, host);
    bool contended = present && contention_holds(ledger, host);
    OverloadedHost source = {
        ledger, host, present, contended,
        .price = cost_gain_price(ledger, contended ? GAIN_CONTENTION : GAIN_OVERLOAD)};
    double before = overload_left(&source), left = shed(&source);

    while (left > margin * before && source.level < top) {
        ledger_undo(ledger, ledger->committed);
        source.level++;
        left = shed(&source);
    }
    if (left < before && before - left >= margin * before)
        ledger_commit(ledger, "%s is overloaded", ledger_host_name(ledger, host));
    else
        ledger_undo(ledger, ledger->committed);
}

void overload_run(Ledger *ledger)
{
    g_autoptr(GArray) hosts = ranking_new();

    for (int host = 0; host < ledger->host_count; host++) {
        double present = ledger_is_measured(ledger, host) ? present_overload_of(ledger, host) : 0;

        if (present > 0)
            ranking_add(hosts, host, -ledger_excess(ledger, host) - present / DAY_MS);
    }
    ranking_sort(hosts);
    for (guint n = 0; n < hosts->len && ledger->moves_left > 0; n++) {
        int host = ranking_at(hosts, n);

        budget_give_share(ledger, (int)hosts->len);
        if (!has_lasted(ledger, host))
            relieve_where_it_pays(ledger, host, true);
        if (overload_is_urgent(ledger, host))
            relieve_host(ledger, host, &OVERLOAD_REQUEST, NULL);
    }
}

void overload_prevent(Ledger *ledger)
{
    LastWeek *week = projection_of(ledger)->week;

    for (int host = 0; host < ledger->host_count && ledger->moves_left > 0; host++)
        if (ledger_is_measured(ledger, host) && last_week_overload(week, host) > 0)
            relieve_where_it_pays(ledger, host, false);
}
