#include "daemon/api/server.h"

#include "base/loopback.h"
#include "daemon/api/http_request.h"
#include "daemon/web/web.h"
#include "net/address.h"

#include <sys/socket.h>

#define STOPPING "placerd is stopping"

struct HttpServer {
    Loop *loop;
    Doctor *doctor;
    bool read_only;
    bool on_loopback;
    bool closing;
    struct MHD_Daemon *http;
    uv_poll_t poll;
    uv_timer_t timer;
    GQueue queue; /* of Exchange: fully read, and suspended until it is served */
    uv_timer_t serve_timer;
    int open_handles;
    int offloaded;
};

/* A connection, with a deadline. libmicrohttpd's idle timeout would not stop a very slow sender. */
typedef struct {
    uv_timer_t timeout; /* First, so that closing it frees the struct. */
    int fd;
    bool refused;
} Peer;

typedef struct {
    Call call; /* First, so that a Call can be cast to its Exchange. */
    HttpServer *server;
    struct MHD_Connection *connection;
    GString *body;
    bool suspended;
} Exchange;

static void run(HttpServer *server);

static void on_timer(uv_timer_t *timer)
{
    run(timer->data);
}

static void on_poll(uv_poll_t *poll, int status G_GNUC_UNUSED, int events G_GNUC_UNUSED)
{
    run(poll->data);
}

static void run_soon(HttpServer *server)
{
    uv_timer_start(&server->timer, on_timer, 0, 0);
}

static void run(HttpServer *server)
{
    MHD_UNSIGNED_LONG_LONG timeout_ms = 0;

    MHD_run(server->http);
    /* Never 0: libuv reruns such a timer before it polls, so a long reply would block the loop. */
    if (MHD_get_timeout(server->http, &timeout_ms) == MHD_YES)
        uv_timer_start(&server->timer, on_timer, MAX(timeout_ms, 1), 0);
}

static void on_peer_timeout(uv_timer_t *timer)
{
    const Peer *peer = timer->data;

    shutdown(peer->fd, SHUT_RDWR);
}

static void peer_start_timeout(Peer *peer)
{
    uv_timer_start(&peer->timeout, on_peer_timeout, HTTP_PEER_TIMEOUT_MS, 0);
}

static Peer *peer_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void on_connection(void *data, struct MHD_Connection *connection, void **context,
                          enum MHD_ConnectionNotificationCode event)
{
    HttpServer *server = data;
    Peer *peer = *context;

    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        uv_close((uv_handle_t *)&peer->timeout, (uv_close_cb)g_free);
        /* At the connection limit, libmicrohttpd accepts again only after another run. */
        run_soon(server);
        return;
    }
    *context = peer = g_new0(Peer, 1);
    peer->fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    uv_timer_init(loop_uv(server->loop), &peer->timeout);
    peer->timeout.data = peer;
    peer_start_timeout(peer);
}

/* Writes to the socket directly, because libmicrohttpd accepts no response at this stage. */
static void peer_refuse_uri(Peer *peer)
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

    peer->refused = true;
    send(peer->fd, reply, strlen(reply), MSG_NOSIGNAL);
    shutdown(peer->fd, SHUT_RDWR);
}

/* When a query does not fit in a connection's memory, libmicrohttpd 0.9.75 never answers. */
static void *on_uri(void *data G_GNUC_UNUSED, const char *uri, struct MHD_Connection *connection)
{
    size_t length = 0;
    int parameters = 1;

    for (; uri && uri[length]; length++)
        parameters += uri[length] == '&';
    if (length > HTTP_MAX_URI_BYTES || parameters > HTTP_MAX_PARAMETERS)
        peer_refuse_uri(peer_of(connection));
    return NULL;
}

static void on_call_ended(Call *call)
{
    Exchange *exchange = (Exchange *)call;

    if (!exchange->suspended)
        return;
    exchange->suspended = false;
    MHD_resume_connection(exchange->connection);
    run_soon(exchange->server);
}

static void serve_next(uv_timer_t *timer)
{
    HttpServer *server = timer->data;
    Exchange *exchange = g_queue_pop_head(&server->queue);

    if (!exchange)
        return;
    uv_update_time(timer->loop);

    uint64_t began_ms = uv_now(timer->loop);
    http_request_serve(&exchange->call, exchange->connection, exchange->body);
    uv_update_time(timer->loop);
    uv_timer_start(timer, serve_next, MAX(uv_now(timer->loop) - began_ms, 1), 0);
}

