#include "net/channel.h"

#include "net/wire.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <unistd.h>

#define HEADER_BYTES 4
#define RECORD_BYTES 16384
#define MAX_BACKLOG_BYTES (2 * WIRE_MAX_FRAME_BYTES)
#define TIME_SLICE_NS 5000000
#define RECORDS_PER_ITERATION 8

struct Dispatcher {
    uv_idle_t idle; /* first, so that freeing the handle frees the dispatcher */
    GQueue established;
    GQueue handshaking;
};

struct Channel {
    Dispatcher *dispatcher;
    GList link;
    GQueue *queue; /* the dispatcher's queue that it is in, or NULL */

    int fd;
    uv_poll_t poll;
    uv_timer_t deadline;
    int64_t timeout_ms;
    int open_handles;

    Credentials *credentials;
    gnutls_session_t session;
    bool secured;
    bool closed;
    int socket_errno;
    GError *failure; /* from verify_peer(), which cannot return it */

    size_t limit_bytes;
    GByteArray *input;  /* the start of a message, or NULL */
    GByteArray *output; /* not yet sent, or NULL */

    const ChannelCallbacks *callbacks;
    void *data;
};

static ssize_t pull(gnutls_transport_ptr_t data, void *bytes, size_t length)
{
    Channel *channel = data;
    ssize_t count = recv(channel->fd, bytes, length, 0);
    if (count < 0 && errno != EAGAIN)
        channel->socket_errno = errno;
    return count;
}

static ssize_t push(gnutls_transport_ptr_t data, const giovec_t *parts, int part_count)
{
    Channel *channel = data;
    struct msghdr message = {.msg_iov = (struct iovec *)parts, .msg_iovlen = (size_t)part_count};
    ssize_t count = sendmsg(channel->fd, &message, MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN)
        channel->socket_errno = errno;
    return count;
}

static int verify_peer(gnutls_session_t session)
{
    Channel *channel = gnutls_transport_get_ptr(session);
    g_clear_error(&channel->failure);
    return credentials_verify_peer(channel->credentials, session, &channel->failure)
               ? 0
               : GNUTLS_E_CERTIFICATE_ERROR;
}

static bool must_wait(ssize_t status)
{
    return status == GNUTLS_E_AGAIN || status == GNUTLS_E_INTERRUPTED;
}

static bool alert_error(gnutls_alert_description_t alert, GError **error)
{
    if (alert == GNUTLS_A_BAD_CERTIFICATE)
        return error_set(error, ERROR_REFUSED,
                         "it does not accept our certificate; its own log says why");
    const char *name = gnutls_alert_get_name(alert);
    return error_set(error, ERROR_REFUSED, "it broke off TLS: %s", name ? name : "unknown alert");
}

static bool tls_error(Channel *channel, int status, GError **error)
{
    switch (status) {
    case GNUTLS_E_SUCCESS:
    case GNUTLS_E_PREMATURE_TERMINATION:
        return error_set(error, ERROR_FAILED, "it closed the connection");
    case GNUTLS_E_PULL_ERROR:
    case GNUTLS_E_PUSH_ERROR:
        return error_set(error, ERROR_FAILED, "%s", g_strerror(channel->socket_errno));
    case GNUTLS_E_FATAL_ALERT_RECEIVED:
        return alert_error(gnutls_alert_get(channel->session), error);
    case GNUTLS_E_NO_CERTIFICATE_FOUND:
    case GNUTLS_E_CERTIFICATE_REQUIRED:
        return error_set(error, ERROR_REFUSED, "it has no certificate");
    default:
        return error_set(error, ERROR_INVALID, "TLS failed: %s", gnutls_strerror(status));
    }
}

static bool handshake(Channel *channel, GError **error)
{
    int status = gnutls_handshake(channel->session);
    if (must_wait(status))
        return true;
    if (status == 0) {
        channel->secured = true;
        return channel->callbacks->secured(channel->data, error);
    }
    gnutls_alert_send_appropriate(channel->session, status);
    if (!channel->failure)
        return tls_error(channel, status, error);
    g_propagate_error(error, g_steal_pointer(&channel->failure));
    return false;
}

/* Passes each complete message in the input to the callback, and keeps the remainder. */
static bool deliver(Channel *channel, GError **error)
{
    GByteArray *input = channel->input;
    size_t start = 0;
    while (!channel->closed && input->len - start >= HEADER_BYTES) {
        uint32_t header;
        memcpy(&header, input->data + start, sizeof header);
        size_t length = GUINT32_FROM_BE(header);
        if (length > channel->limit_bytes)
            return error_set(error, ERROR_INVALID, "a message of %zu bytes is over the limit of %s",
                             length, units_size((int64_t)channel->limit_bytes).text);
        if (input->len - start - HEADER_BYTES < length)
            break;
        if (!channel->callbacks->message(channel->data, input->data + start + HEADER_BYTES, length,
                                         error))
            return false;
        start += HEADER_BYTES + length;
    }
    /* Between messages a channel holds no buffer, since there are thousands of them. */
    if (start == input->len)
        g_clear_pointer(&channel->input, g_byte_array_unref);
    else
        g_byte_array_remove_range(input, 0, (unsigned)start);
    return true;
}

