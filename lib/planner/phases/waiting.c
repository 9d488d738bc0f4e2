/* Starts the VMs that are waiting for a host. */
#include "base/units.h"
#include "planner/ledger/priority.h"
#include "planner/phases/phases.h"

static const SearchRequest PLACEMENT_REQUEST = {
    .cause = CAUSE_PLACEMENT,
    .waivers = WAIVE_POLICY | WAIVE_SOFT_RULES,
    .evictions = EVICT_FREELY,
    .power_on = true,
};

static bool is_waiting(const Ledger *ledger, int vm)
{
    return ledger->vms[vm].host == NO_HOST && !ledger->vms[vm].stopped &&
           !ledger->snapshot->vms[vm].lost;
}

static char *why_wait(const Ledger *ledger, int vm)
{
    return ledger->policy->why_wait ? ledger->policy->why_wait(ledger, vm) : NULL;
}

static bool find_place(Ledger *ledger, int vm)
{
    SearchRequest request = PLACEMENT_REQUEST;

    if (ledger->policy->why_wait) {
        if (search_place(ledger, vm,
                         &(SearchRequest){.cause = CAUSE_PLACEMENT, .evictions = EVICT_FREELY}))
            return true;

        g_autofree char *why = why_wait(ledger, vm);
        request.power_on = why == NULL;
    }
    return search_place(ledger, vm, &request);
}

bool waiting_place(Ledger *ledger, int vm)
{
    LedgerVm *v = &ledger->vms[vm];
    int64_t stops = ledger->stops;
    bool found = find_place(ledger, vm);

    v->search_stopped = !found && ledger->stops > stops;
    return found && ledger_commit(ledger, "%s (%d vCPU%s, %s) is waiting for a host",
                                  ledger_vm_name(ledger, vm), v->vcpus, v->vcpus == 1 ? "" : "s",
                                  units_size(v->memory_bytes).text);
}

void waiting_place_all(Ledger *ledger)
{
    const Policy *policy = ledger->policy;
    g_autoptr(GArray) queue = ranking_new();

    for (int vm = 0; vm < ledger->vm_count; vm++)
        if (is_waiting(ledger, vm))
            ranking_add(queue, vm, policy->queue_order ? policy->queue_order(ledger, vm) : 0);
    ranking_sort(queue);
    priority_sort_ranking(ledger, queue, HIGHEST_FIRST);
    for (guint n = 0; n < queue->len; n++) {
        budget_give_share(ledger, (int)queue->len);
        if (is_waiting(ledger, ranking_at(queue, n)))
            waiting_place(ledger, ranking_at(queue, n));
    }
}

char *waiting_blockers(Ledger *ledger, int vm)
{
    bool stopped = ledger->vms[vm].search_stopped;
    g_autofree char *blockers =
        budget_qualify(search_blockers(ledger, vm, &PLACEMENT_REQUEST), stopped);
    g_autofree char *wait = why_wait(ledger, vm);

    return g_strdup_printf("%s %s: %s%s%s", ledger_vm_name(ledger, vm),
                           stopped ? "is not started" : "cannot start", blockers, wait ? "; " : "",
                           wait ? wait : "");
}

void waiting_report(Ledger *ledger)
{
    for (int vm = 0; vm < ledger->vm_count; vm++) {
        if (!is_waiting(ledger, vm))
            continue;

        g_autofree char *why = waiting_blockers(ledger, vm);
        ledger_report(ledger, (Unresolved){.kind = CAUSE_PLACEMENT, .host = NO_HOST, .vm = vm},
                      ledger_vm_name(ledger, vm), "%s", why);
    }
}
