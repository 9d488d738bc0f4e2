/* Drains the hosts that are in maintenance. */
#include "planner/ledger/priority.h"
#include "planner/phases/phases.h"

#include <limits.h>

#define EXACT_EVICTIONS 3

static const SearchRequest PLAIN_REQUEST = {.cause = CAUSE_DRAIN, .waivers = WAIVE_FAILOVER};

static const SearchRequest DRAIN_REQUEST = {
    .cause = CAUSE_DRAIN,
    .waivers =
        WAIVE_FAILOVER | WAIVE_POLICY | WAIVE_SOFT_RULES | WAIVE_YIELDING_RULES | WAIVE_THRESHOLDS,
    .evictions = EVICT_FREELY,
    .power_on = true,
};

static bool must_leave(const Ledger *ledger, int vm)
{
    int host = ledger->vms[vm].host;

    return host != NO_HOST && ledger->hosts[host].state == HOST_MAINTENANCE &&
           (!ledger->vms[vm].stopped || ledger->snapshot->hosts[host].drain_stopped);
}

static bool is_any_drain(const Ledger *ledger)
{
    for (int host = 0; host < ledger->host_count; host++)
        if (ledger->hosts[host].state == HOST_MAINTENANCE)
            return true;
    return false;
}

/* Of int, the largest first: the VMs that must leave and are not blocked. */
static GArray *list_outgoing(Ledger *ledger, bool stopped)
{
    GArray *vms = g_array_new(false, false, sizeof(int));

    for (int vm = 0; vm < ledger->vm_count; vm++) {
        if (!must_leave(ledger, vm) || ledger->vms[vm].stopped != stopped)
            continue;

        g_auto(MoveGroup) group = move_group_make(ledger, vm, CAUSE_DRAIN, DRAIN_REQUEST.waivers);
        if (!group.blocked.code)
            g_array_append_val(vms, vm);
    }
    ledger_sort_by_size(ledger, vms);
    return vms;
}

/* Places one of `count` VMs, and notes whether a failure came from running out of budget. */
static bool place_outgoing(Ledger *ledger, int vm, int count)
{
    int64_t stops = ledger->stops;

    budget_give_share(ledger, count);

    bool placed = search_place(ledger, vm, &DRAIN_REQUEST);
    ledger->vms[vm].search_stopped = !placed && ledger->stops > stops;
    return placed;
}

/* Drops the VMs that fit nowhere even alone, so that they do not fail the packing of the rest. */
static bool drop_unplaceable(Ledger *ledger, GArray *vms)
{
    Mark mark = ledger_mark(ledger);
    guint count = vms->len, kept = 0;

    budget_renew(ledger);
    for (guint n = 0; n < vms->len; n++) {
        int vm = g_array_index(vms, int, n);

        if (place_outgoing(ledger, vm, (int)count))
            g_array_index(vms, int, kept++) = vm;
        ledger_undo(ledger, mark);
    }
    g_array_set_size(vms, kept);
    budget_renew(ledger);
    return kept < count;
}

static bool pack_directly(Ledger *ledger, void *vms)
{
    return search_pack(ledger, vms, &PLAIN_REQUEST, true);
}

/* The first drained VM to use the room that a step made, or else the first drained VM. */
static int beneficiary(const Ledger *ledger, const Step *step, Mark first_outgoing)
{
    for (int n = first_outgoing; n < ledger_mark(ledger); n++)
        if (ledger_step(ledger, n)->action.to == step->action.from)
            return ledger_step(ledger, n)->action.vm;
    return ledger_step(ledger, first_outgoing)->action.vm;
}

/* Drained VMs free no usable room, so all evictions can come before them. */
static bool pack_after_fewest_evictions(Ledger *ledger, GArray *vms)
{
    const Goal goal = {.reach = pack_directly, .data = vms};
    Mark start = ledger_mark(ledger), first_outgoing = start;

    if (!search_has_total_memory(ledger, vms, &PLAIN_REQUEST) ||
        !sequence_find(ledger, &PLAIN_REQUEST, &goal, EXACT_EVICTIONS))
        return false;
    while (ledger->hosts[ledger_step(ledger, first_outgoing)->action.from].state == HOST_UP)
        first_outgoing++;
    for (int n = start; n < first_outgoing; n++)
        ledger_step(ledger, n)->serves =
            beneficiary(ledger, ledger_step(ledger, n), first_outgoing);
    ledger_step(ledger, first_outgoing)->opens_batch = false;
    return true;
}

