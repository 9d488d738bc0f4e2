/* Making room for a VM by moving others out of its way. */
#include "planner/ledger/ledger_private.h"
#include "planner/search/search_private.h"

#define EXACT_EVICTIONS 3
#define WORK_PER_ATTEMPT 20000
#define SCANS_PER_ATTEMPT 16

/* Adding up this many VMs is about as much work as one check of a host. */
#define VMS_SUMMED_PER_CHECK 4

typedef struct {
    Ledger *ledger;
    const SearchRequest *request; /* for the VM that needs the room */
    SearchRequest others;         /* for those in its way */
    int vm;
    Mark start;
    int64_t deadline;
} Room;

static Room room_begin(Ledger *ledger, int vm, const SearchRequest *request)
{
    Room room = {.ledger = ledger,
                 .request = request,
                 .others = *request,
                 .vm = vm,
                 .start = ledger_mark(ledger)};

    room.others.wanted = NULL;
    room.others.only_host = NULL;
    return room;
}

static int64_t attempt_work(const Ledger *ledger)
{
    return WORK_PER_ATTEMPT + (int64_t)SCANS_PER_ATTEMPT * ledger->up_count;
}

static bool has_time(const Room *room)
{
    return budget_is_before(room->ledger, room->deadline);
}

/* Moves only shift room about, so there must be enough in all to begin with. */
static bool is_room_in_all(Ledger *ledger, const MoveGroup *group)
{
    double headroom[RESOURCE_COUNT] = {0}, unused_bytes = 0;
    int64_t room_bytes = 0;

    for (int host = 0; host < ledger->host_count; host++) {
        const LedgerHost *h = &ledger->hosts[host];

        if (h->state != HOST_UP)
            continue;
        room_bytes += MAX(ledger_room_bytes(ledger, host), 0);
        unused_bytes += MAX(h->capacity[RESOURCE_MEMORY] - h->used[RESOURCE_MEMORY], 0);
        for (Resource r = 0; r < RESOURCE_NETWORK; r++)
            headroom[r] +=
                MAX((h->thresholds.of[r].high + LOAD_EPSILON) * h->capacity[r] - h->used[r], 0);
    }
    ledger->work += ledger->up_count;
    return room_bytes >= group->ordinary_bytes && unused_bytes >= group->demand[RESOURCE_MEMORY] &&
           ((group->waivers & WAIVE_THRESHOLDS) ||
            (headroom[RESOURCE_CPU] >= group->demand[RESOURCE_CPU] &&
             headroom[RESOURCE_MEMORY] >= group->demand[RESOURCE_MEMORY]));
}

static bool is_curable(const Ledger *ledger, const MoveGroup *group, const Refusal *refusal)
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

