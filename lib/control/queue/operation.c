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

void task_clear(Operation *task)
{
    operation_info_clear(&task->op);
    g_clear_pointer(&task->config, control_config_unref);
    g_free(task->from_uri);
    g_free(task->to_uri);
    g_free(task->alarm);
    g_free(task->error);
}

static void free_task(void *data)
{
    Operation *task = data;

    if (task->guest)
        task->guest->task_count--;
    task_clear(task);
    g_free(task);
}

static void clear_origin(void *data)
{
    plan_unref(((Origin *)data)->plan);
}

static void set_origin(Batch *batch, Origin *origin)
{
    if (origin)
        g_rc_box_acquire(origin);
    if (batch->origin)
        g_rc_box_release_full(batch->origin, clear_origin);
    batch->origin = origin;
}

Batch *batch_new(void)
{
    Batch *batch = g_new0(Batch, 1);

    batch->tasks = g_ptr_array_new_with_free_func(free_task);
    return batch;
}

void batch_free(Batch *batch)
{
    if (!batch)
        return;
    set_origin(batch, NULL);
    g_ptr_array_unref(batch->tasks);
    g_free(batch);
}

Operation *batch_add(Controller *controller, Batch *batch, ActionType type, InventoryVm *guest,
                     InventoryHost *from, InventoryHost *to)
{
    Operation *task = g_new(Operation, 1);

    *task = (Operation){
        .op = {.type = type,
               .stage = STAGE_QUEUED,
               .vm_key = guest ? g_strdup(guest->key) : NULL,
               .from = from ? g_strdup(from->name) : NULL,
               .to = g_strdup(to->name),
               .created_wall_ms = controller->now.wall_ms},
        .batch = batch,
        .guest = guest,
        .from = from,
        .to = to,
    };
    if (guest)
        guest->task_count++;
    g_ptr_array_add(batch->tasks, task);
    return task;
}

static void add_action(Controller *controller, Batch *batch, const Snapshot *snapshot,
                       const Action *action)
{
    const Vm *vm = action->vm == NO_VM ? NULL : &snapshot->vms[action->vm];
    InventoryVm *guest = vm ? guest_obtain(controller, vm_spec_key(vm->spec)) : NULL;
    InventoryHost *from = action->from == NO_HOST ? NULL : controller->nodes->pdata[action->from];
    Operation *task = batch_add(controller, batch, action->type, guest, from,
                                controller->nodes->pdata[action->to]);

    task->op.cause = action->cause;
    task->op.vm = vm ? g_strdup(vm->spec->name) : NULL;
    task->op.reason = g_strdup(action->reason);
    task->waivers = action->waivers;
    task->offline = action->type == ACTION_MIGRATE && vm && vm->state == VM_STOPPED;
}

GPtrArray *batch_split_plan(Controller *controller, Plan *plan, bool keep_plan)
{
    GPtrArray *batches = g_ptr_array_new_with_free_func((GDestroyNotify)batch_free);
    Origin *origin = g_rc_box_new0(Origin);
    Batch *batch = NULL;

    origin->plan = plan_ref(plan);
    for (guint i = 0; i < plan->actions->len; i++) {
        const Action *action = &g_array_index(plan->actions, Action, i);

        if (!batch || action->batch != action[-1].batch) {
            batch = batch_new();
            set_origin(batch, keep_plan ? origin : NULL);
            g_ptr_array_add(batches, batch);
        }
        add_action(controller, batch, plan->snapshot, action);
    }
    g_rc_box_release_full(origin, clear_origin);
    return batches;
}

Operation *batch_goal(const Batch *batch)
{
    return batch->tasks->pdata[batch->tasks->len - 1];
}

bool batch_is_proposal(const Batch *batch)
{
    return batch_goal(batch)->op.stage == STAGE_PROPOSED;
}

bool batch_is_over(const Batch *batch)
{
    for (guint i = 0; i < batch->tasks->len; i++) {
        if (!stage_is_final(((const Operation *)batch->tasks->pdata[i])->op.stage))
            return false;
    }
    return true;
}

void batch_share_origin(Batch *batch, const Batch *other)
{
    set_origin(batch, other->origin);
}

void batch_forget_origin(Batch *batch)
{
    set_origin(batch, NULL);
}

static void set_stage(Controller *controller, Operation *task, Stage stage, const char *detail)
{
    g_assert(stage == task->op.stage || next_stages[task->op.stage] >> stage & 1);
    task->op.stage = stage;
    replace_text(&task->op.detail, detail);
    if (task->op.id != 0)
        durable_save_task(controller, task);
}

void batch_publish(Controller *controller, Batch *batch, Stage stage)
{
    for (guint i = 0; i < batch->tasks->len; i++) {
        Operation *task = batch->tasks->pdata[i];

        if (task->op.id == 0)
            task->op.id = durable_next_id(controller);
        task->op.batch_id = ((const Operation *)batch->tasks->pdata[0])->op.id;
        task->op.plan_id = batch->origin ? batch->origin->id : 0;
        set_stage(controller, task, stage, NULL);
    }
}

