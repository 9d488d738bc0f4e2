/* Starts, reloads and stops the parts of placerd, in the right order. */
#pragma once

#include "daemon/config/config.h"

#include <uv.h>

typedef struct Daemon Daemon;

/* Locks the state directory and opens the sockets. Nothing happens until `uv` runs. */
Daemon *daemon_start(uv_loop_t *uv, DaemonConfig *config, GError **error);

/* `config` must not be shared yet. On failure, the running configuration stays. */
bool daemon_reload(Daemon *daemon, DaemonConfig *config, GError **error);

/*
 * Call with the libuv loop stopped; it ends when it is next run. Stores what is left and frees the
 * daemon. Returns false if threads were left running, in a long call or a plan.
 */
bool daemon_stop(Daemon *daemon);
