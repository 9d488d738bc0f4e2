/* Getting failover room back: by moves if free memory is only in the wrong places, else by waking.
 */
#include "planner/ledger/failover.h"
#include "planner/phases/phases.h"
#include "planner/search/search_private.h"

#define EXACT_MOVES 2
#define GATHERING_MOVES 32
#define WORK_PER_ATTEMPT 100000

typedef struct {
    Ledger *ledger;
    Failover *failover;
    int losses;
    int64_t deadline;
} Restoration;

static bool holds(const Restoration *restoration)
{
    return failover_holds(restoration->failover, restoration->losses);
}

static bool has_time(const Restoration *restoration)
{
    return budget_is_before(restoration->ledger, restoration->deadline);
}

static bool is_restored(Ledger *ledger, void *data G_GNUC_UNUSED)
{
    return ledger_has_failover(ledger);
}

static bool is_lost(const Shortfall *shortfall, int host)
{
    for (guint n = 0; n < shortfall->lost->len; n++)
        if (g_array_index(shortfall->lost, int, n) == host)
            return true;
    return false;
}

/* The surviving host that is nearest to having room for the VM that found none. */
static int find_refuge(const Ledger *ledger, const Shortfall *shortfall)
{
    const LedgerVm *blocked = &ledger->vms[shortfall->vm];
    int refuge = NO_HOST;

    for (int host = 0; host < ledger->host_count; host++) {
        const LedgerHost *h = &ledger->hosts[host];

        if (h->state == HOST_UP && !is_lost(shortfall, host) && h->vm_count > 0 &&
            h->cpus >= blocked->vcpus && h->allocatable_bytes >= blocked->memory_bytes &&
            failover_suits(ledger->failover, shortfall->vm, host) &&
            rules_permit_host(ledger->rules, shortfall->vm, host) &&
            (refuge == NO_HOST ||
             ledger_room_bytes(ledger, host) > ledger_room_bytes(ledger, refuge)))
            refuge = host;
    }
    return refuge;
}

static double room_left(const Ledger *ledger, const MoveGroup *group G_GNUC_UNUSED, int host,
                        void *data G_GNUC_UNUSED)
{
    return (double)ledger_room_bytes(ledger, host);
}

/* Moves a VM from the refuge to a fuller host, so that free memory only ever comes together. */
static bool clear_refuge(Ledger *ledger, int refuge)
{
    const Scorer fullest = {.cost = room_left};
    const SearchRequest request = {.cause = CAUSE_FAILOVER, .scorer = &fullest};
    g_autoptr(GArray) vms = ledger_residents(ledger, refuge);

    for (guint n = 0; n < vms->len; n++) {
        g_auto(MoveGroup) group =
            move_group_make(ledger, g_array_index(vms, int, n), CAUSE_FAILOVER, 0);
        int to = search_target(ledger, &group, &request);

        if (to != NO_HOST && ledger_room_bytes(ledger, to) <
                                 ledger_room_bytes(ledger, refuge) + group.ordinary_bytes)
            return ledger_move(ledger, group.vm, to, CAUSE_FAILOVER, 0, NULL);
    }
    return false;
}

static bool gather_free_memory(const Restoration *restoration)
{
    Ledger *ledger = restoration->ledger;
    const Shortfall *shortfall = failover_shortfall(restoration->failover);
    Mark mark = ledger_mark(ledger);

    for (int moves = 0; !holds(restoration); moves++) {
        int refuge =
            shortfall->kind == SHORTFALL_PACKING ? find_refuge(ledger, shortfall) : NO_HOST;

        ledger->stops += moves == GATHERING_MOVES;
        if (moves == GATHERING_MOVES || refuge == NO_HOST || !clear_refuge(ledger, refuge)) {
            ledger_undo(ledger, mark);
            return false;
        }
    }
    return true;
}

static bool restore_by_moves(const Restoration *restoration)
{
    Ledger *ledger = restoration->ledger;

    if (holds(restoration) || failover_shortfall(restoration->failover)->kind != SHORTFALL_PACKING)
        return false;

    const Goal goal = {.reach = is_restored};
    return sequence_find(ledger, &(SearchRequest){.cause = CAUSE_FAILOVER}, &goal, EXACT_MOVES) ||
           gather_free_memory(restoration);
}

