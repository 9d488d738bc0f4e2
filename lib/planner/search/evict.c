/* Makes room for a VM by evicting others: migrating them to other hosts. */
#include "planner/ledger/numa.h"
#include "planner/ledger/priority.h"
#include "planner/search/search_private.h"

#define EXACT_EVICTIONS 3
#define WORK_PER_ATTEMPT 20000
#define SCANS_PER_ATTEMPT 16

/* Adding up this many VMs is about as much work as one check of a host. */
#define VMS_SUMMED_PER_CHECK 4

typedef struct {
    Ledger *ledger;
    const SearchRequest *request; /* for the VM that needs the room */
    SearchRequest others;         /* for the evicted VMs */
    int vm;
    int level; /* the highest level of priority that may be evicted */
    Mark start;
    int64_t deadline;
} Eviction;

static Eviction eviction_begin(Ledger *ledger, int vm, const SearchRequest *request)
{
    Eviction eviction = {.ledger = ledger,
                         .request = request,
                         .others = *request,
                         .vm = vm,
                         .start = ledger_mark(ledger)};

    eviction.others.wanted = NULL;
    eviction.others.only_host = NULL;
    return eviction;
}

static int64_t attempt_work(const Ledger *ledger)
{
    return WORK_PER_ATTEMPT + (int64_t)SCANS_PER_ATTEMPT * ledger->up_count;
}

static bool has_budget(const Eviction *eviction)
{
    return budget_is_before(eviction->ledger, eviction->deadline);
}

/* Whether the up hosts together have that much of a resource below their high thresholds. */
static bool has_headroom(const Ledger *ledger, Resource r, double demand)
{
    double headroom = 0;
    const LedgerHost *end = ledger->hosts + ledger->host_count;

    for (const LedgerHost *h = ledger->hosts; h < end && headroom < demand; h++)
        if (h->state == HOST_UP)
            headroom +=
                MAX((h->thresholds.of[r].high + LOAD_EPSILON) * h->capacity[r] - h->used[r], 0);
    return headroom >= demand;
}

/* Evictions only redistribute free capacity, so there must be enough in total. */
static bool has_total_capacity(Ledger *ledger, const MoveGroup *group)
{
    double unused_bytes = 0;
    int64_t room_bytes = 0;

    for (int host = 0; host < ledger->host_count; host++) {
        const LedgerHost *h = &ledger->hosts[host];

        if (h->state != HOST_UP)
            continue;
        room_bytes += MAX(ledger_room_bytes(ledger, host), 0);
        unused_bytes += MAX(h->capacity[RESOURCE_MEMORY] - h->used[RESOURCE_MEMORY], 0);
    }
    ledger->work += ledger->up_count;
    for (Resource r = 0; r < RESOURCE_COUNT && !(group->waivers & WAIVE_THRESHOLDS); r++)
        if (!resources[r].optional && !has_headroom(ledger, r, group->demand[r]))
            return false;
    return room_bytes >= group->ordinary_bytes && unused_bytes >= group->demand[RESOURCE_MEMORY];
}

static bool is_resolvable(const Ledger *ledger, const MoveGroup *group, const Refusal *refusal)
{
    const LedgerHost *h = &ledger->hosts[refusal->host];

    if (group->ordinary_bytes > h->allocatable_bytes)
        return false;
    if (refusal->code == REFUSAL_HUGEPAGES) {
        const LedgerPool *pool = ledger_pool(ledger, refusal->vm, refusal->host);

        return pool && refusal->need <= (double)pool->total_bytes;
    }
    if (refusal->code == REFUSAL_RULE)
        return !ledger->rules->all[refusal->rule].allowed;
    if (refusal->code == REFUSAL_THRESHOLD)
        return ledger_share(ledger, refusal->host, refusal->resource,
                            group->demand[refusal->resource]) <= refusal->have + LOAD_EPSILON;
    return refusal->code >= REFUSAL_MEMORY && refusal->code <= REFUSAL_POLICY;
}

/* Of Ranked: the hosts where evictions might make room for the VM, the cheapest first. */
static GArray *rank_targets(Eviction *eviction)
{
    Ledger *ledger = eviction->ledger;
    const SearchRequest *request = eviction->request;
    g_auto(MoveGroup) group =
        move_group_make(ledger, eviction->vm, request->cause, request->waivers);
    GArray *targets = ranking_new();

    if (group.blocked.code || !has_total_capacity(ledger, &group))
        return targets;
    for (int host = 0; host < ledger->host_count; host++) {
        Fit fit;

        if (ledger->hosts[host].state != HOST_UP ||
            (request->only_host && host != *request->only_host) ||
            ledger_fits(ledger, &group, host, &fit) || !is_resolvable(ledger, &group, &fit.refusal))
            continue;

        double cost = search_cost(ledger, &group, host, request);
        if (cost < INFINITY)
            ranking_add(targets, host, cost);
    }
    ranking_sort(targets);
    return targets;
}

