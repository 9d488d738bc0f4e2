#include "daemon/api/connections.h"

#include <netinet/in.h>
#include <sys/socket.h>

/* Compared as bytes. */
typedef union {
    struct in6_addr ipv6;
    struct in_addr ipv4;
    pid_t pid;
} PeerId;

struct Connection {
    /* First, so that closing it frees the struct. An idle timeout would not stop a slow client. */
    uv_timer_t deadline;
    uint64_t left_ms; /* of the client's time, while it is suspended */

    Connections *all;
    GQueue *queue; /* the one that it is in; NULL once it is dropped */
    GList link;
    struct MHD_Connection *http;
    int fd;
    PeerId peer;
    size_t buffered_bytes;
    bool streaming;
};

static void identify_peer(Connection *connection)
{
    const void *address =
        MHD_get_connection_info(connection->http, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    int family = address ? ((const struct sockaddr *)address)->sa_family : AF_UNIX;
    struct ucred process;

    if (family == AF_INET6)
        connection->peer.ipv6 = ((const struct sockaddr_in6 *)address)->sin6_addr;
    else if (family == AF_INET)
        connection->peer.ipv4 = ((const struct sockaddr_in *)address)->sin_addr;
    else if (getsockopt(connection->fd, SOL_SOCKET, SO_PEERCRED, &process,
                        &(socklen_t){sizeof process}) == 0)
        connection->peer.pid = process.pid;
}

/* Counts those in `queue` that have the peer of `connection`, and finds the first of them. */
static int count_of_peer(const GQueue *queue, const Connection *connection, Connection **first)
{
    int count = 0;

    for (const GList *link = queue->tail; link; link = link->prev) {
        Connection *other = link->data;

        if (IN6_ARE_ADDR_EQUAL(&other->peer.ipv6, &connection->peer.ipv6)) {
            count++;
            *first = other;
        }
    }
    return count;
}

static void move_to(Connection *connection, GQueue *queue)
{
    if (connection->queue)
        g_queue_unlink(connection->queue, &connection->link);
    connection->queue = queue;
    if (queue)
        g_queue_push_tail_link(queue, &connection->link);
}

static void forget(Connection *connection)
{
    move_to(connection, NULL);
    uv_timer_stop(&connection->deadline);
    connection->all->buffered_bytes -= connection->buffered_bytes;
    connection->buffered_bytes = 0;
}

void connection_drop(Connection *connection, const char *last_words)
{
    if (last_words)
        send(connection->fd, last_words, strlen(last_words), MSG_NOSIGNAL);
    /* Otherwise the kernel would keep the unread part of a reply after the socket is closed. */
    if (connection->buffered_bytes > 0)
        setsockopt(connection->fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
                   sizeof(struct linger));
    /* This resets a TCP connection. To an HTTP/1.0 client, a plain end would complete the reply. */
    if (!connection->streaming ||
        connect(connection->fd, &(struct sockaddr){AF_UNSPEC}, sizeof(struct sockaddr)) < 0)
        shutdown(connection->fd, SHUT_RDWR);
    forget(connection);
}

bool connection_is_dropped(const Connection *connection)
{
    return !connection->queue;
}

static void on_deadline(uv_timer_t *timer)
{
    connection_drop(timer->data, NULL);
}

static void wait_for_client(Connection *connection, uint64_t timeout_ms)
{
    GQueue *waiting = &connection->all->waiting;
    Connection *longest = NULL;

    move_to(connection, waiting);
    uv_timer_start(&connection->deadline, on_deadline, timeout_ms, 0);
    if (count_of_peer(waiting, connection, &longest) > CONNECTIONS_MAX_PER_PEER)
        connection_drop(longest, NULL);
    else if (waiting->length > CONNECTIONS_MAX)
        connection_drop(g_queue_peek_head(waiting), NULL);
}

Connection *connection_new(Connections *all, struct MHD_Connection *http)
{
    Connection *connection = g_new0(Connection, 1);

    connection->all = all;
    connection->http = http;
    connection->fd = MHD_get_connection_info(http, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    uv_timer_init(all->loop, &connection->deadline);
    connection->deadline.data = connection->link.data = connection;
    identify_peer(connection);
    wait_for_client(connection, CONNECTIONS_TIMEOUT_MS);
    return connection;
}

void connection_free(Connection *connection)
{
    forget(connection);
    uv_close((uv_handle_t *)&connection->deadline, (uv_close_cb)g_free);
}

Connection *connection_of(struct MHD_Connection *http)
{
    return MHD_get_connection_info(http, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

void connection_note_streamed(Connection *connection, size_t bytes)
{
    uint64_t left_ms =
        uv_timer_get_due_in(&connection->deadline) + bytes * 1000 / CONNECTIONS_MIN_BYTES_PER_S;

    connection->streaming = true;
    if (connection->queue == &connection->all->waiting)
        uv_timer_start(&connection->deadline, on_deadline, MIN(left_ms, CONNECTIONS_TIMEOUT_MS), 0);
}

void connection_renew(Connection *connection)
{
    connection->streaming = false;
    if (connection->queue == &connection->all->waiting)
        wait_for_client(connection, CONNECTIONS_TIMEOUT_MS);
}

bool connection_may_suspend(const Connection *connection)
{
    const GQueue *suspended = &connection->all->suspended;

    return suspended->length < CONNECTIONS_MAX &&
           count_of_peer(suspended, connection, &(Connection *){NULL}) < CONNECTIONS_MAX_PER_PEER;
}

void connection_suspend(Connection *connection)
{
    g_assert(connection->queue == &connection->all->waiting);
    connection->left_ms = uv_timer_get_due_in(&connection->deadline);
    uv_timer_stop(&connection->deadline);
    move_to(connection, &connection->all->suspended);
    MHD_suspend_connection(connection->http);
}

void connection_resume(Connection *connection)
{
    Connections *all = connection->all;

    if (connection->queue != &all->suspended)
        return;
    wait_for_client(connection, connection->left_ms);
    MHD_resume_connection(connection->http);
    all->resumed(all->data);
}

bool connection_set_buffered(Connection *connection, size_t bytes)
{
    Connections *all = connection->all;

    if (connection_is_dropped(connection))
        return false;
    all->buffered_bytes += bytes - connection->buffered_bytes;
    connection->buffered_bytes = bytes;
    for (GList *link = all->waiting.head;
         link && bytes > 0 && all->buffered_bytes > CONNECTIONS_MAX_BUFFERED_BYTES;) {
        Connection *other = link->data;

        link = link->next;
        if (other != connection && other->buffered_bytes > 0)
            connection_drop(other, NULL);
    }
    return all->buffered_bytes <= CONNECTIONS_MAX_BUFFERED_BYTES;
}
