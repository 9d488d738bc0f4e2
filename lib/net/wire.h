/* The agent protocol's limits, and the encoding and decoding of its messages. Any thread. */
#pragma once

#include "base/error.h"
#include "base/units.h"
#include "proto/agent.pb-c.h"

#define WIRE_PROTOCOL 1

#define WIRE_MAX_HELLO_BYTES (4 * KIB)
#define WIRE_MAX_FRAME_BYTES (8 * MIB)
#define WIRE_MAX_DECODED_BYTES (32 * MIB)
#define WIRE_MAX_ITEMS 4096 /* in any list, and so VMs on a host */
#define WIRE_MAX_TEXT_BYTES 4096

#define WIRE_MIN_CPU_SPEED 0.01
#define WIRE_MAX_CPU_SPEED 100.0
#define WIRE_MIN_INTERVAL_MS 50
#define WIRE_MAX_INTERVAL_MS (10 * MINUTE_MS)
#define WIRE_WELCOME_TIMEOUT_MS (10 * SECOND_MS) /* from connecting to the welcome */

/* The heartbeat timeout: how long either end waits for a message before it disconnects. */
int64_t wire_heartbeat_timeout_ms(int64_t interval_ms);

GBytes *wire_pack(const ProtobufCMessage *message);

/* A `bytes` field that borrows from `bytes`. */
ProtobufCBinaryData wire_lend_bytes(GBytes *bytes);

/*
 * Decodes a message of type `descriptor`. Fails with ERROR_INVALID unless it is within the limits
 * above, all text is UTF-8, every number is finite and every enumerator is known.
 */
void *wire_unpack(const ProtobufCMessageDescriptor *descriptor, const uint8_t *bytes, size_t length,
                  GError **error);
void wire_free(void *message);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Wire__FromAgent, wire_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Wire__FromDaemon, wire_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Wire__Facts, wire_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Wire__Spec, wire_free)

/* A copy of a repeated string field; NULL if it is empty. */
GStrv wire_strings(char *const *items, size_t count);

/* Points the repeated string `field` of `message` at a GStrv, which may be NULL. */
#define WIRE_LEND_STRINGS(message, field, strings)                                                 \
    ((message).field = (strings),                                                                  \
     (message).n_##field = (message).field ? g_strv_length((message).field) : 0)
