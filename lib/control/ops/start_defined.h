/* The part of the start driver that starts a stopped VM from the definition that its host has. */
#pragma once

#include "control/ops/transfer_state.h"

extern const TransferKind start_defined_kind;

/* Fails, with a clause, unless the VM is stopped and starting it could not make a second copy. */
bool start_defined_check(const Controller *controller, const InventoryVm *vm, GError **error);

/* The part of that check which concerns other VMs, and other copies of its disks. */
bool start_defined_check_conflicts(const Controller *controller, const InventoryVm *vm,
                                   const InventoryHost *host, GError **error);
