/* The routes that pass an operator's request to the controller. */
#include "daemon/api/handlers.h"
#include "daemon/api/order.h"

#include <microhttpd.h>

/* The history's row for the operation with that id, if it has ended; otherwise NULL. */
static GArray *find_ended(const Call *call, int64_t id)
{
    HistoryFilter filter = {
        .before_id = id + (id < INT64_MAX), .only_operations = true, .limit = 1};
    GArray *rows = id ? store_history(loop_store(call->loop), &filter, NULL) : NULL;
    const OperationInfo *row = rows && rows->len ? &g_array_index(rows, OperationInfo, 0) : NULL;

    if (!row || row->id != id || !stage_is_final(row->stage))
        g_clear_pointer(&rows, g_array_unref);
    return rows;
}

/* Members that the event does not use stay unset, because the route admits no such parameters. */
void handle_request(Call *call)
{
    const json_t *params = call->params;
    g_autofree const char **hosts = json_get_texts(params, "hosts");
    g_autoptr(GArray) ended = find_ended(call, json_get_integer(params, "id"));
    Event event = {
        .type = call->route->event,
        .id = json_get_integer(params, "id"),
        .request.ended = ended ? &g_array_index(ended, OperationInfo, 0) : NULL,
        .request.host = json_get_text(params, "host"),
        .request.hosts = hosts,
        .request.vm = json_get_text(params, "vm"),
        .request.reason = json_get_text(params, "reason"),
        .request.with_stopped = json_get_flag(params, "stopped"),
        .request.copy_storage = json_get_flag(params, "copy_storage"),
        .request.confirm_down = json_get_flag(params, "confirm_down"),
        .request.unguarded = json_get_flag(params, "unguarded"),
        .request.restore = json_get_flag(params, "restore"),
        .request.force = json_get_flag(params, "force"),
        .request.accept_silence = json_get_flag(params, "accept_silence"),
    };

    call_order(call, &event, NULL);
}

void handle_request_by_id_or_vm(Call *call)
{
    if (!json_object_get(call->params, "id") != !json_object_get(call->params, "vm"))
        handle_request(call);
    else
        call_refuse(call, MHD_HTTP_BAD_REQUEST, "invalid", "expected either id or vm");
}
