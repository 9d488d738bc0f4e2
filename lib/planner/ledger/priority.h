/*
 * VMs of higher priority get room first and are moved last. A search that picks VMs to move runs
 * once for each level of priority, the lowest first, and may pick only the VMs up to that level.
 * A move group has the priority of its highest member.
 */
#pragma once

#include "planner/ledger/types.h"

/* Finds Ledger.priorities. If all VMs have the same priority, there is one level. */
PriorityLevels priority_levels(const Snapshot *snapshot);

/* From 0, the lowest, to Ledger.priorities.count - 1. */
int priority_level_of_vm(const Ledger *ledger, int vm);
int priority_level_of_group(const Ledger *ledger, const MoveGroup *group);
int priority_level_of_host(const Ledger *ledger, int host); /* its highest VM's; 0 if empty */

typedef enum {
    LOWEST_FIRST = 1,
    HIGHEST_FIRST = -1,
} PriorityOrder;

/* These sort VMs by their groups' priority, and keep the order of equals. */
void priority_sort(const Ledger *ledger, GArray *vms, PriorityOrder order);         /* of int */
void priority_sort_ranking(const Ledger *ledger, GArray *vms, PriorityOrder order); /* of Ranked */
