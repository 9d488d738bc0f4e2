#include "control/queue/operation.h"

#include <inttypes.h>

#include "control/inventory/host.h"
#include "control/inventory/vm.h"
#include "control/state/persist.h"
#include "control/state/schema.h"

#define TO(stage) (1U << STAGE_##stage)

/* A migration or a start may pass through every stage. A fence checks again between devices. */
static const unsigned next_stages[STAGE_COUNT] = {
    [STAGE_PROPOSED] = TO(QUEUED) | TO(REJECTED) | TO(EXPIRED),
    [STAGE_QUEUED] = TO(PROPOSED) | TO(CHECKING) | TO(RUNNING) | TO(CANCELLED) | TO(DROPPED),
    [STAGE_CHECKING] = TO(QUEUED) | TO(RUNNING) | TO(FAILED) | TO(CANCELLED) | TO(DROPPED),
    [STAGE_RUNNING] = TO(ABORTING) | TO(UNKNOWN) | TO(DONE) | TO(FAILED),
    [STAGE_ABORTING] = TO(UNKNOWN) | TO(FAILED) | TO(CANCELLED),
    [STAGE_UNKNOWN] = TO(RUNNING) | TO(FINISHING) | TO(DONE) | TO(FAILED) | TO(CANCELLED),
    [STAGE_FINISHING] = TO(UNKNOWN) | TO(DONE) | TO(FAILED) | TO(CANCELLED),
};

Operation *operation_new(const Controller *controller, ActionType type)
{
    Operation *op = g_new0(Operation, 1);

    op->info.type = type;
    op->info.stage = STAGE_QUEUED;
    op->driver = controller->drivers[type];
    op->data = g_malloc0(op->driver->data_size);
    op->timer_ms = NEVER;
    return op;
}

void operation_free(Operation *op)
{
    if (op->vm)
        op->vm->operation_count--;
    g_free(op->alarm);
    manifest_unref(op->manifest);
    field_clear(op->driver->fields, op->data);
    g_free(op->data);
    operation_info_clear(&op->info);
    field_clear(schema_operation, op);
    g_clear_pointer(&op->config, control_config_unref);
    g_free(op);
}

void operation_bind(Controller *controller, Operation *op)
{
    if (operation_kind(op)->has_vm) {
        op->vm = inventory_obtain_vm(controller, op->info.vm_key);
        op->vm->operation_count++;
    }
    if (operation_kind(op)->has_source)
        op->from = inventory_obtain_host(controller, op->info.from);
    op->to = inventory_obtain_host(controller, op->info.to);
}

bool operation_lost_a_host(const Operation *op)
{
    return !op->to->config || (operation_kind(op)->has_source && !op->from->config);
}

static GVariantBuilder *write_record(const Operation *op, Instant now)
{
    GVariantBuilder *record = record_write(operation_info_fields, &op->info, now);

    record_add(record, KEY_TYPE, g_variant_new_string(operation_kind(op)->name));
    record_add_fields(record, schema_operation, op, now);
    record_add_fields(record, op->driver->fields, op->data, now);

    /* After a restart the VM's room on the target must be kept, even if its source is silent. */
    if (op->info.stage >= STAGE_RUNNING && operation_kind(op)->has_source && op->vm->spec)
        record_add(record, KEY_MOVING_VM, record_from_vm_spec(op->vm->spec));
    return record;
}

void operation_save(Controller *controller, const Operation *op)
{
    if (!persist_is_enabled(controller))
        return;

    OperationInfo row = operation_info_copy(&op->info);

    g_array_append_val(controller->effects->history, row);
    persist_put(controller, persist_numbered_key(KIND_OPERATION, op->info.id),
                stage_is_final(op->info.stage) ? NULL : write_record(op, controller->now));
}

/* As in "migrate_done". Notices keep their kind by pointer, so it is interned. */
static const char *notice_kind(const Operation *op, const char *suffix)
{
    g_autofree char *kind = g_strconcat(operation_kind(op)->name, "_", suffix, NULL);

    return g_intern_string(kind);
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
        g_autofree char *status = g_strconcat("done in ", units_duration(took_ms).text, NULL);

        operation_notice(controller, op, LEVEL_INFO, notice_kind(op, "done"), status, info->detail);
    } else if (info->stage == STAGE_FAILED) {
        operation_notice(controller, op, LEVEL_WARNING, notice_kind(op, "failed"), "failed",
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
        operation_notice(controller, op, LEVEL_INFO, notice_kind(op, "begun"), "begun",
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
    if (!op->to_boot_id)
        op->to_boot_id = g_strdup(op->to->recovery.boot_id);
    if (op->to_config)
        replace_text(&op->to_uri, op->to_config->uri);
    if (operation_kind(op)->has_source && op->from->config)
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

    if (command_needs_intent(command))
        command->reason = g_strdup(op->info.reason);
    return command;
}

Command *operation_ask(Controller *controller, Operation *op, CommandType type)
{
    Command *command = operation_command(controller, op, type);

    op->awaited_id = command->id;
    op->asked_ms = controller->now.ms;
    return command;
}

void operation_set_timer(Controller *controller, Operation *op, int64_t delay_ms)
{
    op->timer_ms = controller->now.ms + delay_ms;
    controller_wake_at(controller, op->timer_ms);
}

void operation_notice(Controller *controller, const Operation *op, LogLevel level, const char *kind,
                      const char *status, const char *text)
{
    const OperationInfo *info = &op->info;
    g_autofree char *what = operation_info_describe(info);

    effects_notice(controller->effects, level, kind,
                   operation_kind(op)->has_source ? info->from : info->to, info->vm,
                   "#%" PRId64 " %s: %s%s%s", info->id, status, what, text ? ": " : "",
                   text ? text : "");
}

void operation_alarm(Controller *controller, const Operation *op, const char *text)
{
    operation_notice(controller, op, LEVEL_ERROR, "alarm", "needs attention", text);
}
