/* Chooses the best target host for one VM. */
#include "planner/search/search_private.h"

/* With more up hosts than the first limit, only a sample is compared, if it has a good target. */
#define MOST_COMPARED_IN_FULL 1024
#define HOSTS_SAMPLED 256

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

bool search_is_wanted(const Ledger *ledger, const MoveGroup *group, int host,
                      const SearchRequest *request)
{
    return (!request->only_host || host == *request->only_host) &&
           (!request->wanted || request->wanted(ledger, group, host, request->wanted_data));
}

double search_cost(const Ledger *ledger, const MoveGroup *group, int host,
                   const SearchRequest *request)
{
    const Scorer *scorer = search_scorer(ledger, request);

    if (!search_is_wanted(ledger, group, host, request))
        return INFINITY;
    if (!scorer->cost)
        return peak_load(ledger, group, host);

    double cost = scorer->cost(ledger, group, host, scorer->data);
    bool must = request->cause == CAUSE_DRAIN || request->cause == CAUSE_RULE ||
                request->cause == CAUSE_RECOVERY;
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
    bool older_qemu;
    bool awaits_maintenance;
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
    if (a->older_qemu != b->older_qemu)
        return b->older_qemu;
    if (a->awaits_maintenance != b->awaits_maintenance)
        return b->awaits_maintenance;
    return a->cost < b->cost;
}

/* Migration to an older QEMU is the least tested direction. Patch releases do not count. */
static int qemu_release(const Ledger *ledger, int host)
{
    const HostFacts *facts = host == NO_HOST ? NULL : ledger->snapshot->hosts[host].spec->facts;

    return facts ? facts->qemu_version / 1000 : 0;
}

/* Whether some move could reduce a violation of the group's rules. */
static bool could_repair(const Ledger *ledger, const MoveGroup *group)
{
    const RuleSet *rules = ledger->rules;

    for (int n = 0; n < group->count; n++)
        for (int i = 0; i < affinity_count_of(rules, move_group_vm(group, n)); i++)
            if (rules->all[affinity_nth_of(rules, move_group_vm(group, n), i)].violation > 0)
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

int search_target_except(Ledger *ledger, const MoveGroup *group, const SearchRequest *request,
                         const int *skipped, int skipped_count)
{
    int count = ledger->host_count, breadth = search_breadth(ledger);
    int host = ledger->up_count > breadth ? MAX(ledger->last_target, 0) : count - 1;
    bool repairs = could_repair(ledger, group);
    Choice best = {.host = NO_HOST};
    int source_release = qemu_release(ledger, group->from);
    int compared = 0;

    if (request->only_host)
        host = *request->only_host - 1;
    for (int n = 0; n < (request->only_host ? 1 : count) && !group->blocked.code; n++) {
        host = host + 1 < count ? host + 1 : 0;
        if (ledger->hosts[host].state != HOST_UP || host == group->from)
            continue;

        bool clean = best.host != NO_HOST && !best.waived && best.violation_delta <= 0 &&
                     !best.older_qemu && !best.awaits_maintenance;
        if (++compared > breadth && clean && (!repairs || best.violation_delta < 0))
            break;
        if (group->ordinary_bytes > ledger_room_bytes(ledger, host) && group->ordinary_bytes > 0)
            continue;

        Choice choice = {.host = host, .cost = search_cost(ledger, group, host, request)};
        Fit fit;
        choice.awaits_maintenance = ledger->snapshot->hosts[host].awaits_maintenance;
        if (choice.cost == INFINITY || (clean && !repairs && choice.cost >= best.cost) ||
            is_among(host, skipped, skipped_count) || !ledger_fits(ledger, group, host, &fit))
            continue;
        int release = qemu_release(ledger, host);
        choice.older_qemu = release > 0 && release < source_release;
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
    return search_target_except(ledger, group, request, NULL, 0);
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
            (group && (!search_is_wanted(ledger, group, host, request) ||
                       !ledger_would_fit(ledger, group, host, &fit))))
            continue;
        choice.waived = fit.waived;
        if (is_better(&choice, &best))
            best = choice;
    }
    return best.host;
}

GArray *search_rank_off_hosts(const Ledger *ledger, Cause cause)
{
    GArray *hosts = ranking_new();

    for (int host = 0; host < ledger->host_count; host++)
        if (ledger_may_power_on(ledger, host, cause, NULL))
            ranking_add(hosts, host, -(double)ledger->hosts[host].allocatable_bytes);
    ranking_sort(hosts);
    return hosts;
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
