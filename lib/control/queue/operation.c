#include "control/queue/operation.h"

#include <inttypes.h>

#include "control/inventory/vm.h"
#include "control/state/persist.h"

#define TO(stage) (1U << STAGE_##stage)

/* A migration or a start takes the long way; switching a host goes QUEUED, RUNNING, and ends. */
static const unsigned next_stages[STAGE_COUNT] = {
    [STAGE_PROPOSED] = TO(QUEUED) | TO(REJECTED) | TO(EXPIRED),
    [STAGE_QUEUED] = TO(PROPOSED) | TO(CHECKING) | TO(RUNNING) | TO(CANCELLED) | TO(DROPPED),
    [STAGE_CHECKING] = TO(RUNNING) | TO(FAILED) | TO(CANCELLED) | TO(DROPPED),
    [STAGE_RUNNING] = TO(ABORTING) | TO(UNKNOWN) | TO(DONE) | TO(FAILED),
    [STAGE_ABORTING] = TO(UNKNOWN) | TO(FAILED) | TO(CANCELLED),
    [STAGE_UNKNOWN] = TO(FINISHING) | TO(DONE) | TO(FAILED) | TO(CANCELLED),
    [STAGE_FINISHING] = TO(UNKNOWN) | TO(DONE),
};

static const struct {
    const char *begun;
    const char *done;
    const char *failed;
} notice_kinds[] = {
    [ACTION_MIGRATE] = {"migrate_begun", "migrate_done", "migrate_failed"},
    [ACTION_START] = {"start_begun", "start_done", "start_failed"},
    [ACTION_POWER_ON] = {"power_on_begun", "power_on_done", "power_on_failed"},
    [ACTION_POWER_OFF] = {"power_off_begun", "power_off_done", "power_off_failed"},
};

void operation_clear(Operation *op)
{
    operation_info_clear(&op->info);
    g_clear_pointer(&op->config, control_config_unref);
    g_free(op->from_uri);
    g_free(op->to_uri);
    g_free(op->alarm);
    g_free(op->error);
}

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

static void set_stage(Controller *controller, Operation *op, Stage stage, const char *detail)
{
    g_assert(stage == op->info.stage || next_stages[op->info.stage] >> stage & 1);
    op->info.stage = stage;
    replace_text(&op->info.detail, detail);
    if (op->info.id != 0)
        operation_save(controller, op);
}

void batch_publish(Controller *controller, Batch *batch, Stage stage)
{
    for (guint i = 0; i < batch->operations->len; i++) {
        Operation *op = batch->operations->pdata[i];

        if (op->info.id == 0)
            op->info.id = persist_next_id(controller);
        op->info.batch_id = ((const Operation *)batch->operations->pdata[0])->info.id;
        op->info.plan_id = batch->source_plan ? batch->source_plan->id : 0;
        set_stage(controller, op, stage, NULL);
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

bool operation_has_begun(const Operation *op)
{
    return op->info.stage > STAGE_QUEUED;
}

static void announce_end(Controller *controller, const Operation *op)
{
    const OperationInfo *info = &op->info;

    if (info->stage == STAGE_DONE) {
        int64_t took_ms = MAX(info->ended_wall_ms - info->started_wall_ms, 0);
        g_autofree char *verdict = g_strconcat("done in ", units_duration(took_ms).text, NULL);

        operation_notice(controller, op, LEVEL_INFO, notice_kinds[info->type].done, verdict,
                         info->detail);
    } else if (info->stage == STAGE_FAILED) {
        operation_notice(controller, op, LEVEL_WARNING, notice_kinds[info->type].failed, "failed",
                         info->detail);
    } else {
        const char *name = stage_names[info->stage];

        operation_notice(controller, op, LEVEL_INFO, name, name, info->detail);
    }
}

static void finish(Controller *controller, Operation *op, Stage stage, const char *detail)
{
    op->info.ended_wall_ms = controller->now.wall_ms;
    set_stage(controller, op, stage, detail);
    if (op->info.id != 0)
        announce_end(controller, op);
}

void batch_drop(Controller *controller, Batch *batch, Stage stage, const char *why)
{
    for (guint i = 0; i < batch->operations->len; i++) {
        Operation *op = batch->operations->pdata[i];

        if (!operation_has_begun(op))
            finish(controller, op, stage, why);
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

void operation_enter(Controller *controller, Operation *op, Stage stage, const char *detail)
{
    if (stage == op->info.stage && g_strcmp0(detail, op->info.detail) == 0)
        return;
    if (stage == STAGE_RUNNING && op->info.stage != STAGE_RUNNING) {
        op->info.started_wall_ms = controller->now.wall_ms;
        operation_notice(controller, op, LEVEL_INFO, notice_kinds[op->info.type].begun, "begun",
                         op->info.reason);
    }
    set_stage(controller, op, stage, detail);
}

void operation_end(Controller *controller, Operation *op, Stage stage, const char *detail)
{
    finish(controller, op, stage, detail);
    if (stage != STAGE_DONE) {
        g_autofree char *why = g_strdup_printf("it needed #%" PRId64 " to succeed", op->info.id);

        batch_drop(controller, op->batch, STAGE_DROPPED, why);
    }
    controller->executor_due = true;
    controller_wake_at(controller, controller->now.ms);
}

void operation_keep_config(Controller *controller, Operation *op)
{
    if (op->config)
        return;
    op->config = control_config_ref(controller->config);
    op->to_config = op->to->config;
    if (op->to_config)
        replace_text(&op->to_uri, op->to_config->uri);
    if (op->from && op->from->config)
        replace_text(&op->from_uri, op->from->config->uri);
}

Command *operation_command(Controller *controller, const Operation *op, CommandType type)
{
    Command *command = controller_command(controller, type);

    command->vm = g_strdup(op->info.vm_key);
    command->vm_name = g_strdup(op->info.vm);
    command->from = g_strdup(op->info.from);
    command->to = g_strdup(op->info.to);
    command->config = control_config_ref(op->config);
    command->from_uri = g_strdup(op->from_uri);
    command->to_uri = g_strdup(op->to_uri);
    command->offline = op->offline;
    if (command_needs_intent(command))
        command->reason = g_strdup(op->info.reason);
    return command;
}

void operation_notice(Controller *controller, const Operation *op, LogLevel level, const char *kind,
                      const char *verdict, const char *text)
{
    const OperationInfo *info = &op->info;
    g_autofree char *what = operation_info_describe(info);

    effects_notice(controller->effects, level, kind, info->from ? info->from : info->to, info->vm,
                   "#%" PRId64 " %s: %s%s%s", info->id, verdict, what, text ? ": " : "",
                   text ? text : "");
}
