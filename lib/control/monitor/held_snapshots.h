/*
 * Keeps a VM's snapshots and checkpoints while it moves, and then defines them wherever it is. The
 * record outlives the operation, so a crash or a silent host only delays that.
 */
#pragma once

#include "control/state/state.h"

/* Stores the metadata in an operation's manifest, before the command that takes it off the VM. */
void held_snapshots_keep(Controller *controller, const Operation *op);

/* Notes the host on which libvirt has found the VM, after its migration. */
void held_snapshots_settle(Controller *controller, InventoryVm *vm, const InventoryHost *host);

void held_snapshots_forget(Controller *controller, InventoryVm *vm);
bool held_snapshots_restore(Controller *controller, InventoryVm *vm, GVariant *record,
                            GError **error);

/* Sends the commands that are due. */
void held_snapshots_tick(Controller *controller);
void held_snapshots_take_answer(Controller *controller, const Event *event);

/* Takes EVENT_DISCARD_SNAPSHOTS. */
bool held_snapshots_discard(Controller *controller, const Event *event, GError **error);

void held_snapshots_list_alarms(const Controller *controller, GPtrArray *alarms);
