/*
 * Length-prefixed messages over mutual TLS, on a libuv loop and only on its thread.
 *
 * A channel whose socket is ready is queued in its Dispatcher, which serves channels for a few
 * milliseconds in each iteration of the loop, established ones before handshakes. So thousands of
 * peers connecting together delay neither the loop nor those already connected.
 */
#pragma once

#include "net/credentials.h"

#include <protobuf-c/protobuf-c.h>
#include <uv.h>

typedef struct Dispatcher Dispatcher;
typedef struct Channel Channel;

Dispatcher *dispatcher_new(uv_loop_t *loop);

/* Counts the handshakes that are waiting to be served, not those waiting for their peers. */
unsigned dispatcher_handshakes_due(const Dispatcher *dispatcher);

/* Close its channels first. The loop frees the memory later. */
void dispatcher_close(Dispatcher *dispatcher);

/* Called only from the loop. `secured` and `message` end the channel by returning false. */
typedef struct {
    /* The handshake is done. The peer's certificate is trusted, but its name is unchecked. */
    bool (*secured)(void *data, GError **error);
    bool (*message)(void *data, const uint8_t *bytes, size_t length, GError **error);

    /* Must call channel_close(). ERROR_FAILED is a connection failure; others blame the peer. */
    void (*ended)(void *data, const GError *error);
} ChannelCallbacks;

typedef enum {
    CHANNEL_CLIENT,
    CHANNEL_SERVER,
} ChannelRole;

/*
 * Takes ownership of `fd`, even on failure: a non-blocking socket, connected or connecting. The
 * channel starts with the deadline and size limit for a Hello. `callbacks` must outlive it.
 */
Channel *channel_new(Dispatcher *dispatcher, int fd, ChannelRole role, Credentials *credentials,
                     const ChannelCallbacks *callbacks, void *data, GError **error);

/* Sends what it can without waiting. No callback follows, and the loop frees the memory later. */
void channel_close(Channel *channel);

/* Queues a message. The channel ends if the peer leaves too much unread. */
void channel_send(Channel *channel, const ProtobufCMessage *message);
bool channel_is_backed_up(const Channel *channel);

/* Ends the channel after `timeout_ms`, unless this is called again first. */
void channel_set_deadline(Channel *channel, int64_t timeout_ms);
void channel_set_limit(Channel *channel, size_t message_bytes);

gnutls_session_t channel_session(const Channel *channel);
