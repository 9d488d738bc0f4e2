#include "daemon/api/server.h"

#include "base/loopback.h"
#include "daemon/api/http_request.h"
#include "daemon/api/stream.h"
#include "daemon/web/web.h"
#include "net/address.h"

#include <sys/socket.h>
#include <unistd.h>

/* Never reached for long: the rest is room for those that are dropped but not yet closed. */
#define MAX_SOCKETS (3 * CONNECTIONS_MAX)

#define SPARE_NS 500000

struct HttpServer {
    Loop *loop;
    Doctor *doctor;
    bool read_only;
    bool on_loopback;
    struct MHD_Daemon *http;
    uv_poll_t poll;
    uv_idle_t again; /* active while libmicrohttpd has work that the poll would not show */
    Connections connections;
    CallPool pool;
    GQueue queue; /* of Exchange: fully read, and suspended until it is served */
    GQueue streams;
    uv_timer_t serve_timer;
    uint64_t pause_until_ms;
    uint64_t idle_ns; /* the loop's idle time when the pause began */
    int open_handles;
};

typedef struct {
    Call call; /* First, so that a Call can be cast to its Exchange. */
    struct MHD_Connection *http;
    GString *body; /* NULL once it is served */
} Exchange;

static void run(HttpServer *server);

static void on_idle(uv_idle_t *idle)
{
    run(idle->data);
}

static void on_poll(uv_poll_t *poll, int status G_GNUC_UNUSED, int events G_GNUC_UNUSED)
{
    run(poll->data);
}

static void run_soon(void *data)
{
    HttpServer *server = data;

    uv_idle_start(&server->again, on_idle);
}

static void run(HttpServer *server)
{
    MHD_UNSIGNED_LONG_LONG timeout_ms = 0;

    uv_idle_stop(&server->again);
    MHD_run(server->http);
    /* libmicrohttpd is given no idle timeout, so the only one that it asks for is 0. */
    if (MHD_get_timeout(server->http, &timeout_ms) == MHD_YES)
        run_soon(server);
}

static void on_connection(void *data, struct MHD_Connection *http, void **context,
                          enum MHD_ConnectionNotificationCode event)
{
    HttpServer *server = data;

    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        *context = connection_new(&server->connections, http);
        return;
    }
    connection_free(*context);
    /* At its limit on sockets, libmicrohttpd accepts again only after another run. */
    run_soon(server);
}

/* Writes to the socket directly, because libmicrohttpd accepts no response at this stage. */
static void refuse_uri(Connection *connection)
{
    g_autofree char *message =
        g_strdup_printf("a query may have %d bytes and %d parameters at most", HTTP_MAX_URI_BYTES,
                        HTTP_MAX_PARAMETERS);
    g_autoptr(GBytes) body = reply_refusal(MHD_HTTP_URI_TOO_LONG, "too_large", message).body;
    int size = (int)g_bytes_get_size(body);
    g_autofree char *reply =
        g_strdup_printf("HTTP/1.1 414 URI Too Long\r\nConnection: close\r\n"
                        "Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%.*s",
                        size, size, (const char *)g_bytes_get_data(body, NULL));

    connection_drop(connection, reply);
}

/* When a query does not fit in a connection's memory, libmicrohttpd 0.9.75 never answers. */
static void *on_uri(void *data G_GNUC_UNUSED, const char *uri, struct MHD_Connection *http)
{
    size_t length = 0;
    int parameters = 1;

    for (; uri && uri[length]; length++)
        parameters += uri[length] == '&';
    if (length > HTTP_MAX_URI_BYTES || parameters > HTTP_MAX_PARAMETERS)
        refuse_uri(connection_of(http));
    return NULL;
}

static void on_call_ended(Call *call)
{
    connection_resume(connection_of(((Exchange *)call)->http));
}

static void serve(Exchange *exchange)
{
    http_request_serve(&exchange->call, exchange->http, g_steal_pointer(&exchange->body));
}

/* The pause ends early once the loop has had nothing else to do. */
static bool is_pausing(HttpServer *server)
{
    uv_loop_t *uv = loop_uv(server->loop);

    return uv_now(uv) < server->pause_until_ms &&
           uv_metrics_idle_time(uv) - server->idle_ns < SPARE_NS;
}