void batch_commit(Controller *controller, Batch *batch)
{
    Origin *origin = batch->origin;

    if (origin && origin->id == 0) {
        Command *keep = controller_command(controller, COMMAND_KEEP_PLAN);

        origin->id = ++controller->last_plan_id;
        keep->plan = plan_ref(origin->plan);
        keep->plan_id = origin->id;
        controller->unsaved = true;
    }
    batch->committed = true;
    batch_publish(controller, batch, STAGE_QUEUED);
    set_origin(batch, NULL);
}

bool task_has_begun(const Operation *task)
{
    return task->op.stage > STAGE_QUEUED;
}

static void announce_end(Controller *controller, const Operation *task)
{
    const OperationInfo *op = &task->op;

    if (op->stage == STAGE_DONE) {
        int64_t took_ms = MAX(op->ended_wall_ms - op->started_wall_ms, 0);
        g_autofree char *verdict = g_strconcat("done in ", units_duration(took_ms).text, NULL);

        task_notice(controller, task, LEVEL_INFO, notice_kinds[op->type].done, verdict, op->detail);
    } else if (op->stage == STAGE_FAILED) {
        task_notice(controller, task, LEVEL_WARNING, notice_kinds[op->type].failed, "failed",
                    op->detail);
    } else {
        const char *name = stage_names[op->stage];

        task_notice(controller, task, LEVEL_INFO, name, name, op->detail);
    }
}

static void finish(Controller *controller, Operation *task, Stage stage, const char *detail)
{
    task->op.ended_wall_ms = controller->now.wall_ms;
    set_stage(controller, task, stage, detail);
    if (task->op.id != 0)
        announce_end(controller, task);
}

void batch_drop(Controller *controller, Batch *batch, Stage stage, const char *why)
{
    for (guint i = 0; i < batch->tasks->len; i++) {
        Operation *task = batch->tasks->pdata[i];

        if (!task_has_begun(task))
            finish(controller, task, stage, why);
    }
}

Operation *task_find(const Controller *controller, int64_t id)
{
    for (guint i = 0; id != 0 && i < controller->batches->len; i++) {
        const Batch *batch = controller->batches->pdata[i];

        for (guint j = 0; j < batch->tasks->len; j++) {
            Operation *task = batch->tasks->pdata[j];

            if (task->op.id == id && !stage_is_final(task->op.stage))
                return task;
        }
    }
    return NULL;
}

void task_enter(Controller *controller, Operation *task, Stage stage, const char *detail)
{
    if (stage == task->op.stage && g_strcmp0(detail, task->op.detail) == 0)
        return;
    if (stage == STAGE_RUNNING && task->op.stage != STAGE_RUNNING) {
        task->op.started_wall_ms = controller->now.wall_ms;
        task_notice(controller, task, LEVEL_INFO, notice_kinds[task->op.type].begun, "begun",
                    task->op.reason);
    }
    set_stage(controller, task, stage, detail);
}

void task_end(Controller *controller, Operation *task, Stage stage, const char *detail)
{
    finish(controller, task, stage, detail);
    if (stage != STAGE_DONE) {
        g_autofree char *why = g_strdup_printf("it needed #%" PRId64 " to succeed", task->op.id);

        batch_drop(controller, task->batch, STAGE_DROPPED, why);
    }
    controller->executor_due = true;
    controller_wake_at(controller, controller->now.ms);
}

void task_keep_config(Controller *controller, Operation *task)
{
    if (task->config)
        return;
    task->config = control_config_ref(controller->config);
    task->to_config = task->to->config;
    if (task->to_config)
        replace_text(&task->to_uri, task->to_config->uri);
    if (task->from && task->from->config)
        replace_text(&task->from_uri, task->from->config->uri);
}

Command *task_command(Controller *controller, const Operation *task, CommandType type)
{
    Command *command = controller_command(controller, type);

    command->vm = g_strdup(task->op.vm_key);
    command->vm_name = g_strdup(task->op.vm);
    command->from = g_strdup(task->op.from);
    command->to = g_strdup(task->op.to);
    command->config = control_config_ref(task->config);
    command->from_uri = g_strdup(task->from_uri);
    command->to_uri = g_strdup(task->to_uri);
    command->offline = task->offline;
    if (command_needs_intent(command))
        command->reason = g_strdup(task->op.reason);
    return command;
}

void task_notice(Controller *controller, const Operation *task, LogLevel level, const char *kind,
                 const char *verdict, const char *text)
{
    const OperationInfo *op = &task->op;
    g_autofree char *what = operation_info_describe(op);

    effects_notice(controller->effects, level, kind, op->from ? op->from : op->to, op->vm,
                   "#%" PRId64 " %s: %s%s%s", op->id, verdict, what, text ? ": " : "",
                   text ? text : "");
}
