/* Accepts TCP connections on a loop's thread, only as fast as its owner can take them. */
#pragma once

#include "base/error.h"

#include <uv.h>

typedef struct Listener Listener;

typedef struct {
    /* While this returns false, new connections wait in the kernel's backlog. */
    bool (*make_room)(void *data);
    /* The callee owns `fd`, which does not block. */
    void (*accepted)(void *data, int fd, const char *address);
    void *data;
} ListenerCallbacks;

/* A connection that has waited in the backlog for longer than `max_wait_ms` is closed. */
Listener *listener_new(uv_loop_t *loop, const char *address, int64_t max_wait_ms,
                       const ListenerCallbacks *callbacks, GError **error);
int listener_port(const Listener *listener);

/* Releases the port at once. The loop frees the memory later. */
void listener_close(Listener *listener);