static void enqueue(HttpServer *server, Exchange *exchange)
{
    exchange->suspended = true;
    uv_timer_stop(&peer_of(exchange->connection)->timeout);
    MHD_suspend_connection(exchange->connection);
    g_queue_push_tail(&server->queue, exchange);
    if (!uv_is_active((uv_handle_t *)&server->serve_timer))
        uv_timer_start(&server->serve_timer, serve_next, 0, 0);
}

static Exchange *exchange_new(HttpServer *server, struct MHD_Connection *connection)
{
    Exchange *exchange = g_new(Exchange, 1);

    *exchange = (Exchange){
        .call = {.loop = server->loop,
                 .doctor = server->doctor,
                 .offloaded = &server->offloaded,
                 .ended = on_call_ended},
        .server = server,
        .connection = connection,
        .body = g_string_new(NULL),
    };
    return exchange;
}

static void on_completed(void *data G_GNUC_UNUSED, struct MHD_Connection *connection G_GNUC_UNUSED,
                         void **context, enum MHD_RequestTerminationCode why G_GNUC_UNUSED)
{
    Exchange *exchange = g_steal_pointer(context);

    if (!exchange)
        return;
    json_decref(exchange->call.params);
    g_bytes_unref(exchange->call.reply.body);
    g_string_free(exchange->body, TRUE);
    g_free(exchange);
}

static enum MHD_Result send_reply(const Exchange *exchange, const char *path)
{
    const Reply *reply = &exchange->call.reply;
    size_t size = 0;
    const void *bytes = g_bytes_get_data(reply->body, &size);
    struct MHD_Response *response = MHD_create_response_from_buffer_with_free_callback_cls(
        size, (void *)bytes, (MHD_ContentReaderFreeCallback)g_bytes_unref,
        g_bytes_ref(reply->body));

    MHD_add_response_header(response, "Content-Type", reply->media_type);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Content-Security-Policy", WEB_CONTENT_POLICY);
    MHD_add_response_header(response, "Cache-Control", "no-store");
    if (reply->status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, "Allow", routes_find(path)->method);
    if (reply->status == MHD_HTTP_SERVICE_UNAVAILABLE)
        MHD_add_response_header(response, "Retry-After", "1");

    enum MHD_Result result = MHD_queue_response(exchange->connection, reply->status, response);
    MHD_destroy_response(response);
    peer_start_timeout(peer_of(exchange->connection));
    return result;
}

/* Called for the headers, for each piece of the body, at its end, and again after a resume. */
static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version G_GNUC_UNUSED,
                                  const char *piece, size_t *piece_size, void **context)
{
    HttpServer *server = data;
    Exchange *exchange = *context;

    if (peer_of(connection)->refused)
        return MHD_NO;
    if (!exchange) {
        *context = exchange = exchange_new(server, connection);
        if (server->on_loopback && !http_request_check_host(&exchange->call, connection))
            return send_reply(exchange, path);
        exchange->call.route =
            http_request_route(&exchange->call, connection, method, path, server->read_only);
        return exchange->call.route ? MHD_YES : send_reply(exchange, path);
    }
    if (*piece_size > 0) {
        if (exchange->call.route->mutates && exchange->body->len <= HTTP_MAX_BODY_BYTES)
            g_string_append_len(exchange->body, piece, (gssize)*piece_size);
        *piece_size = 0;
        return MHD_YES;
    }
    /* libmicrohttpd aborts if it is stopped while a connection is suspended. */
    if (server->closing && !exchange->call.reply.body)
        call_end(&exchange->call, reply_busy(STOPPING));
    if (exchange->call.reply.body)
        return send_reply(exchange, path);
    enqueue(server, exchange);
    return MHD_YES;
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
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)HTTP_MAX_CONNECTIONS,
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
    uv_timer_init(loop_uv(loop), &server->timer);
    uv_timer_init(loop_uv(loop), &server->serve_timer);
    server->poll.data = server->timer.data = server->serve_timer.data = server;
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

void http_server_close(HttpServer *server)
{
    server->closing = true;
    for (Exchange *exchange; (exchange = g_queue_pop_head(&server->queue));)
        call_end(&exchange->call, reply_busy(STOPPING));
    uv_close((uv_handle_t *)&server->serve_timer, on_handle_closed);
    /* Sends the replies of the calls that were ended last. */
    MHD_run(server->http);
    uv_close((uv_handle_t *)&server->poll, on_handle_closed);
    MHD_stop_daemon(server->http);
    uv_close((uv_handle_t *)&server->timer, on_handle_closed);
}
