/*
 * Serves one listening socket with libmicrohttpd, on the loop's thread. Requests are handled one at
 * a time, each followed by a pause as long as it took, so that many clients cannot starve the
 * agents' connections.
 */
#pragma once

#include "daemon/doctor/doctor.h"

#define HTTP_MAX_CONNECTIONS 128 /* Further clients wait in the listen backlog. */
#define HTTP_MAX_HEAD_BYTES (128 << 10)
#define HTTP_MAX_URI_BYTES (32 << 10)
#define HTTP_MAX_PARAMETERS 1024

/* The time that a client has to send its request, and again to read the reply. */
#define HTTP_PEER_TIMEOUT_MS 30000

typedef struct HttpServer HttpServer;

/* Takes ownership of `fd`, a listening socket. */
HttpServer *http_server_new(Loop *loop, Doctor *doctor, int fd, bool read_only, GError **error);

/* Every call must have ended. The memory is freed when the loop next runs. */
void http_server_close(HttpServer *server);
