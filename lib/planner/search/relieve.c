/* Relieves overloaded hosts by migrating VMs off them. */
#include "base/units.h"
#include "planner/ledger/priority.h"
#include "planner/ledger/reservation.h"
#include "planner/search/search_private.h"

/* Once the phase's budget is spent, give up on a host after trying this many VMs. */
#define FAILURES_WHEN_SPENT 2

static double excess_of(const Ledger *ledger, int host, const Scorer *scorer)
{
    return scorer->excess ? scorer->excess(ledger, host, scorer->data)
                          : ledger_excess(ledger, host);
}

/* How much of the host's excess over its thresholds would leave with a group. */
static double excess_removed_by(const Ledger *ledger, const MoveGroup *group)
{
    const LedgerHost *h = &ledger->hosts[group->from];
    double removed = 0;

    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        double above = ledger_load(ledger, group->from, r) - h->thresholds.of[r].high;
        double share = ledger_share(ledger, group->from, r, group->demand[r]);

        removed += CLAMP(above, 0, share);
    }
    return removed;
}

/* Groups that end the overload by themselves rank below -1, the least to copy first. */
static double default_order(const Ledger *ledger, const MoveGroup *group)
{
    double removed = excess_removed_by(ledger, group), excess = ledger_excess(ledger, group->from);

    if (excess == 0)
        return -group->demand[RESOURCE_CPU];
    if (removed + LOAD_EPSILON >= excess)
        return -1 - 1 / (1 + (double)(group->memory_bytes + group->disk_bytes) / GIB);
    return -removed / excess;
}

static GArray *rank_outgoing(Ledger *ledger, int host, const SearchRequest *request, double least,
                             int level)
{
    const Scorer *scorer = search_scorer(ledger, request);
    GArray *outgoing = ranking_new();

    LEDGER_EACH_VM (ledger, host, vm) {
        g_auto(MoveGroup) group = move_group_make(ledger, vm, request->cause, request->waivers);

        if (group.blocked.code || priority_level_of_group(ledger, &group) > level ||
            (!scorer->excess && excess_removed_by(ledger, &group) < least))
            continue;
        ranking_add(outgoing, vm,
                    scorer->leave_order ? scorer->leave_order(ledger, vm, scorer->data)
                                        : default_order(ledger, &group));
    }
    ranking_sort(outgoing);
    return outgoing;
}

/* Moves one VM off the host. Small VMs can add up, but negligible ones are skipped. */
static bool shed_one(Ledger *ledger, int host, const SearchRequest *request, double excess,
                     int level)
{
    double margin = ledger->settings->margin;
    double least = MAX(margin * margin * excess, LOAD_EPSILON / 2);
    g_autoptr(GArray) outgoing = rank_outgoing(ledger, host, request, least, level);
    Mark mark = ledger_mark(ledger);

    for (guint n = 0; n < outgoing->len && (n < FAILURES_WHEN_SPENT || budget_is_left(ledger));
         n++) {
        ledger_end_batch(ledger);
        if (!search_place(ledger, ranking_at(outgoing, n), request))
            ledger->budget.search -= ledger->up_count;
        else if (excess_of(ledger, host, search_scorer(ledger, request)) <= excess - least)
            return true;
        ledger_undo(ledger, mark);
    }
    return false;
}

static double shed_up_to(Ledger *ledger, int host, const SearchRequest *request, int level)
{
    const Scorer *scorer = search_scorer(ledger, request);
    double excess = excess_of(ledger, host, scorer);

    while (excess > 0 && shed_one(ledger, host, request, excess, level))
        excess = excess_of(ledger, host, scorer);
    return excess;
}

/* Uses the lowest priorities that end the overload, or else all. Returns the excess left. */
static double shed(Ledger *ledger, int host, const SearchRequest *request)
{
    int top = priority_level_of_host(ledger, host);
    Mark mark = ledger_mark(ledger);

    for (int level = 0; level < top; level++) {
        if (shed_up_to(ledger, host, request, level) <= 0)
            return 0;
        ledger_undo(ledger, mark);
    }
    return shed_up_to(ledger, host, request, top);
}

/* Allows evictions, then power-on, then the next waiver; false if the request has no more. */
static bool escalate(Ledger *ledger, const SearchRequest *request, SearchRequest *attempt)
{
    if (attempt->evictions < request->evictions && budget_is_left(ledger))
        attempt->evictions = request->evictions;
    else if (!attempt->power_on && request->power_on && ledger->settings->power.enabled)
        attempt->power_on = true;
    else
        return search_escalate(ledger, request->waivers, &attempt->waivers);
    return true;
}

/* Whether moves in flight or in the plan make a host's load differ from the measured one. */
static bool is_after_moves(const Ledger *ledger, int host, Resource resource)
{
    LEDGER_EACH_VM (ledger, host, vm)
        if (ledger->vms[vm].in_flight)
            return true;
    return ledger->hosts[host].leaving_count > 0 ||
           (ledger->plan && fabs(ledger_load(ledger, host, resource) -
                                 ledger->plan->before[host].of[resource]) > LOAD_EPSILON);
}

static const char *basis_of_load(const Ledger *ledger, int host, Resource resource)
{
    if (is_after_moves(ledger, host, resource))
        return "after earlier moves";
    return reservation_raises_host(ledger, host) ? "with reservations" : "as measured";
}