static bool is_together(const Ledger *ledger, const Refusal *refusal)
{
    return refusal->code == REFUSAL_RULE &&
           ledger->rules->all[refusal->rule].rule->type == RULE_TOGETHER;
}

/* Of int, the largest first: the VMs whose eviction might resolve a refusal. */
static GArray *list_blockers(const Ledger *ledger, const Refusal *refusal)
{
    if (refusal->code == REFUSAL_THREAD_TAKEN) {
        GArray *conflicts = g_array_new(false, false, sizeof(int));

        if (ledger->vms[refusal->other].host == refusal->host)
            g_array_append_val(conflicts, refusal->other);
        return conflicts;
    }
    if (refusal->code != REFUSAL_RULE)
        return ledger_residents(ledger, refusal->host);

    const RuleSet *rules = ledger->rules;
    const GArray *members = rules->all[refusal->rule].members;
    int domain = affinity_domain(rules, refusal->rule, refusal->host);
    GArray *blockers = g_array_new(false, false, sizeof(int));

    for (guint m = 0; m < members->len; m++) {
        int vm = g_array_index(members, int, m);
        bool there = affinity_domain(rules, refusal->rule, rules->where[vm]) == domain;

        if (rules->where[vm] != NO_HOST && there != is_together(ledger, refusal))
            g_array_append_val(blockers, vm);
    }
    ledger_sort_by_size(ledger, blockers);
    return blockers;
}

/* Whether a refusal is for lack of some amount, which `need` and `have` then give. */
static bool is_shortage(const Refusal *refusal)
{
    return refusal->code >= REFUSAL_MEMORY && refusal->code <= REFUSAL_THRESHOLD;
}

/* How much of that amount would leave the host with a VM. */
static double freed_by(const Ledger *ledger, int vm, const Refusal *refusal)
{
    const LedgerVm *v = &ledger->vms[vm];
    int host = refusal->host;
    double ordinary_bytes = (double)ledger_ordinary_bytes(ledger, vm, host);
    double used_bytes = v->pooled ? ordinary_bytes : v->demand[RESOURCE_MEMORY];

    switch (refusal->code) {
    case REFUSAL_MEMORY:
        return ordinary_bytes;
    case REFUSAL_PHYSICAL_MEMORY:
        return used_bytes;
    case REFUSAL_VCPUS:
        return v->vcpus;
    case REFUSAL_NODE_MEMORY:
        return (double)numa_held_bytes(ledger, vm, refusal);
    case REFUSAL_HUGEPAGES:
        return ledger_pool(ledger, vm, host) == ledger_pool(ledger, refusal->vm, host)
                   ? (double)v->memory_bytes
                   : 0;
    default:
        return ledger_share(ledger, host, refusal->resource,
                            refusal->resource == RESOURCE_MEMORY ? used_bytes
                                                                 : v->demand[refusal->resource]);
    }
}

static bool covers(double freed, const Refusal *refusal)
{
    return freed + 2 * LOAD_EPSILON >= refusal->need - refusal->have;
}

/* Whether evicting the group would help to resolve a refusal, or with `wholly` resolve it. */
static bool resolves(const Ledger *ledger, const MoveGroup *group, const Refusal *refusal,
                     bool wholly)
{
    double freed = 0;

    if (!is_shortage(refusal))
        return true;
    for (int n = 0; n < group->count; n++)
        freed += freed_by(ledger, move_group_vm(group, n), refusal);
    return freed > 0 && (!wholly || covers(freed, refusal));
}

/* False if evicting `spare` of the host's movable VMs cannot possibly cover a shortage. */
static bool might_be_resolved(const Eviction *eviction, const Refusal *refusal, int spare)
{
    Ledger *ledger = eviction->ledger;
    double total = 0, most = 0;

    if (!is_shortage(refusal))
        return true;
    LEDGER_EACH_VM (ledger, refusal->host, vm) {
        double freed = freed_by(ledger, vm, refusal);

        if (freed > 0 && ledger_may_leave(ledger, vm, eviction->request->cause, NULL)) {
            total += freed;
            most = MAX(most, freed);
        }
    }
    return covers(MIN(total, most * spare), refusal);
}

