/* Places one VM: directly, after evictions, or after powering on a host. */
#include "planner/ledger/failover.h"
#include "planner/search/search_private.h"

/* How many targets are tried to keep N+1 capacity, and how many off hosts to take evicted VMs. */
#define TARGETS_TRIED 8
#define OFF_HOSTS_TRIED 4

static double tightness_if_allowed(const Ledger *ledger, const MoveGroup *group, int host,
                                   void *request)
{
    return search_cost(ledger, group, host, request) < INFINITY
               ? search_tightness(ledger, group, host, NULL)
               : INFINITY;
}

/* Policies prefer the emptiest hosts, which N+1 capacity needs most. So try the fullest. */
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
        tried[count] = search_target_except(ledger, group, request, tried, count);
        if (tried[count] == NO_HOST)
            break;
        if (ledger_move(ledger, group->vm, tried[count], group->cause, group->waivers, NULL) &&
            (!careful || ledger_keeps_failover(ledger)))
            return true;
        ledger_undo(ledger, mark);

        /* A start takes the same memory out of the cluster wherever it goes. */
        if (group->from == NO_HOST && !may_lose && ledger->failover &&
            failover_shortfall(ledger->failover)->kind == SHORTFALL_MEMORY)
            return false;
    }
    if (may_lose || count < most)
        return count > 0 && may_lose && search_take(ledger, group->vm, tried[0], request);
    if (group->from == NO_HOST && start_on_fullest(ledger, group, request))
        return true;
    ledger->stops++;
    return false;
}

/* Wait for a host that was just powered on, or else each plan would power on another. */
static bool is_warming_host_enough(Ledger *ledger, const MoveGroup *group,
                                   const SearchRequest *request)
{
    for (int host = 0; host < ledger->host_count; host++) {
        Fit fit;

        if (ledger->hosts[host].state == HOST_UP && ledger->hosts[host].warming &&
            !ledger_fits(ledger, group, host, &fit) && fit.refusal.code == REFUSAL_WARMING &&
            search_is_wanted(ledger, group, host, request) &&
            ledger_would_fit(ledger, group, host, &fit))
            return true;
    }
    return false;
}

/* For when no powered-off host can take the group, but one might take evicted VMs. */
static bool power_on_to_make_room(Ledger *ledger, const MoveGroup *group,
                                  const SearchRequest *request)
{
    g_autoptr(GArray) off_hosts = search_rank_off_hosts(ledger, request->cause);
    Mark mark = ledger_mark(ledger);

    for (guint n = 0; n < MIN(off_hosts->len, OFF_HOSTS_TRIED); n++) {
        if (ledger_power_on(ledger, ranking_at(off_hosts, n), request->cause, NULL) &&
            (evict_fewest(ledger, group->vm, request) ||
             evict_greedily(ledger, group->vm, request)))
            return true;
        ledger_undo(ledger, mark);
    }
    return false;
}

static bool place_by_power_on(Ledger *ledger, const MoveGroup *group, const SearchRequest *request)
{
    Mark mark = ledger_mark(ledger);

    if (!request->power_on || !ledger->settings->power.enabled ||
        is_warming_host_enough(ledger, group, request))
        return false;

    /* Keeping failover capacity may take one more host for each that may be lost. */
    for (int powered_on = 0; powered_on <= ledger->settings->failover; powered_on++) {
        int host = search_host_to_power_on(ledger, group, request);

        if (host == NO_HOST || !ledger_power_on(ledger, host, request->cause, NULL))
            break;
        ledger_step(ledger, ledger_mark(ledger) - 1)->serves = group->vm;
        if (place_directly(ledger, group, request))
            return true;
    }
    ledger_undo(ledger, mark);
    if (request->evictions == 0 || !power_on_to_make_room(ledger, group, request))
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
            (place_directly(ledger, &group, &attempt) || evict_fewest(ledger, vm, &attempt) ||
             place_by_power_on(ledger, &group, &attempt) || evict_greedily(ledger, vm, &attempt)))
            return true;
    } while (search_escalate(ledger, request->waivers, &attempt.waivers));
    return false;
}
