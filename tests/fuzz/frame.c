/*
 * Sends the input through TLS to a real channel, in records whose size its last byte chooses. The
 * channel must deliver exactly the whole frames, until it meets one that is too large.
 */
#include "tests/fuzz/targets.h"

#include "net/channel.h"
#include "net/wire.h"
#include "tests/unit/daemon_site.h"

#include <sys/socket.h>
#include <unistd.h>

typedef struct {
    const char *rest; /* the input from the first undelivered frame on */
    size_t left;
    Channel *channel;
    GError *ending;
} Receiver;

/* The size that the next frame claims, or -1 if its header is truncated. */
static int64_t next_size(const Receiver *receiver)
{
    uint32_t header;
    if (receiver->left < sizeof header)
        return -1;
    memcpy(&header, receiver->rest, sizeof header);
    return GUINT32_FROM_BE(header);
}

static bool on_secured(void *data G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return true;
}

static bool on_message(void *data, const uint8_t *bytes, size_t length,
                       GError **error G_GNUC_UNUSED)
{
    Receiver *receiver = data;
    size_t framed = sizeof(uint32_t) + length;
    g_assert(next_size(receiver) == (int64_t)length && framed <= receiver->left);
    g_assert(length <= WIRE_MAX_HELLO_BYTES);
    g_assert(memcmp(bytes, receiver->rest + sizeof(uint32_t), length) == 0);
    receiver->rest += framed;
    receiver->left -= framed;
    return true;
}

static void on_ended(void *data, const GError *error)
{
    Receiver *receiver = data;
    receiver->ending = g_error_copy(error);
    channel_close(receiver->channel);
}

static void send_all(uv_loop_t *loop, int fd, const Credentials *credentials, Receiver *receiver)
{
    const char *bytes = receiver->rest;
    size_t length = receiver->left;
    size_t record = length ? 1 + (uint8_t)bytes[length - 1] : 1;
    gnutls_session_t session;
    g_assert(gnutls_init(&session, GNUTLS_CLIENT | GNUTLS_NONBLOCK | GNUTLS_NO_SIGNAL) == 0);
    g_assert(credentials_apply(credentials, session, NULL));
    gnutls_transport_set_int(session, fd);
    while (gnutls_handshake(session) == GNUTLS_E_AGAIN)
        uv_run(loop, UV_RUN_NOWAIT);
    for (size_t sent = 0; sent < length && !receiver->ending;) {
        ssize_t count = gnutls_record_send(session, bytes + sent, MIN(record, length - sent));
        sent += (size_t)MAX(count, 0);
        uv_run(loop, UV_RUN_NOWAIT);
    }
    gnutls_deinit(session);
    shutdown(fd, SHUT_WR);
}

bool fuzz_frame(const char *bytes, size_t length, GError **error)
{
    static const ChannelCallbacks callbacks = {
        .secured = on_secured, .message = on_message, .ended = on_ended};
    static DaemonConfig *config;
    if (!config)
        config = site_load(fuzz_site(), ONE_HOST, NULL);
    int fds[2];
    g_assert(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds) == 0);
    uv_loop_t loop;
    uv_loop_init(&loop);
    Dispatcher *dispatcher = dispatcher_new(&loop);
    Receiver receiver = {.rest = bytes, .left = length};
    receiver.channel = channel_new(dispatcher, fds[0], CHANNEL_SERVER, config->credentials,
                                   &callbacks, &receiver, NULL);
    send_all(&loop, fds[1], config->credentials, &receiver);
    while (!receiver.ending)
        uv_run(&loop, UV_RUN_ONCE);
    dispatcher_close(dispatcher);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    close(fds[1]);

    g_autoptr(GError) ending = receiver.ending;
    int64_t size = next_size(&receiver);
    if (size > WIRE_MAX_HELLO_BYTES) {
        g_propagate_error(error, g_steal_pointer(&ending));
        return false;
    }
    g_assert_error(ending, PLACER_ERROR, ERROR_FAILED);
    g_assert(size < 0 || sizeof(uint32_t) + (size_t)size > receiver.left);
    return true;
}
