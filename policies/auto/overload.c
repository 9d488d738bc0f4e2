/*
 * A host's overload is a share above its limits, times the seconds for which that is expected. It
 * has a present part, from what is measured and forecast, and a part from the last week, some of
 * which is taken to come again. A move gains what its source loses of both, less what its target
 * adds.
 */
#include "policies/auto/overload.h"

#include "planner/ledger/budget.h"
#include "policies/auto/account.h"
#include "policies/auto/contention.h"
#include "policies/auto/targets.h"

/* From this load, guests go short. A measured load never quite reaches 1. */
#define SATURATED 0.995

/* A placement is counted on for about two days, so this much of the last week is to come again. */
#define RECURRING_SHARE 0.25

/* A burst beyond capacity leaves guests short, so it counts this many times a mere excess. */
#define SHORTFALL_WEIGHT 4

/* One host that is being relieved. */
typedef struct {
    Ledger *ledger;
    int host;
    bool present; /* whether that is for the present, or else for the last week */
    bool contended;
    double price;
    double least; /* the overload that a move must remove, by `margin` */
} Relief;

/* A cargo that might leave it. */
typedef struct {
    const Relief *relief;
    Account account; /* as if it had somewhere to go where it did no harm */
    double present_gain;
} Leaver;

static bool has_lasted(const Ledger *ledger, int host)
{
    return ledger_excess(ledger, host) > 0 &&
           ledger->snapshot->hosts[host].overloaded_ms >= LATER_MS;
}

bool overload_is_urgent(const Ledger *ledger, int host)
{
    for (Resource r = RESOURCE_MEMORY; r < RESOURCE_COUNT; r++)
        if (ledger_load(ledger, host, r) > ledger->hosts[host].thresholds.of[r].high + LOAD_EPSILON)
            return true;
    return has_lasted(ledger, host) || (ledger_excess(ledger, host) > 0 &&
                                        ledger_load(ledger, host, RESOURCE_CPU) >= SATURATED);
}

/*
 * What is forecast holds for as long as a placement ought to, and bursts beyond the host's capacity
 * count besides. What is measured holds for as long again as it has.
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

/* The part that the host is being relieved for. */
static double overload_left(const Relief *relief)
{
    return relief->present ? present_overload_of(relief->ledger, relief->host)
                           : last_week_overload(projection_of(relief->ledger)->week, relief->host);
}

/* What it is worth that a host gains (`sign` is 1) or loses (-1) a cargo, by the last week. */
static double past_gain(const Relief *relief, int host, const MoveGroup *group, int sign)
{
    return -relief->price * RECURRING_SHARE *
           last_week_overload_change(projection_of(relief->ledger)->week, host, group, sign);
}

static Leaver weigh_leaver(const Relief *relief, const MoveGroup *group)
{
    const Ledger *ledger = relief->ledger;
    HostUsage rest = projection_usage_with(ledger, relief->host, group, -1);
    double present =
        present_overload_of(ledger, relief->host) - present_overload(ledger, relief->host, &rest);
    double past = -last_week_overload_change(projection_of(ledger)->week, relief->host, group, -1);
    Leaver leaver = {relief, account_of_group(ledger, group), relief->price * present};

    if ((relief->present ? present : past) >= relief->least)
        leaver.account.gain = leaver.present_gain + relief->price * RECURRING_SHARE * past;
    return leaver;
}

/* A host that is woken goes off again when it is not needed, so only the present pays for that. */
static double cost_if_it_pays(const Ledger *ledger, const MoveGroup *group, int host, void *data)
{
    const Leaver *leaver = data;
    Account account = leaver->account;

    if (ledger->hosts[host].switches > 0 && ledger->hosts[host].vm_count == 0) {
        account.gain = leaver->present_gain;
        account_add_power_cycle(ledger, &account, host);
    } else {
        account.gain += past_gain(leaver->relief, host, group, 1);
    }
    return account_pays(&account) ? targets_cost(ledger, group, host, NULL) : INFINITY;
}

/* Of Ranked: the VMs whose leaving might pay, by the most that it could. */
static GArray *rank_leavers(const Relief *relief)
{
    GArray *leavers = ranking_new();

    LEDGER_EACH_VM (relief->ledger, relief->host, vm) {
        g_auto(MoveGroup) group = move_group_make(relief->ledger, vm, CAUSE_OVERLOAD, 0);
        Account account = group.blocked.code ? (Account){0} : weigh_leaver(relief, &group).account;

        if (account_pays(&account))
            ranking_add(leavers, vm, account.cost - account.gain);
    }
    ranking_sort(leavers);
    return leavers;
}

