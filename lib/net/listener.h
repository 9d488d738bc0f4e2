/* Accepts TCP connections on a loop's thread, no faster than its owner has room for them. */
#pragma once

#include "base/error.h"

#include <uv.h>

typedef struct Listener Listener;

typedef struct {
    /* While this is false, newcomers wait in the kernel's queue. */
    bool (*make_room)(void *data);
    /* The callee owns `fd`, which does not block. */
    void (*accepted)(void *data, int fd, const char *address);
    void *data;
} ListenerCallbacks;

/* A newcomer that has waited for longer than `max_wait_ms` is hung up on. */
Listener *listener_new(uv_loop_t *loop, const char *address, int64_t max_wait_ms,
                       const ListenerCallbacks *callbacks, GError **error);
int listener_port(const Listener *listener);

/* The port is free at once; the memory is freed as the loop runs on. */
void listener_close(Listener *listener);
