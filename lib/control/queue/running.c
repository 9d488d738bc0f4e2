#include "control/queue/running.h"

#include <inttypes.h>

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

void running_take_answer(Controller *controller, const Event *event)
{
    for (guint i = 0; event->id != 0 && i < controller->running->len; i++) {
        Operation *op = controller->running->pdata[i];
        const StageHandler *stage = &op->driver->stages[op->info.stage];

        if (op->awaited_id != event->id)
            continue;
        if (event->type == EVENT_PROGRESS) {
            op->info.progress = event->progress;
        } else if (event->type == stage->answer) {
            op->awaited_id = 0;
            stage->on_answer(controller, op, event);
        }
        return;
    }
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
