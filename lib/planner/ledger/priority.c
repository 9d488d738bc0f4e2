#include "planner/ledger/priority.h"

#include <string.h>

#include "planner/ledger/affinity.h"
#include "planner/ledger/ranking.h"

/* Of Ranked: the priorities that are in use, in rising order and with repeats. */
static GArray *rank_priorities(const Snapshot *snapshot)
{
    GArray *ranking = ranking_new();

    for (int vm = 0; vm < snapshot->vm_count; vm++) {
        int priority = snapshot->vms[vm].spec->priority;

        if (vm == 0 || priority != snapshot->vms[vm - 1].spec->priority)
            ranking_add(ranking, priority, priority);
    }
    ranking_sort(ranking);
    return ranking;
}

/* With more priorities than levels, neighbours share a level. */
PriorityLevels priority_levels(const Snapshot *snapshot)
{
    g_autoptr(GArray) ranking = rank_priorities(snapshot);
    g_autoptr(GArray) distinct = g_array_new(false, false, sizeof(int));

    for (guint n = 0; n < ranking->len; n++)
        if (n == 0 || ranking_at(ranking, n) != ranking_at(ranking, n - 1))
            g_array_append_val(distinct, g_array_index(ranking, Ranked, n).index);

    PriorityLevels levels = {.count = CLAMP((int)distinct->len, 1, MAX_PRIORITY_LEVELS)};
    for (int level = 0; level < levels.count - 1; level++)
        levels.highest[level] =
            g_array_index(distinct, int, (level + 1) * distinct->len / levels.count - 1);
    levels.highest[levels.count - 1] = G_MAXINT;
    return levels;
}

int priority_level_of_vm(const Ledger *ledger, int vm)
{
    int level = 0;

    while (level < ledger->priorities.count - 1 &&
           ledger->snapshot->vms[vm].spec->priority > ledger->priorities.highest[level])
        level++;
    return level;
}

int priority_level_of_group(const Ledger *ledger, const MoveGroup *group)
{
    int highest = 0;

    for (int n = 0; n < group->count; n++) {
        int level = priority_level_of_vm(ledger, move_group_vm(group, n));

        highest = MAX(highest, level);
    }
    return highest;
}

int priority_level_of_host(const Ledger *ledger, int host)
{
    int highest = 0;

    if (ledger->priorities.count == 1)
        return 0;
    LEDGER_EACH_VM (ledger, host, vm) {
        int level = priority_level_of_vm(ledger, vm);

        highest = MAX(highest, level);
    }
    return highest;
}

static int priority_with_group(const Ledger *ledger, int vm)
{
    const Vm *vms = ledger->snapshot->vms;
    int highest = vms[vm].spec->priority;

    if (vms[vm].state == VM_STOPPED || affinity_count_of(ledger->rules, vm) == 0)
        return highest;

    g_autoptr(GArray) group = g_array_new(false, false, sizeof(int));
    affinity_group(ledger->rules, ledger->snapshot, vm, 0, true, group);
    for (guint n = 0; n < group->len; n++)
        highest = MAX(highest, vms[g_array_index(group, int, n)].spec->priority);
    return highest;
}

/* Each item holds its VM at `vm_offset`. */
static void sort_items(const Ledger *ledger, GArray *items, size_t vm_offset, PriorityOrder order)
{
    if (ledger->priorities.count == 1)
        return;

    size_t size = g_array_get_element_size(items);
    g_autoptr(GArray) before = g_array_copy(items);
    g_autoptr(GArray) ranking = ranking_new();

    for (guint n = 0; n < items->len; n++) {
        int vm = G_STRUCT_MEMBER(int, items->data + n * size, vm_offset);

        ranking_add(ranking, (int)n, order * priority_with_group(ledger, vm));
    }
    ranking_sort(ranking);
    for (guint n = 0; n < items->len; n++)
        memcpy(items->data + n * size, before->data + ranking_at(ranking, n) * size, size);
}

void priority_sort(const Ledger *ledger, GArray *vms, PriorityOrder order)
{
    sort_items(ledger, vms, 0, order);
}

void priority_sort_ranking(const Ledger *ledger, GArray *vms, PriorityOrder order)
{
    sort_items(ledger, vms, offsetof(Ranked, index), order);
}
