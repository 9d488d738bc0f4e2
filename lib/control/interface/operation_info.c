#include "control/interface/operation_info.h"

OperationInfo operation_info_copy(const OperationInfo *operation)
{
    OperationInfo copy = *operation;

    copy.vm = g_strdup(operation->vm);
    copy.vm_key = g_strdup(operation->vm_key);
    copy.from = g_strdup(operation->from);
    copy.to = g_strdup(operation->to);
    copy.reason = g_strdup(operation->reason);
    copy.detail = g_strdup(operation->detail);
    return copy;
}

void operation_info_clear(OperationInfo *operation)
{
    g_free(operation->vm);
    g_free(operation->vm_key);
    g_free(operation->from);
    g_free(operation->to);
    g_free(operation->reason);
    g_free(operation->detail);
    *operation = (OperationInfo){0};
}

char *operation_info_describe(const OperationInfo *operation)
{
    return action_describe(operation->type, operation->vm, operation->from, operation->to);
}

bool stage_is_final(Stage stage)
{
    return stage >= STAGE_DONE;
}

const char *const stage_names[STAGE_COUNT + 1] = {
    [STAGE_PROPOSED] = "proposed",   [STAGE_QUEUED] = "queued",     [STAGE_CHECKING] = "checking",
    [STAGE_RUNNING] = "running",     [STAGE_ABORTING] = "aborting", [STAGE_UNKNOWN] = "unknown",
    [STAGE_FINISHING] = "finishing", [STAGE_DONE] = "done",         [STAGE_FAILED] = "failed",
    [STAGE_CANCELLED] = "cancelled", [STAGE_DROPPED] = "dropped",   [STAGE_REJECTED] = "rejected",
    [STAGE_EXPIRED] = "expired",
};