static bool pack_without_waivers(Ledger *ledger, GArray *vms)
{
    SearchRequest evicting = PLAIN_REQUEST;

    evicting.evictions = EVICT_FREELY;
    return pack_directly(ledger, vms) || pack_after_fewest_evictions(ledger, vms) ||
           (ledger->settings->power.enabled && search_pack(ledger, vms, &evicting, true));
}

/*
 * Prefers any packing that needs fewer waivers. Sets `stopped` to whether the search with all
 * waivers ran out of budget.
 */
static bool pack_all(Ledger *ledger, GArray *vms, bool *stopped)
{
    SearchRequest attempt = DRAIN_REQUEST;

    if (pack_without_waivers(ledger, vms) ||
        (drop_unplaceable(ledger, vms) && pack_without_waivers(ledger, vms)))
        return true;
    attempt.waivers = WAIVE_FAILOVER;
    do {
        int64_t stops = ledger->stops;

        budget_renew(ledger);
        if (search_pack(ledger, vms, &attempt, true))
            return true;
        *stopped = ledger->stops > stops && search_has_total_memory(ledger, vms, &attempt);
    } while (search_escalate(ledger, DRAIN_REQUEST.waivers, &attempt.waivers));
    return false;
}

/* For when they do not all fit, so the highest priorities choose first. */
static void move_each(Ledger *ledger, GArray *vms)
{
    priority_sort(ledger, vms, HIGHEST_FIRST);
    budget_renew(ledger);
    for (guint n = 0; n < vms->len; n++) {
        ledger_end_batch(ledger);
        if (must_leave(ledger, g_array_index(vms, int, n)))
            place_outgoing(ledger, g_array_index(vms, int, n), (int)vms->len);
    }
}

/* Undoes whole batches from the end until the plan is within max_moves. */
static void trim(Ledger *ledger)
{
    for (Mark mark = ledger_mark(ledger) - 1; ledger->moves_left < 0; mark--)
        if (ledger_step(ledger, mark)->opens_batch)
            ledger_undo(ledger, mark);
}

/* A batch's last step leaves the drained host, which the batch's reason names. */
static void commit(Ledger *ledger)
{
    int host = NO_HOST;

    for (Mark mark = ledger_mark(ledger) - 1; mark >= ledger->committed; mark--) {
        Step *step = ledger_step(ledger, mark);

        if (host == NO_HOST)
            host = step->action.from;

        const char *name = ledger_host_name(ledger, host);
        const char *why = ledger->snapshot->hosts[host].drain_reason;
        step->action.reason = why ? g_strdup_printf("%s is being drained (%s)", name, why)
                                  : g_strdup_printf("%s is being drained", name);
        if (step->opens_batch)
            host = NO_HOST;
    }
    ledger_commit_steps(ledger);
}

/* Searches as if max_moves were unlimited, so that later plans can finish the packing. */
static void drain_running(Ledger *ledger)
{
    int lent = ledger->moves_left < INT_MAX / 4 ? INT_MAX / 2 : 0;

    ledger->moves_left += lent;

    g_autoptr(GArray) vms = list_outgoing(ledger, false);
    bool stopped = false;
    if (!pack_all(ledger, vms, &stopped)) {
        move_each(ledger, vms);
        for (guint n = 0; n < vms->len; n++)
            ledger->vms[g_array_index(vms, int, n)].search_stopped = stopped;
    }
    ledger->moves_left -= lent;

    bool over = ledger->moves_left < 0;
    trim(ledger);
    if (over)
        move_each(ledger, vms);
}

void drain_hosts(Ledger *ledger)
{
    if (!is_any_drain(ledger) || ledger->moves_left == 0)
        return;
    drain_running(ledger);

    g_autoptr(GArray) stopped = list_outgoing(ledger, true);
    move_each(ledger, stopped);
    commit(ledger);
}

void drain_report(Ledger *ledger)
{
    if (!is_any_drain(ledger))
        return;
    for (int vm = 0; vm < ledger->vm_count; vm++) {
        if (!must_leave(ledger, vm))
            continue;

        int host = ledger->vms[vm].host;
        bool stopped = ledger->vms[vm].search_stopped;
        g_autofree char *why = budget_qualify(search_blockers(ledger, vm, &DRAIN_REQUEST), stopped);
        ledger_report(ledger, (Unresolved){.kind = CAUSE_DRAIN, .host = host, .vm = vm},
                      ledger_vm_name(ledger, vm), "%s %s %s: %s", ledger_vm_name(ledger, vm),
                      stopped ? "stays on" : "cannot leave", ledger_host_name(ledger, host), why);
    }
}
