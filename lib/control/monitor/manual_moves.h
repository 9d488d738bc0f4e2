/* Notes in the history each VM that has come to run on another host without placerd. */
#pragma once

#include "control/inventory/vm.h"

/* `location` is the VM's vm_locate(). */
void manual_moves_check(Controller *controller, InventoryVm *vm, const Location *location);

/* For when another daemon may have moved VMs. */
void manual_moves_forget(Controller *controller);
