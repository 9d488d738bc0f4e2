#include "daemon/api/call.h"

#include <microhttpd.h>

static const struct {
    unsigned status;
    const char *code;
} failures[] = {
    [ERROR_FAILED] = {MHD_HTTP_INTERNAL_SERVER_ERROR, "failed"},
    [ERROR_INVALID] = {MHD_HTTP_BAD_REQUEST, "invalid"},
    [ERROR_NOT_FOUND] = {MHD_HTTP_NOT_FOUND, "not_found"},
    [ERROR_REFUSED] = {MHD_HTTP_CONFLICT, "refused"},
};

Reply reply_text(const char *media_type, char *text)
{
    return (Reply){MHD_HTTP_OK, media_type, g_bytes_new_take(text, strlen(text))};
}

Reply reply_json(json_t *value)
{
    Reply reply = reply_text(MEDIA_JSON, json_to_text(value, false));

    json_decref(value);
    return reply;
}

Reply reply_refusal(unsigned status, const char *code, const char *message)
{
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    Reply reply = reply_json(json_pack("{s:{s:s, s:s}}", "error", "code", code, "message", valid));

    reply.status = status;
    return reply;
}

Reply reply_error(const GError *error)
{
    int code = error->domain == PLACER_ERROR ? error->code : ERROR_FAILED;

    return reply_refusal(failures[code].status, failures[code].code, error->message);
}

Reply reply_busy(const char *message)
{
    return reply_refusal(MHD_HTTP_SERVICE_UNAVAILABLE, "busy", message);
}

void call_end(Call *call, Reply reply)
{
    g_assert(!call->reply.body);
    call->reply = reply;
    call->ended(call);
}

void call_refuse(Call *call, unsigned status, const char *code, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    call_end(call, reply_refusal(status, code, message));
}

typedef struct {
    Call *call;
    CallWorker work;
    CallJob job;
    Reply reply;
} Offload;

static bool offload_work(Job *job G_GNUC_UNUSED, void *data, GError **error G_GNUC_UNUSED)
{
    Offload *offload = data;

    offload->reply = offload->work(&offload->job);
    /* Freeing a large snapshot is slow, so it is done on this thread too. */
    g_clear_pointer(&offload->job.snapshot, snapshot_unref);
    return true;
}

static void offload_done(void *data, Result result G_GNUC_UNUSED, const GError *error)
{
    g_autofree Offload *offload = data;

    --*offload->call->offloaded;
    g_clear_pointer(&offload->job.snapshot, snapshot_unref);
    daemon_config_unref(offload->job.config);
    call_end(offload->call, error ? reply_busy(error->message) : offload->reply);
}

void call_offload(Call *call, CallWorker work, bool with_snapshot)
{
    Loop *loop = call->loop;

    if (*call->offloaded >= CALL_MAX_OFFLOADED) {
        call_end(call, reply_busy("placerd is busy with other queries; try again shortly"));
        return;
    }

    Offload *offload = g_new(Offload, 1);
    *offload = (Offload){
        .call = call,
        .work = work,
        .job = {call->route, call->params, daemon_config_ref(loop_config(loop)), NULL},
    };
    if (with_snapshot)
        offload->job.snapshot = controller_snapshot(loop_controller(loop), loop_now(loop));
    ++*call->offloaded;
    loop_offload(loop, offload_work, offload_done, offload);
}
