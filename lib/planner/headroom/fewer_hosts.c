/* How many hosts could be lost, and which could be retired. */
#include "planner/headroom/headroom.h"
#include "planner/headroom/trial.h"
#include "planner/ledger/failover.h"
#include "planner/search/search_private.h"

/* With up to this many hosts, a packing that fails is tried again with backtracking. */
#define BACKTRACK_MOST_HOSTS 64

/* A check of a move costs this much, in the units of TrialResult.work. */
#define MOVE_WORK 12
#define SORT_MOVES INT64_C(20) /* sorting, moving and undoing one VM, in such checks */

static const SearchRequest RETIRE_REQUEST = {.cause = CAUSE_DRAIN, .waivers = WAIVE_SOFT_RULES};

int headroom_losses(const Snapshot *snapshot, bool *exact)
{
    g_autoptr(Ledger) ledger = ledger_new(snapshot, NULL, NULL);
    int survived = 0, fatal = ledger->up_count;

    *exact = true;
    while (fatal - survived > 1) {
        int losses = survived + (fatal - survived) / 2;

        failover_renew_budget(failover_of(ledger));

        TrialResult result = trial_check_failover(ledger, losses);
        *(result.holds ? &survived : &fatal) = losses;
        if (!result.holds)
            *exact = result.certain;
    }
    return survived;
}

/* A cluster in which some hosts are to be emptied. It borrows all that its hosts point to. */
typedef struct {
    const Ledger *ledger;
    const double *peak;
    Snapshot snapshot;
} RetireTrial;

static Ledger *open_without(RetireTrial *trial, const int64_t *retired)
{
    static const Policy impartial = {.name = "any"};

    for (int host = 0; host < trial->snapshot.host_count; host++)
        trial->snapshot.hosts[host].state =
            retired[host] ? HOST_MAINTENANCE : trial->ledger->hosts[host].state;

    /* Given to ledger_new(), a policy would have failover capacity checked at every move. */
    Ledger *ledger = ledger_new(&trial->snapshot, NULL, NULL);

    ledger->policy = &impartial;
    ledger->by_operator = true;
    return ledger;
}

/* What a host can carry for VMs within its high threshold. */
static double load_limit(const Ledger *ledger, int host, Resource resource)
{
    const LedgerHost *h = &ledger->hosts[host];
    double other = h->used[resource];

    if (h->capacity[resource] == 0)
        return INFINITY;
    LEDGER_EACH_VM (ledger, host, vm)
        other -= ledger->vms[vm].demand[resource];
    return MAX(h->thresholds.of[resource].high * h->capacity[resource] - other, 0);
}

static bool covers_peak(const Ledger *ledger, const double *peak)
{
    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        double missing = peak[r];

        for (int host = 0; host < ledger->host_count && missing > 0; host++)
            missing -= ledger->hosts[host].state == HOST_UP ? load_limit(ledger, host, r) : 0;
        if (missing > LOAD_EPSILON)
            return false;
    }
    return true;
}

/* Moves a VM to the first host from `*cursor` on that takes it, and leaves the cursor there. */
static bool move_to_next(Ledger *ledger, int vm, const GArray *targets, guint *cursor)
{
    g_auto(MoveGroup) group =
        move_group_make(ledger, vm, RETIRE_REQUEST.cause, RETIRE_REQUEST.waivers);

    for (guint n = 0; n < targets->len; n++, *cursor = (*cursor + 1) % targets->len) {
        int host = g_array_index(targets, int, *cursor);
        Fit fit;

        if (group.ordinary_bytes <= MAX(ledger_room_bytes(ledger, host), 0) &&
            ledger_fits(ledger, &group, host, &fit))
            return ledger_move(ledger, vm, host, group.cause, group.waivers, NULL);
    }
    return false;
}

/*
 * Spreading the VMs uses all resources evenly. Filling one host after another leaves large gaps for
 * restarts; it returns to the first host whenever the VMs have become clearly smaller.
 */
static bool pack_quickly(Ledger *ledger, const GArray *vms, bool spread)
{
    g_autoptr(GArray) targets = g_array_new(false, false, sizeof(int));
    int64_t pass_bytes = 0;
    guint cursor = 0;

    for (int host = 0; host < ledger->host_count; host++)
        if (ledger->hosts[host].state == HOST_UP)
            g_array_append_val(targets, host);
    for (guint n = 0; n < vms->len; n++) {
        int vm = g_array_index(vms, int, n);
        int64_t bytes = ledger->vms[vm].memory_bytes;

        if (spread) {
            cursor = (cursor + 1) % targets->len;
        } else if (n == 0 || bytes < pass_bytes - pass_bytes / 8) {
            pass_bytes = bytes;
            cursor = 0;
        }
        if (ledger->vms[vm].moves == 0 && !move_to_next(ledger, vm, targets, &cursor))
            return false;
    }
    return true;
}

static bool pack_all(Ledger *ledger, GArray *vms)
{
    ledger_sort_by_size(ledger, vms);
    for (int spread = 1; spread >= 0; spread--) {
        if (pack_quickly(ledger, vms, spread) && ledger_has_failover(ledger))
            return true;
        ledger_undo(ledger, 0);
    }
    if (ledger->host_count > BACKTRACK_MOST_HOSTS)
        return false;
    ledger->failover_held = ledger_has_failover(ledger);
    return ledger->failover_held && search_pack(ledger, vms, &RETIRE_REQUEST, true) &&
           ledger_has_failover(ledger);
}

