#include "daemon/api/call.h"

#include <errno.h>
#include <fcntl.h>
#include <microhttpd.h>
#include <unistd.h>

#define THREADS_PER_LANE 2
#define LANES 4 /* queries, request bodies, domain XML and VM metadata */
#define CLOSE_GRACE_MS 100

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
    return (Reply){MHD_HTTP_OK, media_type, .body = g_bytes_new_take(text, strlen(text))};
}

Reply reply_stream(const char *media_type, BodyWriter write)
{
    return (Reply){MHD_HTTP_OK, media_type, .write = write};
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

Reply reply_stopping(void)
{
    return reply_busy("placerd is stopping");
}

void call_end(Call *call, Reply reply)
{
    g_assert(call->reply.status == 0);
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

CallPool call_pool_make(uv_loop_t *loop)
{
    return (CallPool){.workers = workers_new(loop, LANES * THREADS_PER_LANE + CALL_MAX_STREAMS,
                                             THREADS_PER_LANE)};
}

bool call_pool_close(CallPool *pool)
{
    pool->stopping = true;
    g_clear_pointer(&pool->status.body, g_bytes_unref);
    return workers_close(g_steal_pointer(&pool->workers), CLOSE_GRACE_MS);
}

typedef struct {
    Call *call; /* for the loop's thread only */
    const CallTask *task;
    void *data;
    int *count; /* of such tasks under way, or NULL */
} Awaited;

static bool awaited_work(Job *job G_GNUC_UNUSED, void *data, GError **error G_GNUC_UNUSED)
{
    const Awaited *awaited = data;

    awaited->task->work(awaited->data);
    return true;
}

static void awaited_done(void *data, Result result G_GNUC_UNUSED, const GError *error)
{
    const Awaited *awaited = data;
    Call *call = awaited->call;

    if (awaited->count)
        --*awaited->count;
    if (!call)
        return;
    if (call->pool->stopping)
        call_end(call, reply_stopping());
    else if (error)
        call_end(call, reply_busy(error->message));
    else
        awaited->task->resume(call, awaited->data);
}

static void awaited_free(void *data)
{
    g_autofree Awaited *awaited = data;

    awaited->task->release(awaited->data);
}

static void submit(CallPool *pool, Awaited awaited)
{
    if (awaited.count)
        ++*awaited.count;
    workers_submit(pool->workers, &(JobSpec){.lane = awaited.task->lane,
                                             .work = awaited_work,
                                             .done = awaited_done,
                                             .release = awaited_free,
                                             .data = g_memdup2(&awaited, sizeof awaited)});
}

void call_await(Call *call, const CallTask *task, void *data)
{
    submit(call->pool, (Awaited){.call = call, .task = task, .data = data});
}

typedef struct {
    CallWorker work;
    CallJob job;
    Reply reply;
    int fd; /* that the reply's writer fills, or -1 */
} Offload;

static void offload_free(void *data)
{
    g_autofree Offload *offload = data;

    if (offload->fd >= 0)
        close(offload->fd);
    json_decref(offload->job.params);
    g_clear_pointer(&offload->job.config, daemon_config_unref);
    snapshot_unref(offload->job.snapshot);
    g_bytes_unref(offload->reply.body);
}

static void write_body(void *data)
{
    Offload *offload = data;

    offload->reply.write(&offload->job, &(Sink){.fd = offload->fd});
    g_clear_pointer(&offload->job.snapshot, snapshot_unref);
}

static void begin_stream(Call *call, Offload *offload)
{
    static const CallTask task = {.work = write_body, .release = offload_free};
    CallPool *pool = call->pool;
    int ends[2];

    if (pool->streams >= CALL_MAX_STREAMS) {
        call_end(call, reply_busy("placerd is busy sending other long replies; try again shortly"));
        return;
    }
    if (pipe2(ends, O_CLOEXEC) < 0) {
        call_end(call, reply_busy(g_strerror(errno)));
        return;
    }

    Offload *writing = g_new(Offload, 1);
    *writing = (Offload){.job = offload->job, .reply = offload->reply, .fd = ends[1]};
    offload->job = (CallJob){0};
    submit(pool, (Awaited){.task = &task, .data = writing, .count = &pool->streams});
    call->stream_fd = ends[0];
    call_end(call, offload->reply);
}

static void answer(void *data)
{
    Offload *offload = data;

    offload->reply = offload->work(&offload->job);
    /* Freeing a large snapshot is slow, so it is done on this thread too. */
    if (!offload->reply.write)
        g_clear_pointer(&offload->job.snapshot, snapshot_unref);
}

static void send_answer(Call *call, void *data)
{
    Offload *offload = data;
    Reply reply = offload->reply;

    offload->reply.body = NULL;
    if (reply.write)
        begin_stream(call, offload);
    else
        call_end(call, reply);
}

void call_offload_on(Call *call, CallWorker work, SnapshotSource take)
{
    static const CallTask task = {"queries", answer, send_answer, offload_free};
    g_autoptr(GError) error = NULL;

    if (call->pool->queries >= CALL_MAX_QUERIES) {
        call_end(call, reply_busy("placerd is busy with other queries; try again shortly"));
        return;
    }

    Snapshot *snapshot = take ? take(call, &error) : NULL;

    if (error) {
        call_end(call, reply_error(error));
        return;
    }

    Offload *offload = g_new(Offload, 1);
    *offload = (Offload){
        .work = work,
        .job = {call->route, g_steal_pointer(&call->params),
                daemon_config_ref(loop_config(call->loop)), snapshot},
        .fd = -1,
    };
    submit(call->pool, (Awaited){call, &task, offload, &call->pool->queries});
}

static Snapshot *take_present(const Call *call, GError **error G_GNUC_UNUSED)
{
    return controller_snapshot(loop_controller(call->loop), loop_now(call->loop));
}

void call_offload(Call *call, CallWorker work, bool with_snapshot)
{
    call_offload_on(call, work, with_snapshot ? take_present : NULL);
}
