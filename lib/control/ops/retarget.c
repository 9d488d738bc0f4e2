#include "control/ops/retarget.h"

#include "control/inventory/snapshot.h"
#include "control/ops/transfer_state.h"
#include "control/queue/running.h"
#include "planner/planner.h"

/* A refusal may lie with the VM, and then every host would give it. */
#define MAX_PASSED_OVER 8

static InventoryHost *choose(const Controller *controller, Operation *op)
{
    op->vm->operation = NULL;

    g_autoptr(Snapshot) snapshot = snapshot_for_request(controller, op->vm);

    op->vm->operation = op;
    if (op->copies)
        snapshot_allow_copies(snapshot);
    if (op->vm->slot == NO_VM)
        return NULL;
    for (int host = 0; host < snapshot->host_count; host++) {
        if (host == op->to->index ||
            strings_contain(transfer_of(op)->passed_over, snapshot->hosts[host].spec->name))
            vm_exclude_host(&snapshot->vms[op->vm->slot], host, "it was passed over");
    }

    g_autoptr(Plan) plan =
        planner_move(snapshot, controller->config->policy, op->vm->slot, NO_HOST, NULL);
    const Action *action =
        plan && plan->actions->len == 1 ? &g_array_index(plan->actions, Action, 0) : NULL;

    return action && action->from == op->from->index ? controller->hosts->pdata[action->to] : NULL;
}

bool retarget(Controller *controller, Operation *op)
{
    Transfer *transfer = op->data;
    guint tried = transfer->passed_over ? g_strv_length(transfer->passed_over) : 0;
    bool wanted = op->any_target && op->batch->operations->len == 1 && tried < MAX_PASSED_OVER;
    InventoryHost *next = wanted ? choose(controller, op) : NULL;

    if (!next)
        return false;

    g_autofree char *error = g_steal_pointer(&op->error);

    operation_notice(controller, op, LEVEL_INFO, "warning", "passed over", error);
    strings_add(&transfer->passed_over, op->to->name);
    transfer->preparation = PREPARATION_NONE;
    g_free(op->info.reason);
    op->info.reason =
        g_strdup_printf("the operator asked for %s to move, and %s was passed over: %s",
                        op->info.vm, op->to->name, error);
    running_requeue(controller, op, next);
    return true;
}
