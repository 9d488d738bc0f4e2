/*
 * Keeps each VM's Protection: which host owns it, whether it ran there, and what has become of it.
 * Only the owner's definition is ever stamped, so the hook keeps every other host from starting it.
 * Ownership passes to a host that is seen to have the VM, and never on an assumption.
 */
#pragma once

#include "control/state/state.h"

/* Whether the configuration wants the VMs of this host protected. */
bool protection_is_wanted(const Controller *controller, const InventoryHost *host);

InventoryHost *protection_owner(const Controller *controller, const InventoryVm *vm);
bool protection_is_owned_by(const InventoryVm *vm, const InventoryHost *host);

/* Whether it went down with a fenced host, and waits for the planner to restart it. */
bool protection_awaits_restart(const Controller *controller, const InventoryVm *vm);

/* Whether two specs have the same writable disks. */
bool protection_have_same_disks(const VmSpec *a, const VmSpec *b);

/* Stores it. Call after each change to a stored member. */
void protection_save(Controller *controller, const InventoryVm *vm);
bool protection_restore(Controller *controller, InventoryVm *vm, GVariant *record, GError **error);

/* Call after a restore or a reload. Lists each VM on an owner that has not reported it since. */
void protection_observe_all(Controller *controller);

/* Call for each VM that a report lists, or has stopped listing. */
void protection_review(Controller *controller, InventoryVm *vm, InventoryHost *host);

/* Call when an operation has put its VM on its target. */
void protection_note_arrival(Controller *controller, const Operation *op);

/* Call once it is defined there. `left_on` is a fenced source that keeps a definition, or NULL. */
void protection_note_finish(Controller *controller, InventoryVm *vm, const InventoryHost *left_on);

/* Call when a migration that had begun has ended without that. */
void protection_note_failed_move(Controller *controller, const Operation *op, bool outcome_known);

/* Call when the host is known to be off. Its running VMs are then lost. Returns their number. */
int protection_lose_vms(Controller *controller, InventoryHost *host);

/* Whether the VM would be lost if its owner were fenced now. */
bool protection_would_be_lost(const InventoryVm *vm, const InventoryHost *owner);

/* Stops trying to start it. */
void protection_give_up(Controller *controller, InventoryVm *vm);

/* After a failure, `retry_ms` lies further ahead the longer the VM has been down. */
void protection_retry_later(Controller *controller, InventoryVm *vm, const char *error);