/* Reads whole TLS records, so that unread data stays in the socket, where the poll sees it. */
static bool receive(Channel *channel, GError **error)
{
    for (int i = 0; i < RECORDS_PER_ITERATION && !channel->closed; i++) {
        uint8_t record[RECORD_BYTES];
        ssize_t count = gnutls_record_recv(channel->session, record, sizeof record);
        if (must_wait(count))
            break;
        if (count <= 0)
            return tls_error(channel, (int)count, error);
        if (!channel->input)
            channel->input = g_byte_array_new();
        g_byte_array_append(channel->input, record, (unsigned)count);
        if (!deliver(channel, error))
            return false;
    }
    return true;
}

static bool flush(Channel *channel, GError **error)
{
    GByteArray *output = channel->output;
    size_t sent = 0;
    while (output && sent < output->len) {
        ssize_t count =
            gnutls_record_send(channel->session, output->data + sent, output->len - sent);
        if (must_wait(count)) {
            g_byte_array_remove_range(output, 0, (unsigned)sent);
            return output->len <= MAX_BACKLOG_BYTES ||
                   error_set(error, ERROR_FAILED, "it does not read what it is sent");
        }
        if (count < 0)
            return tls_error(channel, (int)count, error);
        sent += (size_t)count;
    }
    g_clear_pointer(&channel->output, g_byte_array_unref);
    return true;
}

static bool work(Channel *channel, GError **error)
{
    if (!channel->secured && !handshake(channel, error))
        return false;
    /* Read before writing: a peer that has closed the connection may have sent its reason. */
    return !channel->secured ||
           (receive(channel, error) && (channel->closed || flush(channel, error)));
}

static void on_ready(uv_poll_t *poll, int status, int events);

static void serve(Channel *channel)
{
    g_autoptr(GError) error = NULL;
    bool alive = work(channel, &error);
    if (channel->closed)
        return;
    if (!alive) {
        channel->callbacks->ended(channel->data, error);
        return;
    }
    int events = UV_READABLE | (channel->output ? UV_WRITABLE : 0);
    if (!channel->secured)
        events = gnutls_record_get_direction(channel->session) ? UV_WRITABLE : UV_READABLE;
    uv_poll_start(&channel->poll, events, on_ready);
}

static bool serve_next(GQueue *queue)
{
    GList *link = g_queue_pop_head_link(queue);
    if (!link)
        return false;
    Channel *channel = link->data;
    channel->queue = NULL;
    serve(channel);
    return true;
}

static void on_idle(uv_idle_t *idle)
{
    Dispatcher *dispatcher = idle->data;
    uint64_t end_ns = uv_hrtime() + TIME_SLICE_NS;
    serve_next(&dispatcher->handshaking); /* so that handshakes never starve */
    do {
        if (!serve_next(&dispatcher->established) && !serve_next(&dispatcher->handshaking)) {
            uv_idle_stop(idle);
            return;
        }
    } while (uv_hrtime() < end_ns);
}

static void enqueue(Channel *channel)
{
    if (channel->queue)
        return;
    Dispatcher *dispatcher = channel->dispatcher;
    channel->queue = channel->secured ? &dispatcher->established : &dispatcher->handshaking;
    g_queue_push_tail_link(channel->queue, &channel->link);
    uv_idle_start(&dispatcher->idle, on_idle);
}

/* A socket error needs no handling here, since the next read or write reports it. */
static void on_ready(uv_poll_t *poll, int status G_GNUC_UNUSED, int events G_GNUC_UNUSED)
{
    uv_poll_stop(poll);
    enqueue(poll->data);
}

static void on_deadline(uv_timer_t *timer)
{
    Channel *channel = timer->data;
    g_autoptr(GError) error = NULL;
    UnitText timeout = units_duration(channel->timeout_ms);
    if (channel->secured)
        error_set(&error, ERROR_FAILED, "it was silent for %s", timeout.text);
    else
        error_set(&error, ERROR_REFUSED, "there was no TLS handshake within %s", timeout.text);
    channel->callbacks->ended(channel->data, error);
}

Dispatcher *dispatcher_new(uv_loop_t *loop)
{
    Dispatcher *dispatcher = g_new0(Dispatcher, 1);
    uv_idle_init(loop, &dispatcher->idle);
    dispatcher->idle.data = dispatcher;
    return dispatcher;
}

