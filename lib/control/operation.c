#include "control/operation.h"

Operation operation_copy(const Operation *operation)
{
    Operation copy = *operation;

    copy.vm = g_strdup(operation->vm);
    copy.vm_key = g_strdup(operation->vm_key);
    copy.from = g_strdup(operation->from);
    copy.to = g_strdup(operation->to);
    copy.reason = g_strdup(operation->reason);
    copy.detail = g_strdup(operation->detail);
    return copy;
}

void operation_clear(Operation *operation)
{
    g_free(operation->vm);
    g_free(operation->vm_key);
    g_free(operation->from);
    g_free(operation->to);
    g_free(operation->reason);
    g_free(operation->detail);
    *operation = (Operation){0};
}

char *operation_describe(const Operation *operation)
{
    switch (operation->type) {
    case ACTION_MIGRATE:
        return g_strdup_printf("migrate %s from %s to %s", operation->vm, operation->from,
                               operation->to);
    case ACTION_START:
        return g_strdup_printf("start %s on %s", operation->vm, operation->to);
    case ACTION_POWER_ON:
        return g_strdup_printf("switch on %s", operation->to);
    case ACTION_POWER_OFF:
        return g_strdup_printf("switch off %s", operation->to);
    }
    g_assert_not_reached();
}

bool stage_is_final(Stage stage)
{
    return stage >= STAGE_DONE;
}

const char *stage_name(Stage stage)
{
    static const char *const names[STAGE_COUNT] = {
        [STAGE_PROPOSED] = "proposed",   [STAGE_QUEUED] = "queued",
        [STAGE_CHECKING] = "checking",   [STAGE_RUNNING] = "running",
        [STAGE_ABORTING] = "aborting",   [STAGE_UNKNOWN] = "unknown",
        [STAGE_FINISHING] = "finishing", [STAGE_DONE] = "done",
        [STAGE_FAILED] = "failed",       [STAGE_CANCELLED] = "cancelled",
        [STAGE_DROPPED] = "dropped",     [STAGE_REJECTED] = "rejected",
        [STAGE_EXPIRED] = "expired",
    };

    return names[stage];
}
