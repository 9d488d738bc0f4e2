/* GET /v1/disks: the hosts' local pools, and the copies of disks that migrations have made. */
#include "control/interface/disk_status.h"
#include "daemon/api/handlers.h"

// clang-format off
static json_t *encode_pool(const PoolStatus *status)
{
    const StoragePool *pool = status->pool;

    return json_pack(
        "{s:o, s:o, s:o, s:I, s:I, s:I, s:I}",
        "host", json_from_text(status->host),
        "name", json_from_text(pool->name),
        "path", json_from_text(pool->path),
        "capacity_bytes", (json_int_t)pool->capacity_bytes,
        "free_bytes", (json_int_t)pool->free_bytes,
        "incoming_bytes", (json_int_t)status->incoming_bytes,
        "stale_bytes", (json_int_t)status->stale_bytes);
}

static json_t *encode_copy(const CopyStatus *copy)
{
    return json_pack(
        "{s:o, s:o, s:o, s:s, s:s, s:I, s:o, s:o, s:I, s:o, s:o, s:o}",
        "vm", json_from_text(copy->vm),
        "host", json_from_text(copy->host),
        "path", json_from_text(copy->path),
        "state", copy_state_names[copy->state],
        "kind", disk_kind_names[copy->kind],
        "operation", (json_int_t)copy->operation_id,
        "from", json_from_text(copy->from),
        "to", json_from_text(copy->to),
        "bytes", (json_int_t)copy->data_bytes,
        "since", json_from_time(copy->since_wall_ms),
        "remove_after", json_from_time(copy->remove_wall_ms),
        "note", json_from_text(copy->note));
}
// clang-format on

static bool matches(const char *wanted, const char *name)
{
    return !wanted || g_str_equal(wanted, name);
}

void handle_disks(Call *call)
{
    const char *host = json_get_text(call->params, "host");
    const char *vm = json_get_text(call->params, "vm");
    g_autoptr(DiskStatus) status =
        controller_disks(loop_controller(call->loop), loop_now(call->loop));
    json_t *pools = json_array();
    json_t *copies = json_array();

    STORAGE_EACH (const PoolStatus, pool, status->pools) {
        if (!vm && matches(host, pool->host))
            json_array_append_new(pools, encode_pool(pool));
    }
    STORAGE_EACH (const CopyStatus, copy, status->copies) {
        if (matches(vm, copy->vm) && (matches(host, copy->host) || matches(host, copy->from)))
            json_array_append_new(copies, encode_copy(copy));
    }
    call_end(call, reply_json(json_pack("{s:o, s:o}", "pools", pools, "copies", copies)));
}
