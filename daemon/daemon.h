/* Starts, reloads and stops the parts of placerd, in the right order. */
#pragma once

#include "daemon/config/config.h"

#include <uv.h>

typedef struct Daemon Daemon;

/* What a reload reads. The path is borrowed until the daemon has stopped. */
typedef struct {
    const char *path;
    bool dry_run;
} ConfigSource;

/* As in: mode active, policy auto, 3 hosts */
char *daemon_describe(const DaemonConfig *config);

/* Locks the state directory and opens the sockets. Nothing happens until `uv` runs. */
Daemon *daemon_start(uv_loop_t *uv, DaemonConfig *config, ConfigSource source, GError **error);

/* Reads the configuration again, at the wish of `user`. On failure, the running configuration
 * stays. */
void daemon_reload(Daemon *daemon, const char *user);

/*
 * Call with the libuv loop stopped; it ends when it is next run. Stores what is left and frees the
 * daemon. Returns false if threads were left running, in a long call or a plan.
 */
bool daemon_stop(Daemon *daemon);