/* Never evict the VM being placed, a VM that it is joining, or one already evicted for it. */
static bool may_evict(const Eviction *eviction, const MoveGroup *group, const Refusal *refusal)
{
    const Ledger *ledger = eviction->ledger;
    const RuleSet *rules = ledger->rules;

    for (int n = eviction->start; n < ledger_mark(ledger); n++)
        if (ledger_step(ledger, n)->action.vm == group->vm)
            return false;
    for (int n = 0; n < affinity_count_of(rules, eviction->vm) && !is_together(ledger, refusal);
         n++) {
        int r = affinity_nth_of(rules, eviction->vm, n);
        const Rule *rule = rules->all[r].rule;

        if (rule->type == RULE_TOGETHER && !(affinity_waiver(rule) & group->waivers) &&
            move_group_members(ledger, group, r) > 0)
            return false;
    }
    for (int n = 0; n < group->count; n++)
        if (move_group_vm(group, n) == eviction->vm)
            return false;
    return !group->blocked.code && priority_level_of_group(ledger, group) <= eviction->level;
}

static bool move_evicting(Eviction *eviction, int vm, int to, int spare);

/* Moves a blocker to `away`, with further evictions if necessary, then continues with `vm`. */
static bool evict_then_move(Eviction *eviction, const MoveGroup *blocker, int away, int vm, int to,
                            int spare)
{
    Ledger *ledger = eviction->ledger;
    Mark mark = ledger_mark(ledger);

    if (away == NO_HOST || ledger->hosts[away].state != HOST_UP ||
        !move_evicting(eviction, blocker->vm, away, spare - blocker->count))
        return false;
    if (move_evicting(eviction, vm, to, spare - (ledger_mark(ledger) - mark)))
        return true;
    ledger_undo(ledger, mark);
    return false;
}

static bool try_blocker(Eviction *eviction, int blocker, const Refusal *refusal, int vm, int spare)
{
    Ledger *ledger = eviction->ledger;
    g_auto(MoveGroup) group =
        move_group_make(ledger, blocker, eviction->others.cause, eviction->others.waivers);
    int to = refusal->host;

    if (blocker == vm || group.count > spare || !may_evict(eviction, &group, refusal) ||
        !resolves(ledger, &group, refusal, group.count == spare))
        return false;
    if (is_together(ledger, refusal))
        return evict_then_move(eviction, &group, to, vm, to, spare);

    int best = search_target(ledger, &group, &eviction->others);
    if (evict_then_move(eviction, &group, best, vm, to, spare))
        return true;
    for (int host = 0; spare > group.count && host < ledger->host_count && has_budget(eviction);
         host++)
        if (host != best && evict_then_move(eviction, &group, host, vm, to, spare))
            return true;
    return false;
}

/* Moves a VM to a host, after at most `spare` other moves. */
static bool move_evicting(Eviction *eviction, int vm, int to, int spare)
{
    Ledger *ledger = eviction->ledger;
    const SearchRequest *request = eviction->request;
    g_auto(MoveGroup) group = move_group_make(ledger, vm, request->cause, request->waivers);
    Fit fit;

    if (ledger_fits(ledger, &group, to, &fit))
        return vm == eviction->vm ? search_take(ledger, vm, to, request)
                                  : ledger_move(ledger, vm, to, group.cause, group.waivers, NULL);
    if (spare <= 0 || group.blocked.code || !is_resolvable(ledger, &group, &fit.refusal))
        return false;
    if (!might_be_resolved(eviction, &fit.refusal, spare)) {
        ledger->work += ledger->hosts[to].vm_count / VMS_SUMMED_PER_CHECK;
        return false;
    }

    g_autoptr(GArray) blockers = list_blockers(ledger, &fit.refusal);
    ledger->work += blockers->len;
    for (guint n = 0; n < blockers->len && has_budget(eviction); n++) {
        /* The last eviction must be enough by itself, so try the smallest and cheapest first. */
        guint next = spare == 1 ? blockers->len - 1 - n : n;

        if (try_blocker(eviction, g_array_index(blockers, int, next), &fit.refusal, vm, spare))
            return true;
    }
    return false;
}

