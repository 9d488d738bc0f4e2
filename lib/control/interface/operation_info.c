#include "control/interface/operation_info.h"

const Field operation_info_fields[] = {
    {FIELD("id", FIELD_INT64, OperationInfo, id)},
    {FIELD("batch", FIELD_INT64, OperationInfo, batch_id)},
    {FIELD("plan", FIELD_INT64, OperationInfo, plan_id)},
    {FIELD("cause", FIELD_ENUM, OperationInfo, cause), .names = cause_names},
    {FIELD("stage", FIELD_ENUM, OperationInfo, stage), .names = stage_names},
    {FIELD("vm", FIELD_STRING, OperationInfo, vm)},
    {FIELD("vm_key", FIELD_STRING, OperationInfo, vm_key)},
    {FIELD("from", FIELD_STRING, OperationInfo, from)},
    {FIELD("to", FIELD_STRING, OperationInfo, to)},
    {FIELD("reason", FIELD_STRING, OperationInfo, reason)},
    {FIELD("detail", FIELD_STRING, OperationInfo, detail)},
    {FIELD("created", FIELD_INT64, OperationInfo, created_wall_ms)},
    {FIELD("started", FIELD_INT64, OperationInfo, started_wall_ms)},
    {FIELD("order", FIELD_STRING, OperationInfo, order)},
    {FIELD("summary", FIELD_STRING, OperationInfo, summary)},
    {FIELD("user", FIELD_STRING, OperationInfo, user)},
    {FIELD("hosts", FIELD_STRINGS, OperationInfo, hosts)},
    {0},
};

OperationInfo operation_info_copy(const OperationInfo *operation)
{
    OperationInfo copy = *operation;

    field_copy(operation_info_fields, &copy, operation);
    return copy;
}

void operation_info_clear(OperationInfo *operation)
{
    field_clear(operation_info_fields, operation);
    *operation = (OperationInfo){0};
}

char *operation_info_describe(const OperationInfo *operation)
{
    if (operation->category == CATEGORY_ORDER)
        return g_strdup(operation->summary);
    return action_describe(operation->type, operation->vm, operation->from, operation->to);
}

const char *operation_info_kind(const OperationInfo *operation)
{
    return operation->category == CATEGORY_ORDER ? operation->order
                                                 : action_kinds[operation->type].name;
}

const char *operation_info_outcome(const OperationInfo *operation)
{
    return operation->category == CATEGORY_ORDER ? order_outcome_names[operation->outcome]
                                                 : stage_names[operation->stage];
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

const char *const category_names[] = {"operation", "order", "manual", NULL};
const char *const order_outcome_names[] = {"accepted", "unchanged", "refused", NULL};
