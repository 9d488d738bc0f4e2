/* Choosing a host for one VM. */
#include "planner/ledger/failover.h"
#include "planner/ledger/ledger_private.h"
#include "planner/ledger/policy.h"
#include "planner/search/search_private.h"

/* With more hosts up than the first, the choice is among the second, if one of them will do. */
#define MOST_COMPARED_IN_FULL 1024
#define HOSTS_SAMPLED 256

/* How many targets are tried for one that keeps failover room, and hosts woken on speculation. */
#define TARGETS_TRIED 8
#define SLEEPERS_TRIED 4

GArray *ranking_new(void)
{
    return g_array_new(false, false, sizeof(Ranked));
}

void ranking_add(GArray *ranking, int index, double key)
{
    Ranked entry = {.key = key, .index = index};

    g_array_append_val(ranking, entry);
}

static int compare_ranked(const void *left, const void *right)
{
    const Ranked *a = left, *b = right;

    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return a->index - b->index;
}

void ranking_sort(GArray *ranking)
{
    g_array_sort(ranking, compare_ranked);
}

const Scorer *search_scorer(const Ledger *ledger, const SearchRequest *request)
{
    return request->scorer ? request->scorer : &ledger->policy->scorer;
}

static double peak_load(const Ledger *ledger, const MoveGroup *group, int host)
{
    const LedgerHost *h = &ledger->hosts[host];
    double peak = 0;

    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        double load = ledger_share(ledger, host, r, h->used[r] + group->demand[r]);
        peak = MAX(peak, load);
    }
    return peak;
}

double search_tightness(const Ledger *ledger, const MoveGroup *group, int host,
                        void *data G_GNUC_UNUSED)
{
    const LedgerPool *pool = group->wants_hugepages ? ledger_pool(ledger, group->vm, host) : NULL;

    if (pool)
        return (double)(pool->free_bytes - ledger->vms[group->vm].memory_bytes);
    return (double)(ledger_room_bytes(ledger, host) - group->ordinary_bytes);
}

static bool is_wanted(const Ledger *ledger, const MoveGroup *group, int host,
                      const SearchRequest *request)
{
    return (!request->only_host || host == *request->only_host) &&
           (!request->wanted || request->wanted(ledger, group, host, request->wanted_data));
}

double search_cost(const Ledger *ledger, const MoveGroup *group, int host,
                   const SearchRequest *request)
{
    const Scorer *scorer = search_scorer(ledger, request);

    if (!is_wanted(ledger, group, host, request))
        return INFINITY;
    if (!scorer->cost)
        return peak_load(ledger, group, host);

    double cost = scorer->cost(ledger, group, host, scorer->data);
    bool must = request->cause == CAUSE_DRAIN || request->cause == CAUSE_RULE;
    return must ? MIN(cost, G_MAXDOUBLE) : cost;
}

bool search_escalate(const Ledger *ledger, unsigned limit, unsigned *waivers)
{
    if (!ledger->policy->admits)
        limit &= ~(unsigned)WAIVE_POLICY;
    limit &= ledger->rules->waivers | ~(unsigned)(WAIVE_SOFT_RULES | WAIVE_YIELDING_RULES);
    for (unsigned next = WAIVE_POLICY; next <= WAIVE_THRESHOLDS; next <<= 1) {
        if (limit & next & ~*waivers) {
            *waivers |= next;
            return true;
        }
    }
    return false;
}

int search_breadth(const Ledger *ledger)
{
    return ledger->up_count > MOST_COMPARED_IN_FULL ? HOSTS_SAMPLED : ledger->up_count;
}

typedef struct {
    int host;
    unsigned waived;
    int64_t violation_delta;
    double cost;
} Choice;

static bool is_better(const Choice *a, const Choice *b)
{
    if (b->host == NO_HOST)
        return true;
    if (a->waived != b->waived)
        return a->waived < b->waived;
    if (a->violation_delta != b->violation_delta)
        return a->violation_delta < b->violation_delta;
    return a->cost < b->cost;
}

/* Whether some move could lessen a breach of the cargo's rules. */
static bool could_mend(const Ledger *ledger, const MoveGroup *group)
{
    const RuleSet *rules = ledger->rules;

    for (int n = 0; n < group->count; n++)
        for (int i = 0; i < rules_count_of(rules, move_group_vm(group, n)); i++)
            if (rules->all[rules_nth_of(rules, move_group_vm(group, n), i)].violation > 0)
                return true;
    return false;
}

