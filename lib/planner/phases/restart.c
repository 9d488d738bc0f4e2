/* Restarts the VMs of hosts that have died. They come before everything else. */
#include "planner/ledger/priority.h"
#include "planner/phases/phases.h"

static const SearchRequest RESTART_REQUEST = {
    .cause = CAUSE_RECOVERY,
    .waivers = WAIVE_FAILOVER | WAIVE_POLICY | WAIVE_SOFT_RULES | WAIVE_THRESHOLDS,
    .evictions = EVICT_FREELY,
    .power_on = true,
};

/* Of int: the highest priority first, and among equals the largest. */
static GArray *list_lost(const Ledger *ledger)
{
    GArray *vms = g_array_new(false, false, sizeof(int));

    for (int vm = 0; vm < ledger->vm_count; vm++)
        if (ledger->vms[vm].host == NO_HOST && ledger->snapshot->vms[vm].lost)
            g_array_append_val(vms, vm);
    ledger_sort_by_size(ledger, vms);
    priority_sort(ledger, vms, HIGHEST_FIRST);
    return vms;
}

void restart_lost_vms(Ledger *ledger)
{
    g_autoptr(GArray) vms = list_lost(ledger);

    for (guint n = 0; n < vms->len; n++) {
        int vm = g_array_index(vms, int, n);
        int64_t stops = ledger->stops;

        budget_give_share(ledger, (int)vms->len);
        if (search_place(ledger, vm, &RESTART_REQUEST))
            ledger_commit(ledger, "%s (priority %d) went down with its host",
                          ledger_vm_name(ledger, vm), ledger->snapshot->vms[vm].spec->priority);
        else
            ledger->vms[vm].search_stopped = ledger->stops > stops;
    }
}

void restart_report(Ledger *ledger)
{
    g_autoptr(GArray) vms = list_lost(ledger);

    for (guint n = 0; n < vms->len; n++) {
        int vm = g_array_index(vms, int, n);
        const char *name = ledger_vm_name(ledger, vm);
        const char *frozen = ledger->snapshot->vms[vm].frozen;
        g_autofree char *why = frozen
                                   ? g_strdup(frozen)
                                   : budget_qualify(search_blockers(ledger, vm, &RESTART_REQUEST),
                                                    ledger->vms[vm].search_stopped);

        ledger_report(ledger, (Unresolved){.kind = CAUSE_RECOVERY, .host = NO_HOST, .vm = vm}, name,
                      "%s is not restarted: %s", name, why);
    }
}