/* Of Ranked: the hosts that may be woken, the largest first. */
static GArray *rank_sleepers(const Ledger *ledger)
{
    GArray *sleepers = ranking_new();

    for (int host = 0; host < ledger->host_count; host++)
        if (ledger_may_power_on(ledger, host, CAUSE_FAILOVER, NULL))
            ranking_add(sleepers, host, -(double)ledger->hosts[host].allocatable_bytes);
    ranking_sort(sleepers);
    return sleepers;
}

/* Tries waking the hosts one after another, and returns the one that made it enough. */
static int wake_until_enough(const Restoration *restoration, const GArray *sleepers)
{
    Ledger *ledger = restoration->ledger;
    Mark mark = ledger_mark(ledger);
    int last = NO_HOST;

    for (guint n = 0; n < sleepers->len && last == NO_HOST && has_time(restoration); n++)
        if (ledger_power_on(ledger, ranking_at(sleepers, n), CAUSE_FAILOVER, NULL) &&
            holds(restoration))
            last = ranking_at(sleepers, n);
    ledger_undo(ledger, mark);
    return last;
}

/* The host that tips the balance is needed; keeping only such hosts wakes none in vain. */
static bool restore_by_waking(Restoration *restoration)
{
    Ledger *ledger = restoration->ledger;
    g_autoptr(GArray) sleepers = rank_sleepers(ledger);
    Mark mark = ledger_mark(ledger);

    restoration->deadline =
        ledger->work + (int64_t)WORK_PER_ATTEMPT * (10 + ledger->host_count / 100);
    while (!holds(restoration)) {
        int needed = wake_until_enough(restoration, sleepers);

        if (needed == NO_HOST) {
            ledger_undo(ledger, mark);
            return false;
        }
        ledger_power_on(ledger, needed, CAUSE_FAILOVER, NULL);
    }
    return true;
}

static bool is_anything_at_stake(const Ledger *ledger)
{
    for (int host = 0; host < ledger->host_count; host++)
        if (ledger->hosts[host].state == HOST_UP && ledger->hosts[host].vm_count > 0)
            return true;
    return false;
}

void restore_failover(Ledger *ledger)
{
    ledger->failover_held |= ledger_has_failover(ledger);
    if (ledger->failover_held || !is_anything_at_stake(ledger))
        return;

    Restoration restoration = {.ledger = ledger, .failover = ledger->failover};
    int room = failover_capacity(ledger->failover);
    g_autofree char *why = failover_shortfall_text(ledger->failover);
    int64_t stops = ledger->stops;
    int wanted = MIN(ledger->settings->failover, ledger->host_count - 1);

    /* Moves are made only for the whole of it: while room is short, nothing guards a part. */
    restoration.losses = ledger->settings->failover;
    bool restored = restore_by_moves(&restoration);
    for (restoration.losses = wanted; !restored && restoration.losses > room; restoration.losses--)
        restored = restore_by_waking(&restoration);
    ledger->failover_search_stopped = !restored && ledger->stops > stops;
    if (restored)
        ledger_commit(ledger, "failover room is short: %s", why);
}

void restore_report(Ledger *ledger)
{
    if (ledger_has_failover(ledger) || !is_anything_at_stake(ledger))
        return;

    int room = failover_capacity(ledger->failover);
    const Shortfall *shortfall = failover_shortfall(ledger->failover);
    bool named = shortfall->kind == SHORTFALL_MEMORY || shortfall->kind == SHORTFALL_PACKING;
    int host = named ? g_array_index(shortfall->lost, int, 0) : NO_HOST;
    g_autofree char *why = failover_shortfall_text(ledger->failover);
    g_autofree char *hosts = room == 0 ? g_strdup("no host") : g_strdup_printf("only %d", room);

    ledger_report(ledger, (Unresolved){.kind = CAUSE_FAILOVER, .host = host, .vm = NO_VM},
                  named ? ledger_host_name(ledger, host) : "cluster",
                  "failover is %d, but there is room to lose %s: %s%s", ledger->settings->failover,
                  hosts, why,
                  ledger->failover_search_stopped
                      ? "; the search for a way to restore it stopped at its budget"
                      : "");
}
