/*
 * One listening socket, served by libmicrohttpd from the daemon's loop and on its thread. Requests
 * are handled one at a time, each followed by a rest as long as it took, so that no crowd of
 * clients can keep the loop from its agents.
 */
#pragma once

#include "daemon/doctor/doctor.h"

#define HTTP_MAX_CONNECTIONS 128 /* more wait their turn */
#define HTTP_MAX_HEAD_BYTES (128 << 10)
#define HTTP_MAX_URI_BYTES (32 << 10)
#define HTTP_MAX_PARAMETERS 1024

/* For a peer to send a request, and again to take the reply. The daemon's own time is not counted.
 */
#define HTTP_PEER_TIMEOUT_MS 30000

typedef struct HttpServer HttpServer;

/* Takes over `fd`, a listening socket. */
HttpServer *http_server_new(Loop *loop, Doctor *doctor, int fd, bool read_only, GError **error);

/* Every call must have been ended. The memory is freed as the loop runs on. */
void http_server_close(HttpServer *server);
