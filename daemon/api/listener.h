/* One listening socket, served by libmicrohttpd from the daemon's loop and on its thread. */
#pragma once

#include "daemon/daemon.h"

#define LISTENER_MAX_CONNECTIONS 128 /* more wait their turn */
#define LISTENER_MAX_HEAD_BYTES (128 << 10)

/* For a peer to send a request, and again to take the reply. The daemon's own time is not counted.
 */
#define LISTENER_PATIENCE_MS 30000

typedef struct Listener Listener;

/* Takes over `fd`, a listening socket. */
Listener *listener_new(Daemon *daemon, int fd, bool read_only, GError **error);

/* Every call must have been ended. The memory is freed as the loop runs on. */
void listener_close(Listener *listener);