static char *overload_text(const Ledger *ledger, int host)
{
    Resource resource = ledger_scarcest(ledger, host);
    UnitText load = units_share(ledger_load(ledger, host, resource));
    UnitText high = units_share(ledger->hosts[host].thresholds.of[resource].high);
    const char *relation = g_str_equal(load.text, high.text) ? "just above" : "above";

    return g_strdup_printf("%s is overloaded: %s at %s %s, %s the high threshold of %s",
                           ledger_host_name(ledger, host), resources[resource].label, load.text,
                           basis_of_load(ledger, host, resource),
                           ledger_excess(ledger, host) > 0 ? relation : "heading for", high.text);
}

bool relieve_host(Ledger *ledger, int host, const SearchRequest *request, const char *reason)
{
    double before = excess_of(ledger, host, search_scorer(ledger, request));

    if (before <= 0)
        return false;

    g_autofree char *usual = reason ? NULL : overload_text(ledger, host);
    double worthwhile = ledger->settings->margin * before;
    Mark mark = ledger_mark(ledger);
    SearchRequest attempt = *request, best = {0};
    double least_left = before;
    int64_t stops = ledger->stops;

    ledger->hosts[host].search_stopped = false;
    attempt.waivers &= WAIVE_FAILOVER;
    attempt.evictions = 0;
    attempt.power_on = false;
    do {
        double left = shed(ledger, host, &attempt);

        if (left <= 0)
            return ledger_commit(ledger, "%s", reason ? reason : usual);
        if (left < least_left && left <= least_left - worthwhile) {
            least_left = left;
            best = attempt;
        }
        ledger_undo(ledger, mark);
    } while (escalate(ledger, request, &attempt));

    ledger->hosts[host].search_stopped = ledger->stops > stops;
    if (least_left < before && shed(ledger, host, &best) < before)
        return ledger_commit(ledger, "%s", reason ? reason : usual);
    ledger_undo(ledger, mark);
    return false;
}

void relieve_hosts(Ledger *ledger, const SearchRequest *request)
{
    const Scorer *scorer = search_scorer(ledger, request);
    g_autoptr(GArray) hosts = ranking_new();

    for (int host = 0; host < ledger->host_count; host++) {
        double excess = ledger_is_measured(ledger, host) ? excess_of(ledger, host, scorer) : 0;

        if (excess > 0)
            ranking_add(hosts, host, -excess);
    }
    ranking_sort(hosts);
    for (guint n = 0; n < hosts->len && ledger->moves_left > 0; n++) {
        budget_give_share(ledger, (int)hosts->len);
        relieve_host(ledger, ranking_at(hosts, n), request, NULL);
    }
}

const SearchRequest OVERLOAD_REQUEST = {
    .cause = CAUSE_OVERLOAD,
    .waivers = WAIVE_FAILOVER | WAIVE_POLICY | WAIVE_SOFT_RULES,
    .evictions = 1,
    .power_on = true,
};

/* The VM whose migration would help most, preferring those that are not blocked. */
static int most_helpful_vm(Ledger *ledger, int host, double *removed)
{
    g_autoptr(GArray) vms = ledger_residents(ledger, host);
    double excess = ledger_excess(ledger, host), best = -1;
    int found = NO_VM;

    for (guint n = 0; n < vms->len; n++) {
        g_auto(MoveGroup) group = move_group_make(ledger, g_array_index(vms, int, n),
                                                  CAUSE_OVERLOAD, OVERLOAD_REQUEST.waivers);
        double own = excess_removed_by(ledger, &group);
        bool helps = !group.blocked.code && own >= ledger->settings->margin * excess;
        double score = own + (helps ? excess : 0);

        /* On a tie, the last is the smallest, and so the closest to fitting. */
        if (score >= best) {
            best = score;
            found = group.vm;
            *removed = own;
        }
    }
    return found;
}

static char *why_overloaded(Ledger *ledger, int host)
{
    char *own =
        ledger->policy->why_overloaded ? ledger->policy->why_overloaded(ledger, host) : NULL;

    if (own)
        return own;

    double removed = 0;
    int vm = most_helpful_vm(ledger, host, &removed);

    if (vm == NO_VM || removed == 0)
        return g_strdup("the load belongs to no VM");

    g_auto(MoveGroup) group = move_group_make(ledger, vm, CAUSE_OVERLOAD, OVERLOAD_REQUEST.waivers);
    if (!group.blocked.code && removed < ledger->settings->margin * ledger_excess(ledger, host) &&
        search_target(ledger, &group, &OVERLOAD_REQUEST) != NO_HOST)
        return g_strdup_printf("the VMs that can move would remove less than the margin of %s of "
                               "the excess",
                               units_share(ledger->settings->margin).text);
    return search_blockers(ledger, vm, &OVERLOAD_REQUEST);
}

void relieve_report(Ledger *ledger)
{
    for (int host = 0; host < ledger->host_count; host++) {
        if (!ledger_is_measured(ledger, host) || ledger_excess(ledger, host) == 0)
            continue;

        g_autofree char *what = overload_text(ledger, host);
        g_autofree char *why =
            budget_qualify(why_overloaded(ledger, host), ledger->hosts[host].search_stopped);
        ledger_report(ledger, (Unresolved){.kind = CAUSE_OVERLOAD, .host = host, .vm = NO_VM},
                      ledger_host_name(ledger, host), "%s, but %s", what, why);
    }
}
