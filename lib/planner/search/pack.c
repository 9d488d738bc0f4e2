/* Moves a set of VMs, all or none: to drain a host, or to consolidate and power it off. */
#include "planner/ledger/failover.h"
#include "planner/search/search_private.h"

#define BACKTRACK_WORK 60000
#define BACKTRACK_MOST_VMS 256

/*
 * In a large, nearly full cluster, each emptied host needs a new proof of N+1 capacity. A plan that
 * has spent this much work on such proofs leaves further hosts to the next plan.
 */
#define EMPTYING_FAILOVER_WORK 8000000

typedef struct {
    Ledger *ledger;
    const SearchRequest *request;
    const GArray *vms;
    int *homes; /* each VM's original host */
    int64_t deadline;
} Packing;

/* The first VM from the nth on that has not already left with its group. */
static guint next_to_go(const Packing *packing, guint n)
{
    while (n < packing->vms->len &&
           packing->ledger->vms[g_array_index(packing->vms, int, n)].host != packing->homes[n])
        n++;
    return n;
}

/* A partial drain is still useful, so each of its VMs gets its own batch. */
static void begin_vm(const Packing *packing)
{
    if (packing->request->cause == CAUSE_DRAIN)
        ledger_end_batch(packing->ledger);
}

static bool pack_greedily(const Packing *packing, const SearchRequest *request)
{
    Mark mark = ledger_mark(packing->ledger);

    for (guint n = next_to_go(packing, 0); n < packing->vms->len; n = next_to_go(packing, n + 1)) {
        begin_vm(packing);
        if (!search_place(packing->ledger, g_array_index(packing->vms, int, n), request)) {
            ledger_undo(packing->ledger, mark);
            return false;
        }
    }
    return true;
}

static bool are_alike(const Ledger *ledger, int a, int b)
{
    const LedgerHost *x = &ledger->hosts[a], *y = &ledger->hosts[b];

    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        if (x->capacity[r] != y->capacity[r] || x->used[r] != y->used[r] ||
            x->thresholds.of[r].high != y->thresholds.of[r].high)
            return false;
    return ledger->rules->count == 0 && ledger->pinned_count == 0 && x->cpus == y->cpus &&
           x->vcpus == y->vcpus && x->vm_count == y->vm_count &&
           !ledger->snapshot->hosts[a].spec->facts && !ledger->snapshot->hosts[b].spec->facts &&
           ledger_room_bytes(ledger, a) == ledger_room_bytes(ledger, b);
}

/* Of Ranked: the hosts that take a VM, those that need no waiver and then the tightest first. */
static GArray *rank_targets(const Packing *packing, int vm)
{
    Ledger *ledger = packing->ledger;
    const SearchRequest *request = packing->request;
    g_auto(MoveGroup) group = move_group_make(ledger, vm, request->cause, request->waivers);
    GArray *targets = ranking_new();

    for (int host = 0; host < ledger->host_count; host++) {
        Fit fit;

        if (ledger->hosts[host].state == HOST_UP && ledger_fits(ledger, &group, host, &fit) &&
            search_cost(ledger, &group, host, request) < INFINITY)
            ranking_add(targets, host,
                        fit.waived - 1 / (2 + search_tightness(ledger, &group, host, NULL)));
    }
    ranking_sort(targets);
    return targets;
}

static bool backtrack_from(const Packing *packing, guint n)
{
    Ledger *ledger = packing->ledger;
    const SearchRequest *request = packing->request;

    n = next_to_go(packing, n);
    if (n == packing->vms->len)
        return true;

    int vm = g_array_index(packing->vms, int, n);
    g_autoptr(GArray) targets = rank_targets(packing, vm);
    Mark mark = ledger_mark(ledger);

    for (guint i = 0; i < targets->len && budget_is_before(ledger, packing->deadline); i++) {
        int host = ranking_at(targets, i);

        if (i > 0 && are_alike(ledger, ranking_at(targets, i - 1), host))
            continue;
        begin_vm(packing);
        if (ledger_move(ledger, vm, host, request->cause, request->waivers, NULL) &&
            backtrack_from(packing, n + 1))
            return true;
        ledger_undo(ledger, mark);
    }
    if (!budget_is_before(ledger, packing->deadline))
        return false;
    begin_vm(packing);
    if ((targets->len == 0 ? search_place(ledger, vm, request)
                           : evict_fewest(ledger, vm, request)) &&
        backtrack_from(packing, n + 1))
        return true;
    ledger_undo(ledger, mark);
    return false;
}

