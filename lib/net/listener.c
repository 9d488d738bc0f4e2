#include "net/listener.h"

#include "base/log.h"
#include "net/address.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <unistd.h>

#define ACCEPTS_PER_ITERATION 32
#define PAUSE_MS 50

struct Listener {
    int fd;
    int64_t max_wait_ms;
    uv_poll_t poll;
    uv_timer_t pause;
    int open_handles;
    bool failing;
    ListenerCallbacks callbacks;
};

/*
 * Under a burst, the peers at the head of the backlog are about to time out. Serving them would
 * waste every handshake and keep the backlog full, so they are disconnected and retry.
 */
static bool has_waited_too_long(const Listener *listener, int fd)
{
    struct tcp_info info = {0};
    getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    return info.tcpi_last_data_recv > listener->max_wait_ms;
}

/* Returns false if the listener should pause before it accepts again. */
static bool accept_some(Listener *listener)
{
    for (int i = 0; i < ACCEPTS_PER_ITERATION; i++) {
        if (!listener->callbacks.make_room(listener->callbacks.data))
            return false;
        struct sockaddr_storage peer;
        socklen_t length = sizeof peer;
        int fd =
            accept4(listener->fd, (struct sockaddr *)&peer, &length, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0 && (errno == EAGAIN || errno == ECONNABORTED)) {
            listener->failing = false;
            return true;
        }
        if (fd < 0) {
            if (!listener->failing)
                log_error("cannot accept connections: %s", g_strerror(errno));
            listener->failing = true;
            return false;
        }
        if (has_waited_too_long(listener, fd)) {
            close(fd);
            continue;
        }
        g_autofree char *address = address_format((struct sockaddr *)&peer, length);
        listener->callbacks.accepted(listener->callbacks.data, fd, address);
    }
    return true;
}

static void resume(uv_timer_t *timer);

static void on_readable(uv_poll_t *poll, int status, int events G_GNUC_UNUSED)
{
    Listener *listener = poll->data;
    if (status == 0 && accept_some(listener))
        return;
    uv_poll_stop(poll);
    uv_timer_start(&listener->pause, resume, PAUSE_MS, 0);
}

static void resume(uv_timer_t *timer)
{
    Listener *listener = timer->data;
    uv_poll_start(&listener->poll, UV_READABLE, on_readable);
}

Listener *listener_new(uv_loop_t *loop, const char *address, int64_t max_wait_ms,
                       const ListenerCallbacks *callbacks, GError **error)
{
    int fd = address_listen(address, error);
    if (fd < 0)
        return NULL;

    Listener *listener = g_new(Listener, 1);
    *listener = (Listener){
        .fd = fd, .max_wait_ms = max_wait_ms, .open_handles = 2, .callbacks = *callbacks};
    int status = uv_poll_init_socket(loop, &listener->poll, fd);
    if (status < 0) {
        error_set(error, ERROR_FAILED, "cannot listen on %s: %s", address, uv_strerror(status));
        close(fd);
        g_free(listener);
        return NULL;
    }
    uv_timer_init(loop, &listener->pause);
    listener->poll.data = listener->pause.data = listener;
    resume(&listener->pause);
    return listener;
}

int listener_port(const Listener *listener)
{
    /* The port is at the same offset in an IPv4 address. */
    struct sockaddr_in6 address = {0};
    getsockname(listener->fd, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    return ntohs(address.sin6_port);
}

static void on_handle_closed(uv_handle_t *handle)
{
    Listener *listener = handle->data;
    if (--listener->open_handles == 0)
        g_free(listener);
}

void listener_close(Listener *listener)
{
    uv_close((uv_handle_t *)&listener->poll, on_handle_closed);
    uv_close((uv_handle_t *)&listener->pause, on_handle_closed);
    close(listener->fd);
}
