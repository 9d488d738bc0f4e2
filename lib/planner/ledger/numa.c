/*
 * Hosts do not report which node holds how much of a VM. So each VM is taken to be spread over the
 * nodes that it may use in proportion to their memory, and so is the host's own memory.
 */
#include "planner/ledger/numa.h"

#include "model/cpu_set.h"
#include "planner/ledger/ledger_private.h"

static const NumaNode *node_at(const HostFacts *facts, guint n)
{
    return &g_array_index(facts->numa_nodes, NumaNode, n);
}

/* The lowest number in `list` that is not in `present`, or -1. */
static int first_missing(const char *list, const CpuSet *present)
{
    CpuSet needed;
    int end = list && cpu_set_parse(list, &needed) ? cpu_set_end(&needed) : 0;

    for (int number = 0; number < end; number++)
        if (cpu_set_has(&needed, number) && !cpu_set_has(present, number))
            return number;
    return -1;
}

bool numa_has_bindings(const VmNeeds *needs, const HostFacts *facts, Refusal *refusal)
{
    if ((!needs->bound_nodes && !needs->bound_threads) || !facts->numa_nodes)
        return true;

    CpuSet nodes = {0}, threads = {0}, of_node;
    for (guint n = 0; n < facts->numa_nodes->len; n++) {
        const NumaNode *node = node_at(facts, n);

        if (node->memory_bytes > 0)
            cpu_set_add(&nodes, node->id);
        if (node->threads && cpu_set_parse(node->threads, &of_node))
            cpu_set_merge(&threads, &of_node);
    }

    int node = first_missing(needs->bound_nodes, &nodes);
    int thread = cpu_set_count(&threads) > 0 ? first_missing(needs->bound_threads, &threads) : -1;
    if (node >= 0)
        return refuse(refusal, (Refusal){.code = REFUSAL_NODE, .need = node});
    return thread < 0 || refuse(refusal, (Refusal){.code = REFUSAL_OFFLINE_THREAD, .need = thread});
}

/* The share of the memory of the nodes in `list` (NULL for all) that is on the `wanted` ones. */
static double share_on(const HostFacts *facts, const char *list, const CpuSet *wanted)
{
    CpuSet used;
    bool uses_all = !list || !cpu_set_parse(list, &used);
    double total_bytes = 0, wanted_bytes = 0;

    for (guint n = 0; n < facts->numa_nodes->len; n++) {
        const NumaNode *node = node_at(facts, n);

        if (!uses_all && !cpu_set_has(&used, node->id))
            continue;
        total_bytes += (double)node->memory_bytes;
        wanted_bytes += cpu_set_has(wanted, node->id) ? (double)node->memory_bytes : 0;
    }
    return total_bytes > 0 ? wanted_bytes / total_bytes : 0;
}

/* What `vm` takes from `pool`, or from ordinary memory if that is NULL, on the `wanted` nodes. */
static int64_t taken_bytes(const Ledger *ledger, int vm, int host, const LedgerPool *pool,
                           const CpuSet *wanted)
{
    const HostFacts *facts = ledger->snapshot->hosts[host].spec->facts;

    if (ledger_pool(ledger, vm, host) != pool)
        return 0;
    return (int64_t)((double)ledger->vms[vm].memory_bytes *
                     share_on(facts, ledger->snapshot->vms[vm].spec->needs.bound_nodes, wanted));
}

/* The kernel kills a VM whose nodes are full, so memory_overcommit adds nothing here. */
static int64_t room_bytes(const Ledger *ledger, const MoveGroup *group, int vm, int to,
                          const CpuSet *wanted)
{
    const HostSpec *spec = ledger->snapshot->hosts[to].spec;
    const LedgerPool *pool = ledger_pool(ledger, vm, to);
    int64_t total_bytes = pool ? pool->total_bytes : host_allocatable_bytes(spec, 1);
    int64_t room = (int64_t)((double)total_bytes * share_on(spec->facts, NULL, wanted));

    room -= pool ? pool->leaving_bytes : ledger->hosts[to].leaving_allocated_bytes;
    LEDGER_EACH_VM (ledger, to, other)
        room -= taken_bytes(ledger, other, to, pool, wanted);
    for (int n = 0; n < group->count; n++)
        if (move_group_vm(group, n) != vm)
            room -= taken_bytes(ledger, move_group_vm(group, n), to, pool, wanted);
    return room;
}

bool numa_admits(const Ledger *ledger, const MoveGroup *group, int to, Refusal *refusal)
{
    const HostFacts *facts = ledger->snapshot->hosts[to].spec->facts;

    for (int n = 0; facts && facts->numa_nodes && n < group->count; n++) {
        int vm = move_group_vm(group, n);
        const VmSpec *spec = ledger->snapshot->vms[vm].spec;
        CpuSet wanted;

        /* A VM that may use every node is limited only by the host's memory. */
        if (!spec->needs.bound_strictly || !spec->needs.bound_nodes ||
            !cpu_set_parse(spec->needs.bound_nodes, &wanted) || share_on(facts, NULL, &wanted) == 1)
            continue;

        int64_t room = room_bytes(ledger, group, vm, to, &wanted);
        if (spec->memory_bytes > room)
            return refuse(refusal, (Refusal){.code = REFUSAL_NODE_MEMORY,
                                             .vm = vm,
                                             .host = to,
                                             .need = (double)spec->memory_bytes,
                                             .have = (double)room,
                                             .text = spec->needs.bound_nodes});
    }
    return true;
}

int64_t numa_held_bytes(const Ledger *ledger, int vm, const Refusal *refusal)
{
    CpuSet wanted;

    cpu_set_parse(refusal->text, &wanted);
    return taken_bytes(ledger, vm, refusal->host, ledger_pool(ledger, refusal->vm, refusal->host),
                       &wanted);
}
