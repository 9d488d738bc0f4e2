/* The routes that pass an operator's request to the controller. */
#include "daemon/api/handlers.h"

#include <microhttpd.h>

#define MAX_REASON_BYTES 1024 /* The reason is repeated in every status reply. */

static void on_answer(void *data, int64_t id, const GError *error)
{
    json_t *answer = error ? NULL : json_object();

    if (answer && id != 0)
        json_object_set_new(answer, "id", json_integer(id));
    call_end(data, error ? reply_error(error) : reply_json(answer));
}

/* Members that the event does not use stay unset, because the route admits no such parameters. */
void handle_request(Call *call)
{
    const json_t *params = call->params;
    g_autofree const char **hosts = json_get_texts(params, "hosts");
    Event event = {
        .type = call->route->event,
        .id = json_get_integer(params, "id"),
        .request.host = json_get_text(params, "host"),
        .request.hosts = hosts,
        .request.vm = json_get_text(params, "vm"),
        .request.reason = json_get_text(params, "reason"),
        .request.with_stopped = json_get_flag(params, "stopped"),
        .request.confirm_down = json_get_flag(params, "confirm_down"),
        .request.unguarded = json_get_flag(params, "unguarded"),
        .request.force = json_get_flag(params, "force"),
        .request.accept_silence = json_get_flag(params, "accept_silence"),
    };

    loop_request(call->loop, &event, on_answer, call);
}

void handle_request_by_id_or_vm(Call *call)
{
    if (json_object_size(call->params) == 1)
        handle_request(call);
    else
        call_refuse(call, MHD_HTTP_BAD_REQUEST, "invalid", "expected either id or vm");
}

void handle_pause(Call *call)
{
    const char *reason = json_get_text(call->params, "reason");

    if (!reason || strlen(reason) <= MAX_REASON_BYTES)
        handle_request(call);
    else
        call_refuse(call, MHD_HTTP_BAD_REQUEST, "invalid", "reason: expected at most %d bytes",
                    MAX_REASON_BYTES);
}
