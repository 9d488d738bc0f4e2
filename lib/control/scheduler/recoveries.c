#include "control/scheduler/recoveries.h"

#include "control/monitor/suspects.h"
#include "control/queue/batch.h"
#include "control/scheduler/executor.h"

void recoveries_add_fences(Controller *controller, GPtrArray *batches)
{
    for (guint i = 0; i < controller->hosts->len; i++) {
        const InventoryHost *host = controller->hosts->pdata[i];

        if (!host->recovery.suspect || host->recovery.operation)
            continue;

        g_autofree char *why_not = suspects_why_hold_back(controller, host, controller->now.ms);
        g_autofree char *reason = g_strdup_printf(
            "neither its agent nor its libvirt has answered for %s; its guests are then restarted "
            "on other hosts",
            units_duration(controller->config->recovery.after_ms).text);

        if (why_not)
            continue;

        Batch *batch = batch_new();

        batch_add_action(
            controller, batch,
            &(Action){ACTION_FENCE, CAUSE_RECOVERY, .to = host->index, .reason = reason}, NULL);
        g_ptr_array_insert(batches, 0, batch);
    }
}

static void note_unresolved(const Controller *controller, const Vm *planned, const char *reason)
{
    const InventoryVm *vm = g_hash_table_lookup(controller->vms_by_key, vm_spec_key(planned->spec));

    if (vm && vm->protection)
        replace_text(&vm->protection->unresolved, planned->frozen ? NULL : reason);
}

void recoveries_take_restarts(Controller *controller, const Plan *plan, GPtrArray *batches)
{
    for (guint i = 0; i < plan->unresolved->len; i++) {
        const Unresolved *item = &g_array_index(plan->unresolved, Unresolved, i);

        if (item->kind == CAUSE_RECOVERY)
            note_unresolved(controller, &plan->snapshot->vms[item->vm], item->reason);
    }
    if (!gate_check(controller, GATE_BEGIN_REQUESTED, NULL))
        return;
    for (guint i = 0; i < batches->len;) {
        const Operation *goal = batch_goal(batches->pdata[i]);

        if (!operation_is_restart(goal)) {
            i++;
            continue;
        }
        if (goal->vm->protection)
            g_clear_pointer(&goal->vm->protection->unresolved, g_free);
        executor_enqueue(controller, g_ptr_array_steal_index(batches, i));
    }
}

void recoveries_tick(Controller *controller)
{
    for (guint i = 0; i < controller->batches->len; i++) {
        const Operation *goal = batch_goal(controller->batches->pdata[i]);
        const Protection *protection = operation_is_restart(goal) ? goal->vm->protection : NULL;

        if (protection && protection->error && goal->info.stage == STAGE_QUEUED)
            controller->executor_due |= controller_is_due(controller, protection->retry_ms);
    }
}
