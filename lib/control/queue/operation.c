#include "control/queue/operation.h"

#include <inttypes.h>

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

void operation_set_stage(Controller *controller, Operation *op, Stage stage, const char *detail)
{
    g_assert(stage == op->info.stage || next_stages[op->info.stage] >> stage & 1);
    op->info.stage = stage;
    replace_text(&op->info.detail, detail);
    if (op->info.id != 0)
        operation_save(controller, op);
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

void operation_close(Controller *controller, Operation *op, Stage stage, const char *detail)
{
    op->info.ended_wall_ms = controller->now.wall_ms;
    operation_set_stage(controller, op, stage, detail);
    if (op->info.id != 0)
        announce_end(controller, op);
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
    operation_set_stage(controller, op, stage, detail);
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
