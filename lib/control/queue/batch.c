#include "control/queue/batch.h"

#include <inttypes.h>

#include "control/inventory/vm.h"
#include "control/state/persist.h"

static void free_operation(void *data)
{
    Operation *op = data;

    if (op->vm)
        op->vm->operation_count--;
    operation_clear(op);
    g_free(op);
}

static void clear_source_plan(void *data)
{
    plan_unref(((SourcePlan *)data)->plan);
}

static void set_source_plan(Batch *batch, SourcePlan *source_plan)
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

    batch->operations = g_ptr_array_new_with_free_func(free_operation);
    return batch;
}

void batch_free(Batch *batch)
{
    if (!batch)
        return;
    set_source_plan(batch, NULL);
    g_ptr_array_unref(batch->operations);
    g_free(batch);
}

Operation *batch_add(Controller *controller, Batch *batch, ActionType type, InventoryVm *vm,
                     InventoryHost *from, InventoryHost *to)
{
    Operation *op = g_new(Operation, 1);

    *op = (Operation){
        .info = {.type = type,
                 .stage = STAGE_QUEUED,
                 .vm_key = vm ? g_strdup(vm->key) : NULL,
                 .from = from ? g_strdup(from->name) : NULL,
                 .to = g_strdup(to->name),
                 .created_wall_ms = controller->now.wall_ms},
        .batch = batch,
        .vm = vm,
        .from = from,
        .to = to,
    };
    if (vm)
        vm->operation_count++;
    g_ptr_array_add(batch->operations, op);
    return op;
}

static void add_action(Controller *controller, Batch *batch, const Snapshot *snapshot,
                       const Action *action)
{
    const Vm *planned = action->vm == NO_VM ? NULL : &snapshot->vms[action->vm];
    InventoryVm *vm = planned ? inventory_obtain_vm(controller, vm_spec_key(planned->spec)) : NULL;
    InventoryHost *from = action->from == NO_HOST ? NULL : controller->hosts->pdata[action->from];
    Operation *op =
        batch_add(controller, batch, action->type, vm, from, controller->hosts->pdata[action->to]);

    op->info.cause = action->cause;
    op->info.vm = planned ? g_strdup(planned->spec->name) : NULL;
    op->info.reason = g_strdup(action->reason);
    op->waivers = action->waivers;
    op->offline = action->type == ACTION_MIGRATE && planned && planned->state == VM_STOPPED;
}

GPtrArray *batch_split_plan(Controller *controller, Plan *plan, bool keep_plan)
{
    GPtrArray *batches = g_ptr_array_new_with_free_func((GDestroyNotify)batch_free);
    SourcePlan *source_plan = g_rc_box_new0(SourcePlan);
    Batch *batch = NULL;

    source_plan->plan = plan_ref(plan);
    for (guint i = 0; i < plan->actions->len; i++) {
        const Action *action = &g_array_index(plan->actions, Action, i);

        if (!batch || action->batch != action[-1].batch) {
            batch = batch_new();
            set_source_plan(batch, keep_plan ? source_plan : NULL);
            g_ptr_array_add(batches, batch);
        }
        add_action(controller, batch, plan->snapshot, action);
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

    if (batch->committed)
        return GATE_BEGIN_REQUESTED;
    return goal->cause == CAUSE_DRAIN || plain_start ? GATE_BEGIN_PLANNED : GATE_BEGIN_OPTIONAL;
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

void batch_share_source_plan(Batch *batch, const Batch *other)
{
    set_source_plan(batch, other->source_plan);
}

void batch_forget_source_plan(Batch *batch)
{
    set_source_plan(batch, NULL);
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
        Command *keep = controller_command(controller, COMMAND_KEEP_PLAN);

        source_plan->id = ++controller->last_plan_id;
        keep->plan = plan_ref(source_plan->plan);
        keep->plan_id = source_plan->id;
        controller->unsaved = true;
    }
    batch->committed = true;
    batch_publish(controller, batch, STAGE_QUEUED);
    set_source_plan(batch, NULL);
}

void batch_drop(Controller *controller, Batch *batch, Stage stage, const char *why)
{
    for (guint i = 0; i < batch->operations->len; i++) {
        Operation *op = batch->operations->pdata[i];

        if (!operation_has_begun(op))
            operation_close(controller, op, stage, why);
    }
}

Operation *operation_find(const Controller *controller, int64_t id)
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

void operation_end(Controller *controller, Operation *op, Stage stage, const char *detail)
{
    operation_close(controller, op, stage, detail);
    if (stage != STAGE_DONE) {
        g_autofree char *why = g_strdup_printf("it needed #%" PRId64 " to succeed", op->info.id);

        batch_drop(controller, op->batch, STAGE_DROPPED, why);
    }
    controller->executor_due = true;
    controller_wake_at(controller, controller->now.ms);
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

void replan_after(Controller *controller, const Operation *op)
{
    Cause cause = op->info.cause;
    bool awaited = cause == CAUSE_DRAIN || cause == CAUSE_PLACEMENT || cause == CAUSE_OPERATOR;

    controller->planning.dirty = true;
    if (awaited || op->info.stage == STAGE_FAILED || op->info.stage == STAGE_CANCELLED)
        replan_soon(controller);
}
