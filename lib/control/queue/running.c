#include "control/queue/running.h"

#include <inttypes.h>

#include "control/inventory/vm.h"
#include "control/queue/batch.h"

void running_begin(Controller *controller, Operation *op)
{
    operation_keep_config(controller, op);
    g_ptr_array_add(controller->running, op);
    op->driver->begin(controller, op);
}

void running_resume(Controller *controller, Operation *op)
{
    operation_keep_config(controller, op);
    g_ptr_array_add(controller->running, op);
    op->driver->resume(controller, op);
}

void running_tick(Controller *controller)
{
    /* Backwards, because an operation that ends leaves the array. */
    for (guint i = controller->running->len; i-- > 0;) {
        Operation *op = controller->running->pdata[i];

        if (op->driver->tick)
            op->driver->tick(controller, op);
        if (!stage_is_final(op->info.stage) && controller_is_due(controller, op->timer_ms))
            op->driver->stages[op->info.stage].on_timer(controller, op);
    }
}

/* An abort slows the migration down on purpose. */
static void take_progress(Operation *op, const MigrationProgress *progress)
{
    op->info.progress = *progress;
    if (op->info.stage == STAGE_RUNNING && progress->bytes_per_s > 0) {
        op->rate_sum += (double)progress->bytes_per_s;
        op->rate_samples++;
    }
}

void running_take_answer(Controller *controller, const Event *event)
{
    for (guint i = 0; event->id != 0 && i < controller->running->len; i++) {
        Operation *op = controller->running->pdata[i];
        const StageHandler *stage = &op->driver->stages[op->info.stage];

        if (op->awaited_id != event->id)
            continue;
        if (event->type == EVENT_PROGRESS) {
            take_progress(op, &event->progress);
        } else if (event->type == stage->answer) {
            op->awaited_id = 0;
            stage->on_answer(controller, op, event);
        }
        return;
    }
}

void running_requeue(Controller *controller, Operation *op, InventoryHost *to)
{
    g_ptr_array_remove(controller->running, op);
    op->vm->operation = NULL;
    vm_outdate_sums(op->vm);
    op->to = to;
    op->timer_ms = NEVER;
    replace_text(&op->info.to, to->name);
    g_clear_pointer(&op->to_boot_id, g_free);
    g_clear_pointer(&op->config, control_config_unref);
    operation_set_stage(controller, op, STAGE_QUEUED, NULL);
    discard_plan(controller);
}

void running_end(Controller *controller, Operation *op, Stage stage, const char *detail)
{
    Cause cause = op->info.cause;
    bool awaited = cause == CAUSE_DRAIN || cause == CAUSE_PLACEMENT || cause == CAUSE_OPERATOR ||
                   cause == CAUSE_RECOVERY;

    g_ptr_array_remove(controller->running, op);
    operation_close(controller, op, stage, detail);
    if (stage != STAGE_DONE) {
        g_autofree char *why = g_strdup_printf("it needed #%" PRId64 " to succeed", op->info.id);

        batch_drop(controller, op->batch, STAGE_DROPPED, why);
    }
    op->driver->ended(controller, op);
    controller->executor_due = true;
    controller_wake_at(controller, controller->now.ms);

    /* The next plan waits for its interval, unless somebody is waiting or something went wrong. */
    controller->planning.dirty = true;
    if (awaited || stage == STAGE_FAILED || stage == STAGE_CANCELLED)
        replan_soon(controller);
}
