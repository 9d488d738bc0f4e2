#include "daemon/api/encode.h"

static json_t *encode_id(int64_t id)
{
    return id == 0 ? json_null() : json_integer(id);
}

json_t *encode_duration(int64_t ms)
{
    return ms < 0 || ms == INT64_MAX ? json_null() : json_from_rounded((double)ms / 1e3);
}

// clang-format off
static json_t *encode_progress(const MigrationProgress *progress)
{
    return json_pack(
        "{s:I, s:I, s:I, s:I, s:I, s:I, s:i, s:i}",
        "total_bytes", (json_int_t)progress->total_bytes,
        "remaining_bytes", (json_int_t)progress->remaining_bytes,
        "disk_total_bytes", (json_int_t)progress->disk_total_bytes,
        "disk_remaining_bytes", (json_int_t)progress->disk_remaining_bytes,
        "bytes_per_s", (json_int_t)progress->bytes_per_s,
        "dirty_bytes_per_s", (json_int_t)progress->dirty_bytes_per_s,
        "iteration", progress->iteration,
        "throttle_percent", progress->throttle_percent);
}

json_t *encode_operation(const OperationInfo *operation)
{
    json_t *object = json_pack(
        "{s:o, s:o, s:o, s:s, s:s, s:s, s:o, s:o, s:o, s:o, s:o}",
        "id", encode_id(operation->id),
        "batch", encode_id(operation->batch_id),
        "plan", encode_id(operation->plan_id),
        "type", action_kinds[operation->type].name,
        "cause", cause_names[operation->cause],
        "stage", stage_names[operation->stage],
        "reason", json_from_text(operation->reason),
        "detail", json_from_text(operation->detail),
        "created", json_from_time(operation->created_wall_ms),
        "started", json_from_time(operation->started_wall_ms),
        "ended", json_from_time(operation->ended_wall_ms));

    json_set_text(object, "vm", operation->vm);
    json_set_text(object, "uuid", operation->vm_key);
    json_set_text(object, "from", operation->from);
    json_set_text(object, action_kinds[operation->type].has_vm ? "to" : "host", operation->to);
    if (operation->progress.total_bytes > 0)
        json_object_set_new(object, "progress", encode_progress(&operation->progress));
    return object;
}

json_t *encode_request(const StartRequestInfo *request)
{
    return json_pack(
        "{s:I, s:o, s:s?, s:i, s:I, s:i, s:o, s:s, s:o, s:o, s:o, s:o, s:o}",
        "id", (json_int_t)request->id,
        "vm", json_from_text(request->spec->name),
        "uuid", request->spec->uuid,
        "vcpus", request->spec->vcpus,
        "memory_bytes", (json_int_t)request->spec->memory_bytes,
        "priority", request->spec->priority,
        "template", json_from_text(request->spec->template_name),
        "state", request_state_names[request->state],
        "host", json_from_text(request->host),
        "detail", json_from_text(request->detail),
        "submitted", json_from_time(request->submitted_wall_ms),
        "ended", json_from_time(request->ended_wall_ms),
        "max_wait_s", encode_duration(request->max_wait_ms));
}

json_t *encode_recovery_vms(const GArray *vms)
{
    json_t *list = json_array();

    for (guint i = 0; i < vms->len; i++) {
        const VmRecovery *vm = &g_array_index(vms, VmRecovery, i);

        json_array_append_new(list, json_pack(
            "{s:o, s:s?, s:o, s:o, s:s, s:i, s:b, s:o}",
            "vm", json_from_text(vm->spec->name),
            "uuid", vm->spec->uuid,
            "host", json_from_text(vm->host),
            "lost_from", json_from_text(vm->lost_from),
            "state", restart_state_names[vm->state],
            "priority", vm->spec->priority,
            "protected", vm->protected,
            "reason", json_from_text(vm->reason)));
    }
    return list;
}
// clang-format on