static bool is_among(int host, const int *hosts, int count)
{
    for (int n = 0; n < count; n++)
        if (hosts[n] == host)
            return true;
    return false;
}

static int best_target(Ledger *ledger, const MoveGroup *group, const SearchRequest *request,
                       const int *passed_over, int passed_count)
{
    int count = ledger->host_count, breadth = search_breadth(ledger);
    int host = ledger->up_count > breadth ? MAX(ledger->last_target, 0) : count - 1;
    bool mends = could_mend(ledger, group);
    Choice best = {.host = NO_HOST};
    int compared = 0;

    if (request->only_host)
        host = *request->only_host - 1;
    for (int n = 0; n < (request->only_host ? 1 : count) && !group->blocked.code; n++) {
        host = host + 1 < count ? host + 1 : 0;
        if (ledger->hosts[host].state != HOST_UP || host == group->from)
            continue;

        bool flawless = best.host != NO_HOST && !best.waived && best.violation_delta <= 0;
        if (++compared > breadth && flawless && (!mends || best.violation_delta < 0))
            break;
        if (group->ordinary_bytes > ledger_room_bytes(ledger, host) && group->ordinary_bytes > 0)
            continue;

        Choice choice = {.host = host, .cost = search_cost(ledger, group, host, request)};
        Fit fit;
        if (choice.cost == INFINITY || (flawless && !mends && choice.cost >= best.cost) ||
            is_among(host, passed_over, passed_count) || !ledger_fits(ledger, group, host, &fit))
            continue;
        choice.waived = fit.waived;
        choice.violation_delta = fit.violation_delta;
        if (fit.waived & WAIVE_THRESHOLDS)
            choice.cost = peak_load(ledger, group, host);
        if (is_better(&choice, &best))
            best = choice;
    }
    ledger->work += compared;
    return best.host;
}

int search_target(Ledger *ledger, const MoveGroup *group, const SearchRequest *request)
{
    return best_target(ledger, group, request, NULL, 0);
}

static double power_on_cost(const Ledger *ledger, int host, const SearchRequest *request)
{
    const Scorer *scorer = search_scorer(ledger, request);

    if (scorer->power_on_cost)
        return scorer->power_on_cost(ledger, host, scorer->data);
    return host_watts(ledger->snapshot->hosts[host].spec, 1) /
           ledger->hosts[host].capacity[RESOURCE_CPU];
}

int search_host_to_power_on(Ledger *ledger, const MoveGroup *group, const SearchRequest *request)
{
    Choice best = {.host = NO_HOST};

    for (int host = 0; ledger->settings->power.enabled && host < ledger->host_count; host++) {
        if (ledger->hosts[host].state != HOST_OFF)
            continue;

        Choice choice = {.host = host, .cost = power_on_cost(ledger, host, request)};
        Fit fit = {0};
        if ((best.host != NO_HOST && !best.waived && choice.cost >= best.cost) ||
            !ledger_may_power_on(ledger, host, request->cause, NULL) ||
            (group && (!is_wanted(ledger, group, host, request) ||
                       !ledger_would_fit(ledger, group, host, &fit))))
            continue;
        choice.waived = fit.waived;
        if (is_better(&choice, &best))
            best = choice;
    }
    return best.host;
}

bool search_take(Ledger *ledger, int vm, int to, const SearchRequest *request)
{
    Mark mark = ledger_mark(ledger);

    if (!ledger_move(ledger, vm, to, request->cause, request->waivers, NULL))
        return false;
    if ((request->waivers & WAIVE_FAILOVER) || ledger_keeps_failover(ledger))
        return true;
    ledger_undo(ledger, mark);
    return false;
}

static bool lacks_memory_for_failover(const Ledger *ledger)
{
    return ledger->failover && failover_shortfall(ledger->failover)->kind == SHORTFALL_MEMORY;
}

static double tightness_if_allowed(const Ledger *ledger, const MoveGroup *group, int host,
                                   void *request)
{
    return search_cost(ledger, group, host, request) < INFINITY
               ? search_tightness(ledger, group, host, NULL)
               : INFINITY;
}

/* Policies like the roomiest hosts, which failover needs most. It misses the fullest least. */
static bool start_on_fullest(Ledger *ledger, const MoveGroup *group, const SearchRequest *request)
{
    SearchRequest asked = *request, best_fit = *request;
    const Scorer tightest = {.cost = tightness_if_allowed, .data = &asked};

    best_fit.scorer = &tightest;

    int host = search_target(ledger, group, &best_fit);
    return host != NO_HOST && search_take(ledger, group->vm, host, request);
}