static void serve_next(uv_timer_t *timer)
{
    HttpServer *server = timer->data;

    if (g_queue_is_empty(&server->queue))
        return;
    if (!is_pausing(server)) {
        uv_update_time(timer->loop);

        uint64_t began_ms = uv_now(timer->loop);
        serve(g_queue_pop_head(&server->queue));
        uv_update_time(timer->loop);
        server->pause_until_ms = 2 * uv_now(timer->loop) - began_ms;
        server->idle_ns = uv_metrics_idle_time(timer->loop);
    }
    uv_timer_start(timer, serve_next, 1, 0);
}

static void enqueue(HttpServer *server, Exchange *exchange)
{
    connection_suspend(connection_of(exchange->http));
    g_queue_push_tail(&server->queue, exchange);
    if (!uv_is_active((uv_handle_t *)&server->serve_timer))
        uv_timer_start(&server->serve_timer, serve_next, 0, 0);
}

static Exchange *exchange_new(HttpServer *server, struct MHD_Connection *http)
{
    Exchange *exchange = g_new(Exchange, 1);

    *exchange = (Exchange){
        .call = {.loop = server->loop,
                 .doctor = server->doctor,
                 .pool = &server->pool,
                 .stream_fd = -1,
                 .ended = on_call_ended},
        .http = http,
        .body = g_string_new(NULL),
    };
    return exchange;
}

static void discard_body(Exchange *exchange)
{
    if (exchange->body)
        g_string_free(g_steal_pointer(&exchange->body), TRUE);
    connection_set_buffered(connection_of(exchange->http), 0);
}

static void on_completed(void *data G_GNUC_UNUSED, struct MHD_Connection *http, void **context,
                         enum MHD_RequestTerminationCode why G_GNUC_UNUSED)
{
    g_autofree Exchange *exchange = g_steal_pointer(context);

    if (!exchange)
        return;
    discard_body(exchange);
    json_decref(exchange->call.params);
    g_free(exchange->call.user);
    g_bytes_unref(exchange->call.reply.body);
    if (exchange->call.stream_fd >= 0)
        close(exchange->call.stream_fd);
    connection_renew(connection_of(http));
}

static struct MHD_Response *make_response(HttpServer *server, Call *call, Connection *connection)
{
    int fd = call->stream_fd;
    size_t size = 0;
    const void *bytes = fd < 0 ? g_bytes_get_data(call->reply.body, &size) : NULL;

    /* The work is done, so a reply is sent even if it passes the limit by itself. */
    connection_set_buffered(connection, call->reply.mapped ? 0 : size);
    call->stream_fd = -1;
    if (fd >= 0)
        return stream_respond(loop_uv(server->loop), &server->streams, connection, fd);
    /* The body lives until on_completed(). */
    return MHD_create_response_from_buffer(size, (void *)bytes, MHD_RESPMEM_PERSISTENT);
}

static enum MHD_Result send_reply(HttpServer *server, Exchange *exchange)
{
    const Reply *reply = &exchange->call.reply;
    Connection *connection = connection_of(exchange->http);

    /* A stream that began now could suspend its connection after the others were aborted. */
    if (reply->write && server->pool.stopping)
        return MHD_NO;

    struct MHD_Response *response = make_response(server, &exchange->call, connection);
    MHD_add_response_header(response, "Content-Type", reply->media_type);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Content-Security-Policy", WEB_CONTENT_POLICY);
    MHD_add_response_header(response, "Cache-Control", "no-store");
    if (reply->status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, "Allow", exchange->call.route->method);
    if (reply->status == MHD_HTTP_SERVICE_UNAVAILABLE)
        MHD_add_response_header(response, "Retry-After", "1");

    enum MHD_Result result = MHD_queue_response(exchange->http, reply->status, response);
    MHD_destroy_response(response);
    connection_renew(connection);
    return result;
}

/* After a refusal, the rest of the body is discarded. */
static void take_piece(Exchange *exchange, const char *piece, size_t size)
{
    Call *call = &exchange->call;

    if (!call->route->mutates || call->reply.status != 0)
        return;

    size_t total = exchange->body->len + size;
    if (total > http_request_body_limit(call->route))
        http_request_refuse_size(call);
    else if (!connection_set_buffered(connection_of(exchange->http), total))
        call_end(call, reply_busy("placerd is busy with other large requests; try again shortly"));

    if (call->reply.status == 0)
        g_string_append_len(exchange->body, piece, (gssize)size);
    else
        discard_body(exchange);
}

