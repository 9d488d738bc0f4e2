#include "control/interface/vm_access.h"

#include "base/error.h"
#include "control/inventory/vm.h"
#include "control/state/gate.h"

bool controller_access_vm(const Controller *controller, const char *name, Instant now,
                          VmAddress *address, GError **error)
{
    if (!gate_check(controller, GATE_BEGIN_REQUESTED, error))
        return false;

    const InventoryVm *vm = inventory_find_vm(controller, name, error);
    if (!vm)
        return false;

    Location location = vm_locate(vm, now.ms);
    name = vm->spec->name;

    /* A migration's target already has its copy of the XML, so a change would be lost. */
    if (vm->operation || (location.towards && !location.duplicate))
        return error_set(error, ERROR_REFUSED,
                         "%s is being moved or started; try again when that has ended", name);
    if (location.doubt)
        return error_set(error, ERROR_REFUSED, "%s is being left alone: %s", name, location.doubt);
    if (!location.host || !location.host->config)
        return error_set(error, ERROR_REFUSED, "no host reports %s just now", name);
    *address = (VmAddress){vm_spec_key(vm->spec), location.host->name};
    return true;
}