/* Moves a VM if that pays, and returns by how much it does; or else -INFINITY. */
static double try_move(const Relief *relief, int vm, bool power_on)
{
    Ledger *ledger = relief->ledger;
    g_auto(MoveGroup) group = move_group_make(ledger, vm, CAUSE_OVERLOAD, 0);
    Leaver leaver = weigh_leaver(relief, &group);
    const Scorer scorer = {
        .cost = cost_if_it_pays, .power_on_cost = targets_power_on_cost, .data = &leaver};
    const SearchRequest request = {
        .cause = CAUSE_OVERLOAD, .scorer = &scorer, .power_on = power_on};

    ledger_end_batch(ledger);
    if (!search_place(ledger, vm, &request))
        return -INFINITY;
    return leaver.account.gain - past_gain(relief, ledger->vms[vm].host, &group, -1) -
           leaver.account.cost;
}

static bool make_best_move(const Relief *relief, bool power_on)
{
    Ledger *ledger = relief->ledger;
    g_autoptr(GArray) leavers = rank_leavers(relief);
    Mark mark = ledger_mark(ledger);
    double most = -INFINITY;
    int best = NO_VM;

    for (guint n = 0; n < leavers->len; n++) {
        Ranked leaver = g_array_index(leavers, Ranked, n);

        if (-leaver.key <= most || ((n > 0 || !relief->present) && ledger->budget.search <= 0))
            break;

        double net = try_move(relief, leaver.index, power_on);
        if (net >= -leaver.key - LOAD_EPSILON)
            return true;
        ledger_undo(ledger, mark);
        ledger->budget.search -= ledger->up_count;
        if (net > most) {
            most = net;
            best = leaver.index;
        }
    }
    return best != NO_VM && try_move(relief, best, power_on) > -INFINITY;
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
                               100 * ledger->settings->policies.automatic.overload_risk);
}

/* A new clause on what is wrong with the host. */
static char *trouble_text(const Relief *relief)
{
    const Ledger *ledger = relief->ledger;
    int host = relief->host;

    if (relief->contended)
        return contention_text(ledger, host);

    GString *text = g_string_new(ledger_host_name(ledger, host));
    if (ledger_excess(ledger, host) > 0) {
        Resource resource = ledger_scarcest(ledger, host);

        g_string_append_printf(text, " is overloaded: %s at %s%s, above the high threshold of %s",
                               resources[resource].label,
                               units_share(ledger_load(ledger, host, resource)).text,
                               projection_as_measured(ledger, host),
                               units_share(ledger->hosts[host].thresholds.of[resource].high).text);
    } else if (relief->present) {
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

/* Gives the steps since a mark their reason. They removed a share of the host's overload. */
static void give_reason(const Relief *relief, Mark mark, const char *trouble, double share)
{
    Ledger *ledger = relief->ledger;
    Account account = account_of_steps(ledger, mark);
    g_autofree char *cost = account_cost_text(&account);

    for (Mark n = mark; n < ledger_mark(ledger); n++)
        ledger_step(ledger, n)->action.reason = g_strdup_printf(
            "%s; this removes %s of the excess that %s, and costs %s", trouble,
            units_share(share).text,
            relief->present ? "is forecast for the next hour" : "its VMs had in the last week",
            cost);
}

/* What does no harm yet is no cause to bend a rule, or to put another host at risk. */
static void relieve_where_it_pays(Ledger *ledger, int host, bool present)
{
    double margin = ledger->settings->margin;
    bool contended = present && contention_holds(ledger, host);
    Relief relief = {ledger, host, present, contended,
                     .price = account_price(ledger, contended ? GAIN_CONTENTION : GAIN_OVERLOAD)};
    double before = overload_left(&relief), left = before;
    bool may_wake = present && ledger->settings->power.enabled;

    while (left > 0) {
        g_autofree char *trouble = trouble_text(&relief);
        Mark mark = ledger_mark(ledger);
        double was = left;

        relief.least = MAX(margin * margin * left, LOAD_EPSILON);
        if (!make_best_move(&relief, false) && !(may_wake && make_best_move(&relief, true)))
            break;
        left = overload_left(&relief);
        give_reason(&relief, mark, trouble, 1 - left / was);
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
