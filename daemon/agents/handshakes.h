/*
 * Remembers why peers were recently turned away before their hello was accepted, so that `doctor`
 * and `status` can say why a host's agent is missing. Anyone can connect, so the host that a
 * failure is filed under is only what the peer claimed, and the number of failures is bounded.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct Handshakes Handshakes;

Handshakes *handshakes_new(void);
void handshakes_free(Handshakes *handshakes);

/* `host` is a configured host, or NULL if the peer named none. */
void handshakes_note_failure(Handshakes *handshakes, const char *host, const char *address,
                             const char *reason, int64_t now_ms);
void handshakes_note_success(Handshakes *handshakes, const char *host, const char *address);

/* The host's latest failure, or else that of its last `address`, which may be NULL; or NULL. */
const char *handshakes_failure_of(const Handshakes *handshakes, const char *host,
                                  const char *address, int64_t now_ms);

/* A new, sorted list of the failures of peers that named no host; NULL if there are none. */
GStrv handshakes_unnamed_failures(const Handshakes *handshakes, int64_t now_ms);