unsigned dispatcher_handshakes_due(const Dispatcher *dispatcher)
{
    return dispatcher->handshaking.length;
}

void dispatcher_close(Dispatcher *dispatcher)
{
    uv_close((uv_handle_t *)&dispatcher->idle, (uv_close_cb)g_free);
}

static bool start_session(Channel *channel, ChannelRole role, GError **error)
{
    unsigned flags = role == CHANNEL_SERVER ? GNUTLS_SERVER : GNUTLS_CLIENT;
    int status = gnutls_init(&channel->session, flags | GNUTLS_NONBLOCK | GNUTLS_NO_TICKETS);
    if (status < 0) {
        channel->session = NULL;
        return error_set(error, ERROR_FAILED, "cannot set up TLS: %s", gnutls_strerror(status));
    }
    gnutls_session_t session = channel->session;
    gnutls_transport_set_ptr(session, channel);
    gnutls_transport_set_pull_function(session, pull);
    gnutls_transport_set_vec_push_function(session, push);
    gnutls_handshake_set_timeout(session, 0);
    gnutls_session_set_verify_function(session, verify_peer);
    if (role == CHANNEL_SERVER)
        gnutls_certificate_server_set_request(session, GNUTLS_CERT_REQUIRE);
    return credentials_apply(channel->credentials, session, error);
}

Channel *channel_new(Dispatcher *dispatcher, int fd, ChannelRole role, Credentials *credentials,
                     const ChannelCallbacks *callbacks, void *data, GError **error)
{
    Channel *channel = g_new(Channel, 1);
    *channel = (Channel){
        .dispatcher = dispatcher,
        .link.data = channel,
        .fd = fd,
        .open_handles = 2,
        .limit_bytes = WIRE_MAX_HELLO_BYTES,
        .callbacks = callbacks,
        .data = data,
    };
    int status = uv_poll_init_socket(dispatcher->idle.loop, &channel->poll, fd);
    if (status < 0) {
        error_set(error, ERROR_FAILED, "cannot watch a socket: %s", uv_strerror(status));
        close(fd);
        g_free(channel);
        return NULL;
    }
    uv_timer_init(dispatcher->idle.loop, &channel->deadline);
    channel->poll.data = channel->deadline.data = channel;
    channel->credentials = credentials_ref(credentials);
    if (!start_session(channel, role, error)) {
        channel_close(channel);
        return NULL;
    }
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    channel_set_deadline(channel, WIRE_WELCOME_TIMEOUT_MS);
    uv_poll_start(&channel->poll, role == CHANNEL_SERVER ? UV_READABLE : UV_WRITABLE, on_ready);
    return channel;
}

static void on_handle_closed(uv_handle_t *handle)
{
    Channel *channel = handle->data;
    if (--channel->open_handles > 0)
        return;
    g_clear_pointer(&channel->session, gnutls_deinit);
    credentials_unref(channel->credentials);
    g_clear_pointer(&channel->input, g_byte_array_unref);
    g_clear_pointer(&channel->output, g_byte_array_unref);
    g_clear_error(&channel->failure);
    g_free(channel);
}

void channel_close(Channel *channel)
{
    if (channel->secured && flush(channel, NULL) && !channel->output)
        gnutls_bye(channel->session, GNUTLS_SHUT_WR);
    channel->closed = true;
    if (channel->queue)
        g_queue_unlink(channel->queue, &channel->link);
    uv_close((uv_handle_t *)&channel->poll, on_handle_closed);
    uv_close((uv_handle_t *)&channel->deadline, on_handle_closed);
    close(channel->fd);
}

void channel_send(Channel *channel, const ProtobufCMessage *message)
{
    if (!channel->output)
        channel->output = g_byte_array_new();
    GByteArray *output = channel->output;
    size_t length = protobuf_c_message_get_packed_size(message);
    uint32_t header = GUINT32_TO_BE((uint32_t)length);
    g_byte_array_append(output, (const uint8_t *)&header, sizeof header);
    g_byte_array_set_size(output, output->len + (unsigned)length);
    protobuf_c_message_pack(message, output->data + output->len - length);

    /* If the poll is stopped, the channel is queued or being served, and will be flushed. */
    if (uv_is_active((uv_handle_t *)&channel->poll))
        on_ready(&channel->poll, 0, UV_WRITABLE);
}

bool channel_is_backed_up(const Channel *channel)
{
    return channel->output != NULL;
}

void channel_set_deadline(Channel *channel, int64_t timeout_ms)
{
    channel->timeout_ms = timeout_ms;
    uv_timer_start(&channel->deadline, on_deadline, (uint64_t)timeout_ms, 0);
}

void channel_set_limit(Channel *channel, size_t message_bytes)
{
    channel->limit_bytes = message_bytes;
}

gnutls_session_t channel_session(const Channel *channel)
{
    return channel->session;
}
