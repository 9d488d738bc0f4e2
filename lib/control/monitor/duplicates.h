/*
 * Raises alarms about VMs that run twice, or are about to. A VM is identified by its UUID, by its
 * name and by the disks that it can write to, and autostart counts as running.
 */
#pragma once

#include "control/state/state.h"

GPtrArray *duplicates_conflict_array_new(void);

/* Call before each plan: the first for each VM, and then the second. */
void duplicates_check_copies(Controller *controller, InventoryVm *vm);
void duplicates_check_conflicts(Controller *controller);

/* These add a new sentence for each alarm. */
void duplicates_list_copies(const InventoryVm *vm, GPtrArray *alarms);
void duplicates_list_conflicts(const Controller *controller, GPtrArray *alarms);
