#include "control/start_request.h"

#include "control/inventory/host.h"
#include "control/inventory/snapshot.h"
#include "control/inventory/vm.h"
#include "control/ops/start_defined.h"
#include "control/queue/batch.h"
#include "control/requests.h"

/* The plan shows the VM as waiting, so the move of its definition is added here. */
static Batch *make_batch(Controller *controller, const Plan *plan, const Snapshot *before, int vm)
{
    Batch *batch = batch_new();

    for (guint i = 0; i < plan->actions->len; i++) {
        Action action = g_array_index(plan->actions, Action, i);
        bool is_start = action.type == ACTION_START && action.vm == vm;
        int home = before->vms[vm].host;

        if (is_start && action.to != home) {
            Action move = {ACTION_MIGRATE, CAUSE_OPERATOR, .vm = vm, .from = home, .to = action.to};

            move.reason = (char *)"its definition moves to the host that is to start it";
            move.waivers = action.waivers;
            batch_add_action(controller, batch, &move, before);
        }
        action.cause = is_start ? CAUSE_OPERATOR : action.cause;
        batch_add_action(controller, batch, &action, before);
    }
    return batch;
}

static bool order_start(Controller *controller, InventoryVm *vm, const InventoryHost *target,
                        GError **error)
{
    if (!start_defined_check(controller, vm, error)) {
        g_prefix_error(error, "%s cannot be started: ", vm->spec->name);
        return false;
    }

    g_autoptr(Snapshot) snapshot = snapshot_for_request(controller, vm);
    g_autoptr(Plan) plan = planner_start(snapshot, controller->config->policy, vm->slot,
                                         target ? target->index : NO_HOST, error);

    if (!plan ||
        !request_carry_out(controller, make_batch(controller, plan, snapshot, vm->slot), error))
        return false;
    vm_clear_backoffs(controller, vm);
    controller->last_start_ms = controller->now.ms;
    return true;
}

bool request_start(Controller *controller, const Event *event, GError **error)
{
    const char *host = event->request.host;
    InventoryVm *vm = inventory_find_vm(controller, event->request.vm, error);
    const InventoryHost *target = vm && host ? inventory_find_host(controller, host, error) : NULL;

    if (!vm || (host && !target))
        return false;

    const Operation *pending = request_find_pending(controller, vm, NULL);
    const Operation *open = pending && pending->info.type == ACTION_START ? pending : NULL;
    Location location = vm_locate(vm, controller->now.ms);
    const InventoryHost *there = open ? open->to : location.host;

    if (!open &&
        (!there || location.state != VM_RUNNING || !host_is_reporting(there, controller->now.ms)))
        return order_start(controller, vm, target, error);
    if (target && target != there)
        return error_set(error, ERROR_REFUSED, "%s %s on %s; `placerctl migrate` moves it",
                         vm->spec->name, open ? "is being started" : "already runs", there->name);
    return open ? request_join(controller, open)
                : effects_unchanged(controller->effects, "%s is already running on %s",
                                    vm->spec->name, there->name);
}
