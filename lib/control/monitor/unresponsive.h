/* Tells the operator of a VM whose QEMU does not answer libvirt. */
#pragma once

#include "control/state/state.h"

/* Takes in what `host` has just reported of the VM. */
void unresponsive_note(Controller *controller, InventoryVm *vm, const InventoryHost *host,
                       bool unresponsive);

void unresponsive_list_alarms(const InventoryVm *vm, GPtrArray *alarms);
