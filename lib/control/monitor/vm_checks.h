/*
 * Asks a VM's own host whether the VM can migrate at all. That settles its likely blockers, and
 * tells whether a failed migration lay with the VM or with its target. A refusal is recorded
 * against the VM, and the question is repeated, ever more seldom, until the refusal ends.
 *
 * libvirt runs the question as a migration job, and refuses a second job for the same VM. So no
 * other question and no migration begins until the answer has come or the wait for it has ended.
 */
#pragma once

#include "control/state/state.h"

/* Sends the VM's check if one is due, and returns whether it did. Call it before each plan. */
bool vm_checks_send(Controller *controller, InventoryVm *vm);

void vm_checks_take(Controller *controller, const Event *event);

/* Makes a check due. If it finds a refusal, that replaces the back-off from `target`. */
void vm_checks_note_failure(InventoryVm *vm, const InventoryHost *target);

/* The operator asks for a move. That ends a refusal, unless the VM has a likely blocker. */
void vm_checks_note_request(Controller *controller, InventoryVm *vm);

/* Makes the checks of a host's refused VMs due, because the operator may have fixed the cause. */
void vm_checks_repeat_on(const InventoryHost *host);
