/* The daemon as main() sees it. */
#pragma once

#include "daemon/daemon.h"

/* Takes the state directory and opens the sockets. Nothing happens until the loop runs. */
Daemon *daemon_start(uv_loop_t *loop, DaemonConfig *config, GError **error);

/* `config` must not be shared yet. */
void daemon_reconfigure(Daemon *daemon, DaemonConfig *config);

/*
 * Call with the loop stopped. Stores what is left and frees the daemon; the loop then ends when it
 * is next run. Returns false if threads are left in calls that cannot be interrupted.
 */
bool daemon_stop(Daemon *daemon);
