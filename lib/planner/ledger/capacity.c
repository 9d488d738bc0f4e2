#include "planner/ledger/capacity.h"

#include "model/cpu_set.h"
#include "planner/ledger/ledger_private.h"
#include "planner/ledger/numa.h"

static bool is_short(const MoveGroup *group, int to, RefusalCode code, double need, double have,
                     Fit *fit)
{
    return refuse(&fit->refusal,
                  (Refusal){.code = code, .vm = group->vm, .host = to, .need = need, .have = have});
}

int capacity_shared_thread(const Ledger *ledger, int vm, int other)
{
    const Vm *vms = ledger->snapshot->vms;

    if (vm == other || !ledger->vms[vm].pinned || !ledger->vms[other].pinned)
        return -1;
    return cpu_lists_overlap(vms[vm].spec->needs.pinned, vms[other].spec->needs.pinned);
}

int capacity_pin_conflict(const Ledger *ledger, int vm, int host)
{
    int conflict = NO_VM;

    /* The list has no fixed order, so return the lowest index to be deterministic. */
    LEDGER_EACH_VM (ledger, host, other)
        if ((conflict == NO_VM || other < conflict) &&
            capacity_shared_thread(ledger, vm, other) >= 0)
            conflict = other;
    return conflict;
}

/* A VM in flight still runs on its source, and the group's earlier VMs arrive first. */
static int find_pin_conflict(const Ledger *ledger, const MoveGroup *group, int n, int to)
{
    int vm = move_group_vm(group, n);

    for (int earlier = 0; earlier < n; earlier++)
        if (capacity_shared_thread(ledger, vm, move_group_vm(group, earlier)) >= 0)
            return move_group_vm(group, earlier);
    for (guint i = 0; i < ledger->pinned_in_flight->len; i++) {
        int other = g_array_index(ledger->pinned_in_flight, int, i);

        if (ledger->vms[other].source == to && capacity_shared_thread(ledger, vm, other) >= 0)
            return other;
    }
    return capacity_pin_conflict(ledger, vm, to);
}

static bool has_free_threads(const Ledger *ledger, const MoveGroup *group, int to, Fit *fit)
{
    for (int n = 0; n < group->count; n++) {
        int vm = move_group_vm(group, n);
        int conflict = ledger->vms[vm].pinned ? find_pin_conflict(ledger, group, n, to) : NO_VM;

        if (conflict != NO_VM)
            return refuse(&fit->refusal,
                          (Refusal){.code = REFUSAL_THREAD_TAKEN,
                                    .vm = vm,
                                    .host = to,
                                    .other = conflict,
                                    .need = capacity_shared_thread(ledger, vm, conflict)});
    }
    return true;
}

/* A host without facts is assumed to have hugepages only if no host has a pool. */
static bool has_hugepages(const Ledger *ledger, const MoveGroup *group, int to, Fit *fit)
{
    bool known = ledger->pools || ledger->snapshot->hosts[to].spec->facts;

    for (int n = 0; known && n < group->count; n++) {
        int vm = move_group_vm(group, n);

        if (!ledger->vms[vm].wants_hugepages)
            continue;

        const LedgerPool *pool = ledger_pool(ledger, vm, to);
        int64_t room_bytes = pool ? pool->free_bytes - pool->leaving_bytes : 0;
        int64_t need_bytes = ledger->vms[vm].memory_bytes;

        for (int earlier = 0; pool && earlier < n; earlier++)
            if (ledger_pool(ledger, move_group_vm(group, earlier), to) == pool)
                need_bytes += ledger->vms[move_group_vm(group, earlier)].memory_bytes;
        if (need_bytes > room_bytes)
            return refuse(&fit->refusal, (Refusal){.code = REFUSAL_HUGEPAGES,
                                                   .vm = vm,
                                                   .host = to,
                                                   .need = (double)need_bytes,
                                                   .have = (double)room_bytes});
    }
    return true;
}

static bool has_vcpus(const Ledger *ledger, const MoveGroup *group, int to, Fit *fit)
{
    const LedgerHost *h = &ledger->hosts[to];
    double limit = ledger->settings->vcpus_per_thread * h->cpus + LOAD_EPSILON;

    return ledger->settings->vcpus_per_thread == 0 || h->vcpus + group->vcpus <= limit ||
           is_short(group, to, REFUSAL_VCPUS, group->vcpus, floor(limit) - h->vcpus, fit);
}

static bool is_below_thresholds(const Ledger *ledger, const MoveGroup *group, int to, Fit *fit)
{
    const LedgerHost *h = &ledger->hosts[to];

    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        double high = h->thresholds.of[r].high;
        double used =
            h->used[r] + group->demand[r] + (r == RESOURCE_MEMORY ? h->leaving_used_bytes : 0);

        if (h->capacity[r] > 0 && used > (high + LOAD_EPSILON) * h->capacity[r])
            return waive_or_refuse(group, WAIVE_THRESHOLDS,
                                   (Refusal){.code = REFUSAL_THRESHOLD,
                                             .vm = group->vm,
                                             .host = to,
                                             .resource = r,
                                             .need = used / h->capacity[r],
                                             .have = high},
                                   fit);
    }
    return true;
}

bool capacity_admits(const Ledger *ledger, const MoveGroup *group, int to, Fit *fit)
{
    const LedgerHost *h = &ledger->hosts[to];
    int64_t allocated_bytes = group->ordinary_bytes;
    int64_t room_bytes = ledger_room_bytes(ledger, to);
    double used_bytes = group->demand[RESOURCE_MEMORY];

    if (group->wants_hugepages && !has_hugepages(ledger, group, to, fit))
        return false;
    if (allocated_bytes > MAX(room_bytes, 0))
        return is_short(group, to, REFUSAL_MEMORY, (double)allocated_bytes, (double)room_bytes,
                        fit);
    if (!has_vcpus(ledger, group, to, fit) ||
        (ledger->pinned_count > 0 && !has_free_threads(ledger, group, to, fit)) ||
        (ledger->has_bound_vms && !numa_admits(ledger, group, to, &fit->refusal)) ||
        !is_below_thresholds(ledger, group, to, fit))
        return false;

    /* Without enough physical memory the kernel would kill a VM, so this is never waived. */
    double free_bytes =
        h->capacity[RESOURCE_MEMORY] - h->used[RESOURCE_MEMORY] - h->leaving_used_bytes;
    return used_bytes <= free_bytes ||
           is_short(group, to, REFUSAL_PHYSICAL_MEMORY, used_bytes, free_bytes, fit);
}
