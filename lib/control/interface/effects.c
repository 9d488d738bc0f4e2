#include "control/interface/effects.h"

#include "base/message.h"

static void clear_record(void *data)
{
    Record *record = data;

    g_free(record->key);
    g_clear_pointer(&record->value, g_variant_unref);
}

GArray *record_array_new(void)
{
    GArray *records = g_array_new(false, false, sizeof(Record));

    g_array_set_clear_func(records, clear_record);
    return records;
}

static void clear_notice(void *data)
{
    Notice *notice = data;

    g_free(notice->host);
    g_free(notice->vm);
    g_free(notice->text);
}

Effects *effects_new(void)
{
    Effects *effects = g_new0(Effects, 1);

    effects->records = record_array_new();
    effects->history = g_array_new(false, false, sizeof(OperationInfo));
    g_array_set_clear_func(effects->history, (GDestroyNotify)operation_info_clear);
    effects->commands = g_ptr_array_new_with_free_func((GDestroyNotify)command_free);
    effects->notices = g_array_new(false, false, sizeof(Notice));
    g_array_set_clear_func(effects->notices, clear_notice);
    return effects;
}

void effects_reset(Effects *effects)
{
    g_array_set_size(effects->records, 0);
    g_array_set_size(effects->history, 0);
    g_ptr_array_set_size(effects->commands, 0);
    g_array_set_size(effects->notices, 0);
    effects->id = 0;
    g_clear_pointer(&effects->unchanged, g_free);
}

void effects_free(Effects *effects)
{
    g_array_unref(effects->records);
    g_array_unref(effects->history);
    g_ptr_array_unref(effects->commands);
    g_array_unref(effects->notices);
    g_free(effects->unchanged);
    g_free(effects);
}

Command *effects_add_command(Effects *effects, CommandType type)
{
    Command *command = g_new0(Command, 1);

    command->type = type;
    g_ptr_array_add(effects->commands, command);
    return command;
}

void effects_notice(Effects *effects, LogLevel level, const char *kind, const char *host,
                    const char *vm, const char *format, ...)
{
    Notice notice = {.level = level, .kind = kind, .host = g_strdup(host), .vm = g_strdup(vm)};
    va_list arguments;

    va_start(arguments, format);
    notice.text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_array_append_val(effects->notices, notice);
}

bool effects_unchanged(Effects *effects, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_free(effects->unchanged);
    effects->unchanged = message_shorten(g_strdup_vprintf(format, arguments));
    va_end(arguments);
    return true;
}

static void clear_parameters(Command *command)
{
    switch (command->type) {
    case COMMAND_PLAN:
        g_clear_pointer(&command->plan.snapshot, snapshot_unref);
        break;
    case COMMAND_SAVE_PLAN:
        g_clear_pointer(&command->save_plan.plan, plan_unref);
        break;
    case COMMAND_PREFLIGHT:
    case COMMAND_CREATE_VOLUMES:
    case COMMAND_MIGRATE:
        settings_unref(command->migrate.settings);
        manifest_unref(command->migrate.manifest);
        g_clear_pointer(&command->migrate.incoming, g_array_unref);
        break;
    case COMMAND_START:
        g_free(command->start.xml);
        break;
    case COMMAND_FINISH:
        g_free(command->finish.xml);
        break;
    case COMMAND_READ_FENCE:
        g_free(command->read_fence.host_uuid);
        break;
    case COMMAND_FENCE:
        g_free(command->fence.uuid);
        break;
    case COMMAND_PROTECT:
        g_array_unref(command->protect.tasks);
        g_strfreev(command->protect.service_guests);
        break;
    case COMMAND_DEFINE_SNAPSHOTS:
        snapshot_set_clear(&command->define_snapshots);
        break;
    case COMMAND_REMOVE_VOLUME:
        g_free(command->remove_volume.path);
        g_free(command->remove_volume.modified);
        break;
    default:
        break;
    }
}

void command_free(Command *command)
{
    if (!command)
        return;
    g_free(command->vm);
    g_free(command->vm_name);
    g_free(command->from);
    g_free(command->to);
    g_clear_pointer(&command->config, control_config_unref);
    g_free(command->from_uri);
    g_free(command->to_uri);
    g_free(command->boot_id);
    g_free(command->fence_path);
    g_free(command->reason);
    clear_parameters(command);
    g_free(command);
}

bool command_needs_intent(const Command *command)
{
    static const bool exempt[COMMAND_COUNT] = {
        [COMMAND_PLAN] = true,       [COMMAND_SAVE_PLAN] = true, [COMMAND_INSPECT] = true,
        [COMMAND_ABORT] = true,      [COMMAND_FINISH] = true,    [COMMAND_MEASURE] = true,
        [COMMAND_PROBE] = true,      [COMMAND_CHECK] = true,     [COMMAND_PING] = true,
        [COMMAND_READ_FENCE] = true, [COMMAND_PREFLIGHT] = true, [COMMAND_REFRESH_POOLS] = true,
    };
    return !exempt[command->type];
}
