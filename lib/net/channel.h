/*
 * Length-prefixed messages over mutual TLS, on a libuv loop and its thread alone.
 *
 * A channel whose socket is ready does not work at once. It waits in its Dispatcher, which serves
 * channels for a few milliseconds in each turn of the loop, established ones before handshakes. So
 * thousands of peers arriving together delay neither the loop nor those already connected.
 */
#pragma once

#include "net/credentials.h"

#include <protobuf-c/protobuf-c.h>
#include <uv.h>

typedef struct Dispatcher Dispatcher;
typedef struct Channel Channel;

Dispatcher *dispatcher_new(uv_loop_t *loop);

/* How many handshakes wait for the processor, rather than for their peers. */
unsigned dispatcher_handshakes_due(const Dispatcher *dispatcher);

/* Close its channels first. The memory is freed as the loop runs on. */
void dispatcher_close(Dispatcher *dispatcher);

/* These are called only from the loop. By returning false, the first two end the channel. */
typedef struct {
    /* The handshake is over, and the peer's certificate is trusted; whom it names is unchecked. */
    bool (*secured)(void *data, GError **error);
    bool (*message)(void *data, const uint8_t *bytes, size_t length, GError **error);

    /* Must call channel_close(). ERROR_FAILED is the connection's fault, any other the peer's. */
    void (*ended)(void *data, const GError *error);
} ChannelCallbacks;

typedef enum {
    CHANNEL_CLIENT,
    CHANNEL_SERVER,
} ChannelRole;

/*
 * Takes over `fd`, even on failure: a non-blocking socket, connected or connecting. The channel
 * starts with the deadline and the size limit of a greeting. `callbacks` must outlive it.
 */
Channel *channel_new(Dispatcher *dispatcher, int fd, ChannelRole role, Credentials *credentials,
                     const ChannelCallbacks *callbacks, void *data, GError **error);

/* Sends what it can without waiting. No callback follows; memory is freed as the loop runs on. */
void channel_close(Channel *channel);

/* Queues a message. A peer that lets too much pile up ends the channel. */
void channel_send(Channel *channel, const ProtobufCMessage *message);
bool channel_is_backed_up(const Channel *channel);

/* Ends the channel after `timeout_ms`, unless this is called again first. */
void channel_set_deadline(Channel *channel, int64_t timeout_ms);
void channel_set_limit(Channel *channel, size_t message_bytes);

gnutls_session_t channel_session(const Channel *channel);