static void take_request(HttpServer *server, Exchange *exchange)
{
    Call *call = &exchange->call;

    /* libmicrohttpd aborts if it is stopped while a connection is suspended. */
    if (server->pool.stopping)
        call_end(call, reply_stopping());
    else if (call->route->urgent)
        serve(exchange);
    else if (!connection_may_suspend(connection_of(exchange->http)))
        call_end(call, reply_busy("placerd is busy with other requests; try again shortly"));
    else
        enqueue(server, exchange);
}

/* Called for the headers, for each piece of the body, at its end, and again after a resume. */
static enum MHD_Result on_request(void *data, struct MHD_Connection *http, const char *path,
                                  const char *method, const char *version G_GNUC_UNUSED,
                                  const char *piece, size_t *piece_size, void **context)
{
    HttpServer *server = data;
    Exchange *exchange = *context;

    if (connection_is_dropped(connection_of(http)))
        return MHD_NO;
    if (!exchange) {
        *context = exchange = exchange_new(server, http);
        if ((!server->on_loopback || http_request_check_host(&exchange->call, http)) &&
            http_request_route(&exchange->call, http, method, path, server->read_only))
            return MHD_YES;
    } else if (*piece_size > 0) {
        take_piece(exchange, piece, *piece_size);
        *piece_size = 0;
        return MHD_YES;
    } else if (exchange->call.reply.status == 0) {
        take_request(server, exchange);
    }
    return exchange->call.reply.status == 0 ? MHD_YES : send_reply(server, exchange);
}

static bool is_on_loopback(int fd)
{
    struct sockaddr_storage address = {0};
    socklen_t length = sizeof address;

    if (getsockname(fd, (struct sockaddr *)&address, &length) < 0 || address.ss_family == AF_UNIX)
        return false;

    g_autofree char *host = address_format((struct sockaddr *)&address, length);
    return loopback_is_host(host);
}

HttpServer *http_server_new(Loop *loop, Doctor *doctor, int fd, bool read_only, GError **error)
{
    g_autofree HttpServer *server = g_new0(HttpServer, 1);

    server->loop = loop;
    server->doctor = doctor;
    server->read_only = read_only;
    server->on_loopback = is_on_loopback(fd);
    // clang-format off
    server->http = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, fd,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_SOCKETS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)HTTP_MAX_HEAD_BYTES,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_URI_LOG_CALLBACK, on_uri, NULL,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, server,
        MHD_OPTION_END);
    // clang-format on
    if (!server->http) {
        error_set(error, ERROR_FAILED, "cannot start the HTTP server");
        return NULL;
    }
    uv_poll_init(loop_uv(loop), &server->poll,
                 MHD_get_daemon_info(server->http, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    server->connections = (Connections){.loop = loop_uv(loop), .resumed = run_soon, .data = server};
    server->pool = call_pool_make(loop_uv(loop));
    uv_loop_configure(loop_uv(loop), UV_METRICS_IDLE_TIME);
    uv_idle_init(loop_uv(loop), &server->again);
    uv_timer_init(loop_uv(loop), &server->serve_timer);
    server->poll.data = server->again.data = server->serve_timer.data = server;
    server->open_handles = 3;
    uv_poll_start(&server->poll, UV_READABLE, on_poll);
    run_soon(server);
    return g_steal_pointer(&server);
}

static void on_handle_closed(uv_handle_t *handle)
{
    HttpServer *server = handle->data;

    if (--server->open_handles == 0)
        g_free(server);
}

bool http_server_stop(HttpServer *server)
{
    for (Exchange *exchange; (exchange = g_queue_pop_head(&server->queue));)
        call_end(&exchange->call, reply_stopping());
    stream_abort_all(&server->streams);
    return call_pool_close(&server->pool);
}

void http_server_close(HttpServer *server)
{
    uv_close((uv_handle_t *)&server->serve_timer, on_handle_closed);
    /* Sends the replies of the calls that were ended last. */
    MHD_run(server->http);
    uv_close((uv_handle_t *)&server->poll, on_handle_closed);
    MHD_stop_daemon(server->http);
    uv_close((uv_handle_t *)&server->again, on_handle_closed);
}
