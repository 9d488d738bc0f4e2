#include "control/monitor/unresponsive.h"

static char *describe(const InventoryVm *vm)
{
    return g_strdup_printf("%s on %s is unresponsive: its QEMU does not answer libvirt, and it is "
                           "not moved until it does; check that process and its storage",
                           vm->spec->name, vm->unresponsive_on->name);
}

void unresponsive_note(Controller *controller, InventoryVm *vm, const InventoryHost *host,
                       bool unresponsive)
{
    if (unresponsive && !vm->unresponsive_on) {
        vm->unresponsive_on = host;

        g_autofree char *text = describe(vm);

        effects_notice(controller->effects, LEVEL_ERROR, "alarm", host->name, vm->spec->name, "%s",
                       text);
    } else if (!unresponsive && vm->unresponsive_on == host) {
        vm->unresponsive_on = NULL;
        effects_notice(controller->effects, LEVEL_INFO, "vm_responsive", host->name, vm->spec->name,
                       "%s on %s is no longer unresponsive", vm->spec->name, host->name);
        replan_soon(controller);
    }
}

void unresponsive_list_alarms(const InventoryVm *vm, GPtrArray *alarms)
{
    if (vm->unresponsive_on)
        g_ptr_array_add(alarms, describe(vm));
}
