/* Restores N+1 capacity: by migrations if free memory is fragmented, else by powering on hosts. */
#include "planner/ledger/failover.h"
#include "planner/ledger/priority.h"
#include "planner/phases/phases.h"

#define EXACT_MOVES 2
#define GATHERING_MOVES 32
#define WORK_PER_ATTEMPT 100000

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

/* The surviving host that is closest to having room for the VM that could not be restarted. */
static int find_restart_host(const Ledger *ledger, const Shortfall *shortfall)
{
    const LedgerVm *blocked = &ledger->vms[shortfall->vm];
    int restart_host = NO_HOST;

    for (int host = 0; host < ledger->host_count; host++) {
        const LedgerHost *h = &ledger->hosts[host];

        if (h->state == HOST_UP && !is_lost(shortfall, host) && h->vm_count > 0 &&
            h->cpus >= blocked->vcpus && h->allocatable_bytes >= blocked->memory_bytes &&
            suitability_allows(failover_suitability(ledger->failover), shortfall->vm, host) &&
            affinity_permits_host(ledger->rules, shortfall->vm, host) &&
            (restart_host == NO_HOST ||
             ledger_room_bytes(ledger, host) > ledger_room_bytes(ledger, restart_host)))
            restart_host = host;
    }
    return restart_host;
}

static double room_left(const Ledger *ledger, const MoveGroup *group G_GNUC_UNUSED, int host,
                        void *data G_GNUC_UNUSED)
{
    return (double)ledger_room_bytes(ledger, host);
}

/* Moves one VM off the host to a fuller one, so that free memory only ever gets less fragmented. */
static bool move_one_off(Ledger *ledger, int restart_host)
{
    const Scorer fullest = {.cost = room_left};
    const SearchRequest request = {.cause = CAUSE_FAILOVER, .scorer = &fullest};
    g_autoptr(GArray) vms = ledger_residents(ledger, restart_host);

    priority_sort(ledger, vms, LOWEST_FIRST);
    for (guint n = 0; n < vms->len; n++) {
        g_auto(MoveGroup) group =
            move_group_make(ledger, g_array_index(vms, int, n), CAUSE_FAILOVER, 0);
        int to = search_target(ledger, &group, &request);

        if (to != NO_HOST && ledger_room_bytes(ledger, to) <
                                 ledger_room_bytes(ledger, restart_host) + group.ordinary_bytes)
            return ledger_move(ledger, group.vm, to, CAUSE_FAILOVER, 0, NULL);
    }
    return false;
}

static bool gather_free_memory(Ledger *ledger)
{
    const Shortfall *shortfall = failover_shortfall(ledger->failover);
    Mark mark = ledger_mark(ledger);

    for (int moves = 0; !ledger_has_failover(ledger); moves++) {
        int restart_host =
            shortfall->kind == SHORTFALL_PACKING ? find_restart_host(ledger, shortfall) : NO_HOST;

        ledger->stops += moves == GATHERING_MOVES;
        if (moves == GATHERING_MOVES || restart_host == NO_HOST ||
            !move_one_off(ledger, restart_host)) {
            ledger_undo(ledger, mark);
            return false;
        }
    }
    return true;
}

static bool restore_by_moves(Ledger *ledger)
{
    if (ledger_has_failover(ledger) ||
        failover_shortfall(ledger->failover)->kind != SHORTFALL_PACKING)
        return false;

    const Goal goal = {.reach = is_restored};
    return sequence_find(ledger, &(SearchRequest){.cause = CAUSE_FAILOVER}, &goal, EXACT_MOVES) ||
           gather_free_memory(ledger);
}

/* Tries powering on the hosts in order, and returns the one that restores the capacity. */
static int power_on_until_enough(Ledger *ledger, const GArray *off_hosts, int losses,
                                 int64_t deadline)
{
    Mark mark = ledger_mark(ledger);
    int last = NO_HOST;

    for (guint n = 0; n < off_hosts->len && last == NO_HOST && budget_is_before(ledger, deadline);
         n++)
        if (ledger_power_on(ledger, ranking_at(off_hosts, n), CAUSE_FAILOVER, NULL) &&
            failover_holds(ledger->failover, losses))
            last = ranking_at(off_hosts, n);
    ledger_undo(ledger, mark);
    return last;
}

/* Each round keeps only the host that made the difference, so none is powered on needlessly. */
static bool restore_by_power_on(Ledger *ledger, int losses)
{
    g_autoptr(GArray) off_hosts = search_rank_off_hosts(ledger, CAUSE_FAILOVER);
    Mark mark = ledger_mark(ledger);
    int64_t deadline = ledger->work + (int64_t)WORK_PER_ATTEMPT * (10 + ledger->host_count / 100);

    while (!failover_holds(ledger->failover, losses)) {
        int needed = power_on_until_enough(ledger, off_hosts, losses, deadline);

        if (needed == NO_HOST) {
            ledger_undo(ledger, mark);
            return false;
        }
        ledger_power_on(ledger, needed, CAUSE_FAILOVER, NULL);
    }
    return true;
}

static bool has_running_vms(const Ledger *ledger)
{
    for (int host = 0; host < ledger->host_count; host++)
        if (ledger->hosts[host].state == HOST_UP && ledger->hosts[host].vm_count > 0)
            return true;
    return false;
}

void spare_capacity_restore(Ledger *ledger)
{
    ledger->failover_held |= ledger_has_failover(ledger);
    if (ledger->failover_held || !has_running_vms(ledger))
        return;

    int room = failover_capacity(ledger->failover);
    g_autofree char *why = refusal_shortfall_text(ledger);
    int64_t stops = ledger->stops;
    int wanted = MIN(ledger->settings->failover, ledger->host_count - 1);

    /* Migrate only to restore the full setting, because no check protects a part of it. */
    bool restored = restore_by_moves(ledger);
    for (int losses = wanted; !restored && losses > room; losses--)
        restored = restore_by_power_on(ledger, losses);
    ledger->failover_search_stopped = !restored && ledger->stops > stops;
    if (restored)
        ledger_commit(ledger, "failover capacity is short: %s", why);
}

void spare_capacity_report(Ledger *ledger)
{
    if (ledger_has_failover(ledger) || !has_running_vms(ledger))
        return;

    int room = failover_capacity(ledger->failover);
    const Shortfall *shortfall = failover_shortfall(ledger->failover);
    bool named = shortfall->kind == SHORTFALL_MEMORY || shortfall->kind == SHORTFALL_PACKING;
    int host = named ? g_array_index(shortfall->lost, int, 0) : NO_HOST;
    g_autofree char *why = refusal_shortfall_text(ledger);
    g_autofree char *spare = room == 0 ? g_strdup("no room to lose a host")
                                       : g_strdup_printf("room to lose only %d", room);

    ledger_report(ledger, (Unresolved){.kind = CAUSE_FAILOVER, .host = host, .vm = NO_VM},
                  named ? ledger_host_name(ledger, host) : "cluster",
                  "failover is %d, but there is %s: %s%s", ledger->settings->failover, spare, why,
                  ledger->failover_search_stopped
                      ? "; the search for a way to restore it stopped at its budget"
                      : "");
}
