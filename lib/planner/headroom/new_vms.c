/* How many new VMs of one size fit, and where a number of them should go. */
#include "base/error.h"
#include "base/units.h"
#include "planner/headroom/copies.h"
#include "planner/headroom/headroom.h"
#include "planner/ledger/failover.h"
#include "planner/ledger/failover_limit.h"
#include "planner/phases/phases.h"

#include <inttypes.h>

void headroom_clear(Headroom *headroom)
{
    g_clear_pointer(&headroom->reason, g_free);
}

static const char *limit_key(const FailoverLimit *limit)
{
    if (limit->by_memory <= MIN(limit->by_vcpus, limit->by_rules))
        return resources[RESOURCE_MEMORY].key;
    return limit->by_vcpus <= limit->by_rules ? "vcpus" : "rule";
}

static char *why_no_more(const Ledger *ledger, int vm, const Slots *slots, int64_t *counts)
{
    int roomiest = 0;

    for (int host = 0; host < ledger->host_count; host++)
        if (slots->of_host[host] - counts[host] > slots->of_host[roomiest] - counts[roomiest])
            roomiest = host;
    counts[roomiest]++;

    g_autofree char *shortfall = copies_shortfall_text(ledger, vm, counts);

    counts[roomiest]--;
    return g_strconcat("one more would give up failover capacity", shortfall ? ": " : NULL,
                       shortfall, NULL);
}

static void keep_failover(Ledger *ledger, int vm, const Slots *slots, int64_t *counts,
                          Headroom *headroom)
{
    FailoverLimit limit = failover_limit(ledger, vm);

    headroom->at_most =
        MIN(MIN(headroom->at_most, limit.by_memory), MIN(limit.by_vcpus, limit.by_rules));
    headroom->count = copies_distribute(ledger, vm, slots, ledger->settings->failover, counts,
                                        &headroom->at_most);
    if (headroom->count >= headroom->without_failover)
        return;
    g_free(headroom->reason);
    headroom->reason = why_no_more(ledger, vm, slots, counts);
    headroom->limited_by = limit_key(&limit);
}

/* Looks for no more than `wanted`. Keeps failover capacity if the cluster has it. */
static Headroom distribute(Ledger *ledger, int vm, int64_t wanted, int64_t *counts)
{
    g_auto(Slots) slots = slots_count(ledger, vm);
    Headroom headroom = {
        .at_most = MIN(slots.at_most, wanted),
        .limited_by = slots_limit_key(&slots),
        .reason = slots_limit_text(ledger, &slots),
    };

    headroom.count = headroom.without_failover =
        copies_distribute(ledger, vm, &slots, 0, counts, &headroom.at_most);
    if (headroom.count > 0 && ledger->settings->failover > 0 && ledger_has_failover(ledger))
        keep_failover(ledger, vm, &slots, counts, &headroom);
    return headroom;
}

Headroom headroom_measure(const Snapshot *snapshot, int vm)
{
    g_autoptr(Ledger) ledger = ledger_new(snapshot, NULL, NULL);
    g_autofree int64_t *counts = g_new(int64_t, snapshot->host_count);
    Headroom headroom = distribute(ledger, vm, INT64_MAX, counts);

    if (headroom.without_failover == 0 || ledger_has_failover(ledger))
        return headroom;

    g_autofree char *shortfall = refusal_shortfall_text(ledger);
    bool lacks_memory = failover_shortfall(ledger->failover)->kind == SHORTFALL_MEMORY;

    g_free(headroom.reason);
    return (Headroom){
        .without_failover = headroom.without_failover,
        .limited_by = lacks_memory ? resources[RESOURCE_MEMORY].key : "failover",
        .reason = g_strconcat("the cluster already lacks failover capacity: ", shortfall, NULL),
    };
}

static const SearchRequest NEW_VM_REQUEST = {.cause = CAUSE_PLACEMENT,
                                             .waivers = WAIVE_POLICY | WAIVE_SOFT_RULES};

static bool place_by_policy(Ledger *ledger, int first_vm)
{
    for (int vm = first_vm; vm < ledger->vm_count; vm++) {
        budget_give_share(ledger, ledger->vm_count - first_vm);
        if (ledger->vms[vm].host == NO_HOST && !search_place(ledger, vm, &NEW_VM_REQUEST)) {
            ledger_undo(ledger, 0);
            return false;
        }
    }
    return true;
}

/* For when the policy's choices for the first VMs leave no room for the last. */
static bool place_tightly(Ledger *ledger, int first_vm, GError **error)
{
    int wanted = ledger->vm_count - first_vm, vm = first_vm;
    g_autofree int64_t *counts = g_new(int64_t, ledger->host_count);
    g_auto(Headroom) headroom = distribute(ledger, first_vm, wanted, counts);
    Refusal refusal;

    if (headroom.count < wanted)
        return error_set(error, ERROR_REFUSED,
                         "there is room for %" PRId64 " of the %d VMs just now; %s", headroom.count,
                         wanted, headroom.reason);
    for (int host = 0; host < ledger->host_count; host++)
        for (int64_t n = 0; n < counts[host]; n++, vm++)
            if (ledger->vms[vm].host == NO_HOST &&
                !ledger_move(ledger, vm, host, CAUSE_PLACEMENT, NEW_VM_REQUEST.waivers, &refusal))
                return refusal_to_error(ledger, &refusal, error);
    return true;
}

Plan *headroom_place(Snapshot *snapshot, const Policy *policy, int first_vm, GError **error)
{
    g_autoptr(Snapshot) now = snapshot_copy(snapshot);

    /* The caller will start the VMs at once. */
    for (Host *host = now->hosts; host < now->hosts + now->host_count; host++)
        if (host->booting)
            host->state = HOST_OFF;

    g_autoptr(Plan) plan = plan_new(now);
    g_autoptr(Ledger) ledger = ledger_new(now, policy, plan);
    const LedgerVm *size = &ledger->vms[first_vm];

    ledger->by_operator = true;
    if (!place_by_policy(ledger, first_vm) && !place_tightly(ledger, first_vm, error))
        return NULL;
    if (!ledger_commit(ledger, "a new VM (%d vCPU%s, %s) needs a host", size->vcpus,
                       size->vcpus == 1 ? "" : "s", units_size(size->memory_bytes).text)) {
        error_set(error, ERROR_REFUSED, "so many VMs would give up failover capacity");
        return NULL;
    }
    actions_write(ledger);
    return g_steal_pointer(&plan);
}