static TrialResult try_retiring(const int64_t *retired, void *context)
{
    RetireTrial *trial = context;
    g_autoptr(Ledger) ledger = open_without(trial, retired);
    g_autoptr(GArray) vms = g_array_new(false, false, sizeof(int));

    for (int vm = 0; vm < ledger->vm_count; vm++)
        if (!ledger->vms[vm].stopped && ledger->vms[vm].host != NO_HOST &&
            retired[ledger->vms[vm].host])
            g_array_append_val(vms, vm);

    bool holds = covers_peak(ledger, trial->peak) && pack_all(ledger, vms);
    int64_t failover = ledger->failover ? failover_work(ledger->failover) : 0;

    return (TrialResult){
        .holds = holds,
        .work = trial_ledger_work(ledger) + failover +
                MOVE_WORK * (MAX(ledger->work - failover, 0) + SORT_MOVES * vms->len),
    };
}

/* Sets 1 for each up host whose VMs may all leave it, and 0 for the rest. */
static void find_candidates(RetireTrial *trial, int64_t *candidates)
{
    for (int host = 0; host < trial->snapshot.host_count; host++)
        candidates[host] = trial->ledger->hosts[host].state == HOST_UP;

    g_autoptr(Ledger) ledger = open_without(trial, candidates);

    for (int host = 0; host < ledger->host_count; host++)
        LEDGER_EACH_VM (ledger, host, vm)
            if (!ledger_may_leave(ledger, vm, RETIRE_REQUEST.cause, NULL))
                candidates[host] = 0;
}

/* How many of the amounts, which are negated, it takes to cover `need` without the largest few. */
static int fewest_to_cover(GArray *negated, double need, int without)
{
    int count = without;

    ranking_sort(negated);
    for (; need > LOAD_EPSILON && count < (int)negated->len; count++)
        need += g_array_index(negated, Ranked, count).key;
    return count;
}

static int fewest_hosts_for_load(const Ledger *ledger, Resource resource, double peak)
{
    g_autoptr(GArray) limits = ranking_new();
    double need = 0;

    for (int host = 0; host < ledger->host_count; host++) {
        double load = 0, limit = load_limit(ledger, host, resource);

        if (ledger->hosts[host].state != HOST_UP)
            continue;
        LEDGER_EACH_VM (ledger, host, vm)
            load += ledger->vms[vm].demand[resource];
        need += MIN(load, limit);
        ranking_add(limits, host, -limit);
    }
    return fewest_to_cover(limits, MAX(need, peak), 0);
}

/* A lower bound. VMs on a host that cannot be emptied may need no failover capacity. */
static int fewest_hosts(const Ledger *ledger, const int64_t *candidates, const double *peak)
{
    g_autoptr(GArray) sizes = ranking_new();
    double need_bytes = 0;
    int fewest = ledger->settings->failover + 1;

    for (int host = 0; host < ledger->host_count; host++) {
        const LedgerHost *h = &ledger->hosts[host];

        if (h->state == HOST_UP)
            ranking_add(sizes, host, -(double)MAX(h->allocatable_bytes, h->allocated_bytes));
        need_bytes += candidates[host] ? (double)h->allocated_bytes : 0;
    }
    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        int count = fewest_hosts_for_load(ledger, r, peak[r]);

        fewest = MAX(fewest, count);
    }

    int for_allocation = fewest_to_cover(sizes, need_bytes, ledger->settings->failover);
    return MAX(fewest, for_allocation);
}

GArray *headroom_retire(const Snapshot *snapshot, const double *peak)
{
    g_autoptr(Ledger) ledger = ledger_new(snapshot, NULL, NULL);
    g_autofree Host *hosts = g_memdup2(snapshot->hosts, snapshot->host_count * sizeof(Host));
    g_autofree int64_t *candidates = g_new0(int64_t, snapshot->host_count);
    g_autofree int64_t *retired = g_new0(int64_t, snapshot->host_count);
    g_autoptr(GArray) order = ranking_new();
    RetireTrial trial = {ledger, peak, *snapshot};
    CountProblem problem = {snapshot->host_count, order, candidates, NULL, try_retiring, &trial};
    GArray *chosen = g_array_new(false, false, sizeof(int));

    trial.snapshot.hosts = hosts;
    find_candidates(&trial, candidates);

    /* The smallest hosts first, and among equals the emptiest. */
    for (int host = 0; host < ledger->host_count; host++)
        if (candidates[host])
            ranking_add(order, host,
                        (double)ledger->hosts[host].allocatable_bytes +
                            ledger_host_load(ledger, host).allocated);
    ranking_sort(order);

    int64_t at_most = ledger->up_count - fewest_hosts(ledger, candidates, peak);

    if (at_most > 0)
        maximise_counts(&problem, retired, &at_most);
    for (int host = 0; host < ledger->host_count; host++)
        if (retired[host])
            g_array_append_val(chosen, host);
    return chosen;
}
