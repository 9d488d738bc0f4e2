#include "control/queue/batch.h"

#include "control/state/persist.h"

static void clear_source_plan(void *data)
{
    plan_unref(((SourcePlan *)data)->plan);
}

void batch_set_source_plan(Batch *batch, SourcePlan *source_plan)
{
    if (source_plan)
        g_rc_box_acquire(source_plan);
    if (batch->source_plan)
        g_rc_box_release_full(batch->source_plan, clear_source_plan);
    batch->source_plan = source_plan;
}

Batch *batch_new(void)
{
    Batch *batch = g_new0(Batch, 1);

    batch->operations = g_ptr_array_new_with_free_func((GDestroyNotify)operation_free);
    return batch;
}

void batch_free(Batch *batch)
{
    if (!batch)
        return;
    batch_set_source_plan(batch, NULL);
    g_ptr_array_unref(batch->operations);
    g_free(batch);
}

void batch_add(Batch *batch, Operation *op)
{
    op->batch = batch;
    g_ptr_array_add(batch->operations, op);
}

Operation *batch_add_action(Controller *controller, Batch *batch, const Action *action,
                            const Snapshot *snapshot)
{
    Operation *op = operation_new(controller, action->type);
    InventoryHost **hosts = (InventoryHost **)controller->hosts->pdata;

    if (operation_kind(op)->has_vm) {
        op->info.vm = g_strdup(snapshot->vms[action->vm].spec->name);
        op->info.vm_key = g_strdup(vm_spec_key(snapshot->vms[action->vm].spec));
    }
    if (operation_kind(op)->has_source) {
        op->info.from = g_strdup(hosts[action->from]->name);
        op->offline = snapshot->vms[action->vm].state == VM_STOPPED;
        op->copies = storage_array_length(snapshot->vms[action->vm].local_disks) > 0;
    }
    op->info.to = g_strdup(hosts[action->to]->name);
    op->info.cause = action->cause;
    op->info.reason = g_strdup(action->reason);
    op->info.created_wall_ms = controller->now.wall_ms;
    op->waivers = action->waivers;
    operation_bind(controller, op);
    batch_add(batch, op);
    return op;
}

GPtrArray *batch_split_plan(Controller *controller, Plan *plan, bool save_plan)
{
    GPtrArray *batches = g_ptr_array_new_with_free_func((GDestroyNotify)batch_free);
    SourcePlan *source_plan = g_rc_box_new0(SourcePlan);
    Batch *batch = NULL;

    source_plan->plan = plan_ref(plan);
    for (guint i = 0; i < plan->actions->len; i++) {
        const Action *action = &g_array_index(plan->actions, Action, i);

        if (!batch || action->batch != action[-1].batch) {
            batch = batch_new();
            batch_set_source_plan(batch, save_plan ? source_plan : NULL);
            g_ptr_array_add(batches, batch);
        }
        batch_add_action(controller, batch, action, plan->snapshot);
    }
    g_rc_box_release_full(source_plan, clear_source_plan);
    return batches;
}

Operation *batch_goal(const Batch *batch)
{
    return batch->operations->pdata[batch->operations->len - 1];
}

GatePurpose batch_gate_purpose(const Batch *batch)
{
    const OperationInfo *goal = &batch_goal(batch)->info;
    bool plain_start = goal->type == ACTION_START && batch->operations->len == 1;

    /* Restarts complete a fence, which was ordered, approved or allowed. */
    if (batch->committed || operation_is_restart(batch_goal(batch)))
        return GATE_BEGIN_REQUESTED;
    return goal->cause == CAUSE_DRAIN || goal->type == ACTION_FENCE || plain_start
               ? GATE_BEGIN_PLANNED
               : GATE_BEGIN_OPTIONAL;
}

bool batch_is_proposal(const Batch *batch)
{
    return batch_goal(batch)->info.stage == STAGE_PROPOSED;
}

bool batch_is_over(const Batch *batch)
{
    for (guint i = 0; i < batch->operations->len; i++) {
        if (!stage_is_final(((const Operation *)batch->operations->pdata[i])->info.stage))
            return false;
    }
    return true;
}

void batch_publish(Controller *controller, Batch *batch, Stage stage)
{
    for (guint i = 0; i < batch->operations->len; i++) {
        Operation *op = batch->operations->pdata[i];

        if (op->info.id == 0)
            op->info.id = persist_next_id(controller);
        op->info.batch_id = ((const Operation *)batch->operations->pdata[0])->info.id;
        op->info.plan_id = batch->source_plan ? batch->source_plan->id : 0;
        operation_set_stage(controller, op, stage, NULL);
    }
}

void batch_commit(Controller *controller, Batch *batch)
{
    SourcePlan *source_plan = batch->source_plan;

    if (source_plan && source_plan->id == 0) {
        Command *command = controller_command(controller, COMMAND_SAVE_PLAN);

        source_plan->id = ++controller->last_plan_id;
        command->save_plan.plan = plan_ref(source_plan->plan);
        command->save_plan.id = source_plan->id;
        controller->unsaved = true;
    }
    batch->committed = true;
    batch_publish(controller, batch, STAGE_QUEUED);
    batch_set_source_plan(batch, NULL);
}

void batch_drop(Controller *controller, Batch *batch, Stage stage, const char *why)
{
    for (guint i = 0; i < batch->operations->len; i++) {
        Operation *op = batch->operations->pdata[i];

        if (!operation_has_begun(op))
            operation_close(controller, op, stage, why);
    }
}

void batch_drop_where(Controller *controller, bool (*matches)(const Operation *op), const char *why)
{
    for (guint i = 0; i < controller->batches->len; i++) {
        Batch *batch = controller->batches->pdata[i];

        for (guint j = 0; batch->committed && j < batch->operations->len; j++) {
            const Operation *op = batch->operations->pdata[j];

            if (!operation_has_begun(op) && matches(op))
                batch_drop(controller, batch, STAGE_DROPPED, why);
        }
    }
}

Operation *batch_find_operation(const Controller *controller, int64_t id)
{
    for (guint i = 0; id != 0 && i < controller->batches->len; i++) {
        const Batch *batch = controller->batches->pdata[i];

        for (guint j = 0; j < batch->operations->len; j++) {
            Operation *op = batch->operations->pdata[j];

            if (op->info.id == id && !stage_is_final(op->info.stage))
                return op;
        }
    }
    return NULL;
}

void batch_drop_uncommitted(Controller *controller)
{
    for (guint i = 0; i < controller->batches->len; i++) {
        Batch *batch = controller->batches->pdata[i];

        if (!batch->committed && !batch_is_proposal(batch))
            batch_drop(controller, batch, STAGE_DROPPED, NULL);
    }
}

void discard_plan(Controller *controller)
{
    batch_drop_uncommitted(controller);
    controller->planning.outdated = true;
    controller->executor_due = true;
    controller_wake_at(controller, controller->now.ms);
    replan_soon(controller);
}