static bool place_directly(Ledger *ledger, const MoveGroup *group, const SearchRequest *request)
{
    bool may_lose = group->waivers & WAIVE_FAILOVER;
    bool careful = !may_lose || ledger_keeps_failover(ledger);
    Mark mark = ledger_mark(ledger);
    int tried[TARGETS_TRIED];
    int most = group->from == NO_HOST && ledger->budget.search <= 0 ? 1 : TARGETS_TRIED;
    int count = 0;

    for (; count < most; count++) {
        tried[count] = best_target(ledger, group, request, tried, count);
        if (tried[count] == NO_HOST)
            break;
        if (ledger_move(ledger, group->vm, tried[count], group->cause, group->waivers, NULL) &&
            (!careful || ledger_keeps_failover(ledger)))
            return true;
        ledger_undo(ledger, mark);

        /* A start takes the same memory out of the cluster wherever it goes. */
        if (group->from == NO_HOST && !may_lose && lacks_memory_for_failover(ledger))
            return false;
    }
    if (may_lose || count < most)
        return count > 0 && may_lose && search_take(ledger, group->vm, tried[0], request);
    if (group->from == NO_HOST && start_on_fullest(ledger, group, request))
        return true;
    ledger->stops++;
    return false;
}

static bool place_among_those_up(Ledger *ledger, const MoveGroup *group,
                                 const SearchRequest *request)
{
    return place_directly(ledger, group, request) || room_make_exactly(ledger, group->vm, request);
}

/* A host that was woken a moment ago is waited for, or each plan would wake another. */
static bool is_help_coming(Ledger *ledger, const MoveGroup *group, const SearchRequest *request)
{
    for (int host = 0; host < ledger->host_count; host++) {
        Fit fit;

        if (ledger->hosts[host].state == HOST_UP && ledger->hosts[host].warming &&
            !ledger_fits(ledger, group, host, &fit) && fit.refusal.code == REFUSAL_WARMING &&
            is_wanted(ledger, group, host, request) && ledger_would_fit(ledger, group, host, &fit))
            return true;
    }
    return false;
}

/* For when no sleeping host can take the cargo, but one might take what is in its way. */
static bool wake_to_make_room(Ledger *ledger, const MoveGroup *group, const SearchRequest *request)
{
    g_autoptr(GArray) sleepers = ranking_new();
    Mark mark = ledger_mark(ledger);

    for (int host = 0; host < ledger->host_count; host++)
        if (ledger_may_power_on(ledger, host, request->cause, NULL))
            ranking_add(sleepers, host, -(double)ledger->hosts[host].allocatable_bytes);
    ranking_sort(sleepers);
    for (guint n = 0; n < MIN(sleepers->len, SLEEPERS_TRIED); n++) {
        if (ledger_power_on(ledger, ranking_at(sleepers, n), request->cause, NULL) &&
            (room_make_exactly(ledger, group->vm, request) ||
             room_make_greedily(ledger, group->vm, request)))
            return true;
        ledger_undo(ledger, mark);
    }
    return false;
}

static bool place_by_waking(Ledger *ledger, const MoveGroup *group, const SearchRequest *request)
{
    Mark mark = ledger_mark(ledger);

    if (!request->power_on || !ledger->settings->power.enabled ||
        is_help_coming(ledger, group, request))
        return false;

    /* Failover room may call for as many again as may be lost. */
    for (int woken = 0; woken <= ledger->settings->failover; woken++) {
        int host = search_host_to_power_on(ledger, group, request);

        if (host == NO_HOST || !ledger_power_on(ledger, host, request->cause, NULL))
            break;
        ledger_step(ledger, ledger_mark(ledger) - 1)->serves = group->vm;
        if (place_directly(ledger, group, request))
            return true;
    }
    ledger_undo(ledger, mark);
    if (request->evictions == 0 || !wake_to_make_room(ledger, group, request))
        return false;
    ledger_step(ledger, mark)->serves = group->vm;
    return true;
}

bool search_place(Ledger *ledger, int vm, const SearchRequest *request)
{
    SearchRequest attempt = *request;

    attempt.waivers &= WAIVE_FAILOVER;
    do {
        g_auto(MoveGroup) group = move_group_make(ledger, vm, attempt.cause, attempt.waivers);

        if (!group.blocked.code &&
            (place_among_those_up(ledger, &group, &attempt) ||
             place_by_waking(ledger, &group, &attempt) || room_make_greedily(ledger, vm, &attempt)))
            return true;
    } while (search_escalate(ledger, request->waivers, &attempt.waivers));
    return false;
}
