/*
 * The connections of one listener, and the limits on them. At any time a connection either waits
 * for its client, to send a request or to read a reply, or is suspended while placerd works for it.
 *
 * Past a limit on waiting, the connection that has waited longest is dropped. Refusing the newest
 * instead would let idle clients shut out the others. A peer is an IP address or, on a Unix socket,
 * a process. All calls are on the loop's thread.
 */
#pragma once

#include <glib.h>
#include <microhttpd.h>
#include <stdbool.h>
#include <uv.h>

/* Each holds once for the connections that wait, and once for those that are suspended. */
#define CONNECTIONS_MAX 128
#define CONNECTIONS_MAX_PER_PEER 64

#define CONNECTIONS_MAX_BUFFERED_BYTES ((size_t)64 << 20) /* of requests' and replies' bodies */

/* The time that a client has to send its request, and again to read the reply. */
#define CONNECTIONS_TIMEOUT_MS 30000

/* A client that reads a streamed reply at least this fast never runs out of time. */
#define CONNECTIONS_MIN_BYTES_PER_S 100000

/* Set the first three members and leave the rest zero. */
typedef struct {
    uv_loop_t *loop;
    void (*resumed)(void *data); /* libmicrohttpd must be run again. */
    void *data;
    GQueue waiting; /* of Connection, longest first */
    GQueue suspended;
    size_t buffered_bytes;
} Connections;

typedef struct Connection Connection;

/* The connection begins by waiting. Keep it as libmicrohttpd's socket context. */
Connection *connection_new(Connections *all, struct MHD_Connection *http);
void connection_free(Connection *connection);
Connection *connection_of(struct MHD_Connection *http);

/* Gives the client time for a piece of a streamed reply. */
void connection_note_streamed(Connection *connection, size_t bytes);

/* Gives the client its whole time again. */
void connection_renew(Connection *connection);

/* Whether there is room for placerd to work on a request of this connection. */
bool connection_may_suspend(const Connection *connection);

/* The client's time does not run in between. Resuming one that is not suspended does nothing. */
void connection_suspend(Connection *connection);
void connection_resume(Connection *connection);

/* Notes what it holds, and drops others to make room. False if the limit is passed even so. */
bool connection_set_buffered(Connection *connection, size_t bytes);

/* Hangs up, after sending `last_words` unless that is NULL. libmicrohttpd then closes it. */
void connection_drop(Connection *connection, const char *last_words);
bool connection_is_dropped(const Connection *connection);