/* Of Ranked: the hosts that evictions might open to the VM, the cheapest first. */
static GArray *rank_targets(Room *room)
{
    Ledger *ledger = room->ledger;
    const SearchRequest *request = room->request;
    g_auto(MoveGroup) group = move_group_make(ledger, room->vm, request->cause, request->waivers);
    GArray *targets = ranking_new();

    if (group.blocked.code || !is_room_in_all(ledger, &group))
        return targets;
    for (int host = 0; host < ledger->host_count; host++) {
        Fit fit;

        if (ledger->hosts[host].state != HOST_UP ||
            (request->only_host && host != *request->only_host) ||
            ledger_fits(ledger, &group, host, &fit) || !is_curable(ledger, &group, &fit.refusal))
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

/* Of int, the largest first: the VMs that a refusal comes down to. */
static GArray *list_culprits(const Ledger *ledger, const Refusal *refusal)
{
    if (refusal->code == REFUSAL_THREAD_TAKEN) {
        GArray *rivals = g_array_new(false, false, sizeof(int));

        if (ledger->vms[refusal->other].host == refusal->host)
            g_array_append_val(rivals, refusal->other);
        return rivals;
    }
    if (refusal->code != REFUSAL_RULE)
        return ledger_residents(ledger, refusal->host);

    const RuleSet *rules = ledger->rules;
    const GArray *members = rules->all[refusal->rule].members;
    int domain = rules_domain(rules, refusal->rule, refusal->host);
    GArray *culprits = g_array_new(false, false, sizeof(int));

    for (guint m = 0; m < members->len; m++) {
        int vm = g_array_index(members, int, m);
        bool there = rules_domain(rules, refusal->rule, rules->where[vm]) == domain;

        if (rules->where[vm] != NO_HOST && there != is_together(ledger, refusal))
            g_array_append_val(culprits, vm);
    }
    ledger_sort_by_size(ledger, culprits);
    return culprits;
}

/* Whether a refusal is for want of some amount, which `need` and `have` then give. */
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

/* Whether the cargo's leaving would go some way to cure a refusal, or with `wholly` all the way. */
static bool cures(const Ledger *ledger, const MoveGroup *group, const Refusal *refusal, bool wholly)
{
    double freed = 0;

    if (!is_shortage(refusal))
        return true;
    for (int n = 0; n < group->count; n++)
        freed += freed_by(ledger, move_group_vm(group, n), refusal);
    return freed > 0 && (!wholly || covers(freed, refusal));
}

/* False if no `spare` of the host's VMs that may move could make up a shortage. */
static bool might_be_cured(const Room *room, const Refusal *refusal, int spare)
{
    Ledger *ledger = room->ledger;
    double total = 0, most = 0;

    if (!is_shortage(refusal))
        return true;
    LEDGER_EACH_VM (ledger, refusal->host, vm) {
        double freed = freed_by(ledger, vm, refusal);

        if (freed > 0 && ledger_may_leave(ledger, vm, room->request->cause)) {
            total += freed;
            most = MAX(most, freed);
        }
    }
    return covers(MIN(total, most * spare), refusal);
}

/* Not the VM itself, nor one that it is going there to join, nor one that has moved for it. */
static bool may_evict(const Room *room, const MoveGroup *group, const Refusal *refusal)
{
    const Ledger *ledger = room->ledger;
    const RuleSet *rules = ledger->rules;

    for (int n = room->start; n < ledger_mark(ledger); n++)
        if (ledger_step(ledger, n)->action.vm == group->vm)
            return false;
    for (int n = 0; n < rules_count_of(rules, room->vm) && !is_together(ledger, refusal); n++) {
        int r = rules_nth_of(rules, room->vm, n);
        const Rule *rule = rules->all[r].rule;

        if (rule->type == RULE_TOGETHER && !(rules_waiver(rule) & group->waivers) &&
            move_group_members(ledger, group, r) > 0)
            return false;
    }
    for (int n = 0; n < group->count; n++)
        if (move_group_vm(group, n) == room->vm)
            return false;
    return !group->blocked.code;
}

static bool land(Room *room, int vm, int to, int spare);

/* Sends a culprit to one host, by further evictions if need be, then goes on with `vm`. */
static bool evict_then_land(Room *room, const MoveGroup *culprit, int away, int vm, int to,
                            int spare)
{
    Ledger *ledger = room->ledger;
    Mark mark = ledger_mark(ledger);

    if (away == NO_HOST || ledger->hosts[away].state != HOST_UP ||
        !land(room, culprit->vm, away, spare - culprit->count))
        return false;
    if (land(room, vm, to, spare - (ledger_mark(ledger) - mark)))
        return true;
    ledger_undo(ledger, mark);
    return false;
}

static bool try_culprit(Room *room, int culprit, const Refusal *refusal, int vm, int spare)
{
    Ledger *ledger = room->ledger;
    g_auto(MoveGroup) group =
        move_group_make(ledger, culprit, room->others.cause, room->others.waivers);
    int to = refusal->host;

    if (culprit == vm || group.count > spare || !may_evict(room, &group, refusal) ||
        !cures(ledger, &group, refusal, group.count == spare))
        return false;
    if (is_together(ledger, refusal))
        return evict_then_land(room, &group, to, vm, to, spare);

    int best = search_target(ledger, &group, &room->others);
    if (evict_then_land(room, &group, best, vm, to, spare))
        return true;
    for (int host = 0; spare > group.count && host < ledger->host_count && has_time(room); host++)
        if (host != best && evict_then_land(room, &group, host, vm, to, spare))
            return true;
    return false;
}

/* Moves a VM to a host, after at most `spare` other moves. */
static bool land(Room *room, int vm, int to, int spare)
{
    Ledger *ledger = room->ledger;
    const SearchRequest *request = room->request;
    g_auto(MoveGroup) group = move_group_make(ledger, vm, request->cause, request->waivers);
    Fit fit;

    if (ledger_fits(ledger, &group, to, &fit))
        return vm == room->vm ? search_take(ledger, vm, to, request)
                              : ledger_move(ledger, vm, to, group.cause, group.waivers, NULL);
    if (spare <= 0 || group.blocked.code || !is_curable(ledger, &group, &fit.refusal))
        return false;
    if (!might_be_cured(room, &fit.refusal, spare)) {
        ledger->work += ledger->hosts[to].vm_count / VMS_SUMMED_PER_CHECK;
        return false;
    }

    g_autoptr(GArray) culprits = list_culprits(ledger, &fit.refusal);
    ledger->work += culprits->len;
    for (guint n = 0; n < culprits->len && has_time(room); n++) {
        /* The last eviction must be enough by itself, so the smallest that is, is the cheapest. */
        guint next = spare == 1 ? culprits->len - 1 - n : n;

        if (try_culprit(room, g_array_index(culprits, int, next), &fit.refusal, vm, spare))
            return true;
    }
    return false;
}

/* Moves the largest VM that is in the way and has somewhere to go. */
static bool evict_one(Room *room, const Refusal *refusal)
{
    Ledger *ledger = room->ledger;
    const SearchRequest *others = &room->others;
    g_autoptr(GArray) culprits = list_culprits(ledger, refusal);

    for (guint n = 0; n < culprits->len && has_time(room); n++) {
        g_auto(MoveGroup) culprit = move_group_make(ledger, g_array_index(culprits, int, n),
                                                    others->cause, others->waivers);

        if (!may_evict(room, &culprit, refusal) || !cures(ledger, &culprit, refusal, false))
            continue;

        int away =
            is_together(ledger, refusal) ? refusal->host : search_target(ledger, &culprit, others);
        if (away != NO_HOST &&
            ledger_move(ledger, culprit.vm, away, others->cause, others->waivers, NULL))
            return true;
    }
    return false;
}

/* No VM is evicted twice, so this ends, and each eviction has its own deadline. */
static bool land_greedily(Room *room, int to)
{
    Ledger *ledger = room->ledger;
    const SearchRequest *request = room->request;
    int64_t step_work =
        attempt_work(ledger) + (int64_t)ledger->hosts[to].vm_count * ledger->up_count;

    for (;;) {
        g_auto(MoveGroup) group =
            move_group_make(ledger, room->vm, request->cause, request->waivers);
        Fit fit;

        room->deadline = ledger->work + step_work;
        if (land(room, room->vm, to, 1))
            return true;
        room->deadline = ledger->work + step_work;
        if (ledger_fits(ledger, &group, to, &fit) || group.blocked.code ||
            !is_curable(ledger, &group, &fit.refusal) ||
            !might_be_cured(room, &fit.refusal, EVICT_FREELY) || !evict_one(room, &fit.refusal))
            break;
    }
    ledger_undo(ledger, room->start);
    return false;
}

/* A search that has found nothing is paid for out of `budget`. */
static bool room_end(Room *room, bool placed, int64_t start, int64_t *budget)
{
    Ledger *ledger = room->ledger;

    if (!placed) {
        *budget -= ledger->work - start;
        return false;
    }
    for (int n = room->start; ledger_step(ledger, n)->action.vm != room->vm; n++)
        ledger_step(ledger, n)->serves = room->vm;
    return true;
}

bool room_make_exactly(Ledger *ledger, int vm, const SearchRequest *request)
{
    if (request->evictions == 0 || !budget_is_left(ledger))
        return false;

    int64_t start = ledger->work;
    Room room = room_begin(ledger, vm, request);
    g_autoptr(GArray) targets = rank_targets(&room);
    bool placed = false;

    for (int spare = 1; !placed && spare <= MIN(request->evictions, EXACT_EVICTIONS); spare++) {
        room.deadline = budget_deadline(ledger, attempt_work(ledger));
        for (guint n = 0; !placed && n < targets->len && has_time(&room); n++)
            placed = land(&room, vm, ranking_at(targets, n), spare);
    }
    return room_end(&room, placed, start, &ledger->budget.search);
}

bool room_make_greedily(Ledger *ledger, int vm, const SearchRequest *request)
{
    if (request->evictions != EVICT_FREELY ||
        !budget_is_before(ledger, ledger->work + ledger->budget.greedy))
        return false;

    int64_t start = ledger->work;
    Room room = room_begin(ledger, vm, request);
    g_autoptr(GArray) targets = rank_targets(&room);
    bool placed = false;

    /* A drain may spend all that is left on one VM, since it is not done without that one. */
    int64_t wanted =
        request->cause == CAUSE_DRAIN ? INT64_MAX : attempt_work(ledger) + ledger->vm_count;
    int64_t deadline = ledger->work + MIN(wanted, ledger->budget.greedy);

    for (guint n = 0; !placed && n < targets->len && budget_is_before(ledger, deadline); n++)
        placed = land_greedily(&room, ranking_at(targets, n));
    return room_end(&room, placed, start, &ledger->budget.greedy);
}
