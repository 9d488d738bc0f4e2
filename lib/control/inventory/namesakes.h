/*
 * libvirt refuses a VM on a host that defines another of the same name. A snapshot shows a VM only
 * where it is located, so the planner cannot see its definitions on other hosts by itself.
 */
#pragma once

#include "control/inventory/vm.h"

GHashTable *namesakes_new(void);

/* Notes where else `vm` is defined. It must just have been added to the snapshot. */
void namesakes_note(GHashTable *namesakes, const Snapshot *snapshot, const InventoryVm *vm);

/* Excludes those hosts for the other VMs of the same name. */
void namesakes_exclude(GHashTable *namesakes, Snapshot *snapshot);