bool search_has_total_memory(const Ledger *ledger, const GArray *vms, const SearchRequest *request)
{
    int home = ledger->vms[g_array_index(vms, int, 0)].host;
    int64_t room_bytes = 0;

    for (int host = 0; host < ledger->host_count; host++)
        if (host != home &&
            (ledger->hosts[host].state == HOST_UP ||
             (request->power_on && ledger_may_power_on(ledger, host, request->cause, NULL))))
            room_bytes += MAX(ledger_room_bytes(ledger, host), 0);
    for (guint n = 0; n < vms->len; n++) {
        const LedgerVm *v = &ledger->vms[g_array_index(vms, int, n)];

        room_bytes -= v->pooled ? 0 : v->memory_bytes;
    }
    return room_bytes >= 0;
}

static bool pack_thoroughly(Packing *packing)
{
    Ledger *ledger = packing->ledger;
    const Scorer tightest = {.cost = search_tightness};
    SearchRequest best_fit = *packing->request;
    int64_t start = ledger->work, budget = ledger->budget.search;

    if (packing->vms->len < 2 ||
        (packing->request->cause != CAUSE_DRAIN && !budget_is_left(ledger)) ||
        !search_has_total_memory(ledger, packing->vms, packing->request))
        return false;
    best_fit.scorer = &tightest;
    if (packing->request->cause == CAUSE_DRAIN && pack_greedily(packing, &best_fit))
        return true;
    packing->deadline =
        budget_deadline(ledger, packing->vms->len <= BACKTRACK_MOST_VMS ? BACKTRACK_WORK : 0);

    bool packed = budget_is_before(ledger, packing->deadline) && backtrack_from(packing, 0);
    ledger->budget.search = budget;
    budget_charge(ledger, start);
    return packed;
}

bool search_pack(Ledger *ledger, GArray *vms, const SearchRequest *request, bool backtrack)
{
    g_autofree int *homes = g_new(int, vms->len);
    Packing packing = {.ledger = ledger, .request = request, .vms = vms, .homes = homes};

    ledger_sort_by_size(ledger, vms);
    for (guint n = 0; n < vms->len; n++)
        homes[n] = ledger->vms[g_array_index(vms, int, n)].host;
    return pack_greedily(&packing, request) || (backtrack && pack_thoroughly(&packing));
}

static bool can_all_leave(Ledger *ledger, int host, Cause cause, Refusal *refusal)
{
    LEDGER_EACH_VM (ledger, host, vm) {
        g_auto(MoveGroup) group = move_group_make(ledger, vm, cause, 0);

        if (group.blocked.code)
            return refuse(refusal, group.blocked);
    }
    if (ledger->hosts[host].vm_count > ledger->moves_left && !ledger->by_operator)
        return refuse(
            refusal,
            (Refusal){.code = REFUSAL_MAX_MOVES, .vm = ledger->hosts[host].first_vm, .host = host});
    return true;
}

/* Packs as if the host were already off, since other targets may then keep N+1 capacity. */
static bool pack_for_failover(Ledger *ledger, int host, GArray *vms, const SearchRequest *request)
{
    failover_retire(ledger->failover, host);

    bool packed =
        vms->len > 0 && ledger_has_failover(ledger) && search_pack(ledger, vms, request, false);
    failover_retire(ledger->failover, NO_HOST);
    return packed;
}

bool search_empty_host(Ledger *ledger, int host, const SearchRequest *request, bool backtrack,
                       Refusal *refusal)
{
    const LedgerHost *h = &ledger->hosts[host];
    Mark mark = ledger_mark(ledger);

    if (!ledger_may_power_off(ledger, host, request->cause, refusal) ||
        !can_all_leave(ledger, host, request->cause, refusal))
        return false;
    if (ledger->failover && !ledger->by_operator &&
        failover_work(ledger->failover) > EMPTYING_FAILOVER_WORK)
        return refuse(refusal, (Refusal){.code = REFUSAL_FAILOVER, .vm = NO_VM, .host = host});

    g_autoptr(GArray) vms = ledger_residents(ledger, host);
    if (h->leaving_count > 0 || !search_pack(ledger, vms, request, backtrack))
        return refuse(refusal, (Refusal){.code = REFUSAL_NOT_EMPTY,
                                         .vm = vms->len ? g_array_index(vms, int, 0) : NO_VM,
                                         .host = host,
                                         .need = h->vm_count + h->leaving_count});
    if (ledger_power_off(ledger, host, request->cause, refusal))
        return true;
    ledger_undo(ledger, mark);
    if (ledger->failover && pack_for_failover(ledger, host, vms, request) &&
        ledger_power_off(ledger, host, request->cause, refusal))
        return true;
    ledger_undo(ledger, mark);
    return false;
}
