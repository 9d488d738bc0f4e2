#include "control/monitor/manual_moves.h"

#include "control/inventory/host.h"
#include "control/state/persist.h"

static void record(Controller *controller, const InventoryVm *vm, const InventoryHost *to)
{
    OperationInfo row = {
        .id = persist_next_id(controller),
        .category = CATEGORY_MANUAL,
        .type = ACTION_MIGRATE,
        .cause = CAUSE_OPERATOR,
        .stage = STAGE_DONE,
        .vm = g_strdup(vm->spec->name),
        .vm_key = g_strdup(vm->key),
        .from = g_strdup(vm->ran_on->name),
        .to = g_strdup(to->name),
        .reason = g_strdup("it was moved without placerd"),
        .created_wall_ms = controller->now.wall_ms,
    };

    g_array_append_val(controller->effects->history, row);
}

/*
 * The two hosts' reports are out of step, so a VM on the move may be seen on both or on neither.
 * Only a sighting that leaves no doubt counts. A silent host may still run its copy.
 */
void manual_moves_check(Controller *controller, InventoryVm *vm, const Location *location)
{
    if (location->host == vm->ran_on || !location->host || location->state == VM_STOPPED ||
        location->towards || location->doubt || vm->operation ||
        !host_is_reporting(location->host, controller->now.ms) ||
        controller->holds[HOLD_TAKEOVER] || !persist_is_enabled(controller))
        return;
    if (observation_is_active(vm_observation(vm, vm->ran_on)))
        return;
    if (location->host == vm->may_arrive_on)
        vm->may_arrive_on = NULL;
    else if (vm->ran_on && vm->ran_on->config)
        record(controller, vm, location->host);
    vm->ran_on = location->host;
}

void manual_moves_forget(Controller *controller)
{
    for (guint i = 0; i < controller->vms->len; i++)
        ((InventoryVm *)controller->vms->pdata[i])->ran_on = NULL;
}