/* Evicts the largest blocker that fits on another host. */
static bool evict_one(Eviction *eviction, const Refusal *refusal)
{
    Ledger *ledger = eviction->ledger;
    const SearchRequest *others = &eviction->others;
    g_autoptr(GArray) blockers = list_blockers(ledger, refusal);

    for (guint n = 0; n < blockers->len && has_budget(eviction); n++) {
        g_auto(MoveGroup) blocker = move_group_make(ledger, g_array_index(blockers, int, n),
                                                    others->cause, others->waivers);

        if (!may_evict(eviction, &blocker, refusal) || !resolves(ledger, &blocker, refusal, false))
            continue;

        int away =
            is_together(ledger, refusal) ? refusal->host : search_target(ledger, &blocker, others);
        if (away != NO_HOST &&
            ledger_move(ledger, blocker.vm, away, others->cause, others->waivers, NULL))
            return true;
    }
    return false;
}

/* This terminates because no VM is evicted twice. Each eviction has its own deadline. */
static bool move_evicting_greedily(Eviction *eviction, int to)
{
    Ledger *ledger = eviction->ledger;
    const SearchRequest *request = eviction->request;
    int64_t step_work =
        attempt_work(ledger) + (int64_t)ledger->hosts[to].vm_count * ledger->up_count;

    for (;;) {
        g_auto(MoveGroup) group =
            move_group_make(ledger, eviction->vm, request->cause, request->waivers);
        Fit fit;

        eviction->deadline = ledger->work + step_work;
        if (move_evicting(eviction, eviction->vm, to, 1))
            return true;
        eviction->deadline = ledger->work + step_work;
        if (ledger_fits(ledger, &group, to, &fit) || group.blocked.code ||
            !is_resolvable(ledger, &group, &fit.refusal) ||
            !might_be_resolved(eviction, &fit.refusal, EVICT_FREELY) ||
            !evict_one(eviction, &fit.refusal))
            break;
    }
    ledger_undo(ledger, eviction->start);
    return false;
}

/* Charges a failed search to `budget`, or marks the evictions of a successful one. */
static bool eviction_end(Eviction *eviction, bool placed, int64_t start, int64_t *budget)
{
    Ledger *ledger = eviction->ledger;

    if (!placed) {
        *budget -= ledger->work - start;
        return false;
    }
    for (int n = eviction->start; ledger_step(ledger, n)->action.vm != eviction->vm; n++)
        ledger_step(ledger, n)->serves = eviction->vm;
    return true;
}

static bool try_fewest(Eviction *eviction, const GArray *targets)
{
    Ledger *ledger = eviction->ledger;

    for (int spare = 1; spare <= MIN(eviction->request->evictions, EXACT_EVICTIONS); spare++) {
        eviction->deadline = budget_deadline(ledger, attempt_work(ledger));
        for (guint n = 0; n < targets->len && has_budget(eviction); n++)
            if (move_evicting(eviction, eviction->vm, ranking_at(targets, n), spare))
                return true;
    }
    return false;
}

/* A drain may spend the whole budget on one VM, since it cannot finish without that VM. */
static bool try_greedily(Eviction *eviction, const GArray *targets)
{
    Ledger *ledger = eviction->ledger;
    int64_t wanted = eviction->request->cause == CAUSE_DRAIN
                         ? INT64_MAX
                         : attempt_work(ledger) + ledger->vm_count;
    int64_t deadline = ledger->work + MIN(wanted, ledger->budget.greedy);

    for (guint n = 0; n < targets->len && budget_is_before(ledger, deadline); n++)
        if (move_evicting_greedily(eviction, ranking_at(targets, n)))
            return true;
    return false;
}

static bool evict(Ledger *ledger, int vm, const SearchRequest *request,
                  bool (*attempt)(Eviction *eviction, const GArray *targets), int64_t *budget)
{
    int64_t start = ledger->work;
    Eviction eviction = eviction_begin(ledger, vm, request);
    g_autoptr(GArray) targets = rank_targets(&eviction);
    bool placed = false;

    for (; !placed && eviction.level < ledger->priorities.count; eviction.level++)
        placed = attempt(&eviction, targets);
    return eviction_end(&eviction, placed, start, budget);
}

bool evict_fewest(Ledger *ledger, int vm, const SearchRequest *request)
{
    return request->evictions > 0 && budget_is_left(ledger) &&
           evict(ledger, vm, request, try_fewest, &ledger->budget.search);
}

bool evict_greedily(Ledger *ledger, int vm, const SearchRequest *request)
{
    return request->evictions == EVICT_FREELY &&
           budget_is_before(ledger, ledger->work + ledger->budget.greedy) &&
           evict(ledger, vm, request, try_greedily, &ledger->budget.greedy);
}
