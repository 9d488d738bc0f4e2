/*
 * Serves one listening socket with libmicrohttpd, on the loop's thread. Requests are handled one at
 * a time, each followed by a pause of up to as long as it took, so that many clients cannot starve
 * the agents' connections. connections.h has the limits on the clients.
 */
#pragma once

#include "daemon/doctor/doctor.h"

#define HTTP_MAX_HEAD_BYTES (128 << 10)
#define HTTP_MAX_URI_BYTES (32 << 10)
#define HTTP_MAX_PARAMETERS 1024

typedef struct HttpServer HttpServer;

/* Takes ownership of `fd`, a listening socket. */
HttpServer *http_server_new(Loop *loop, Doctor *doctor, int fd, bool read_only, GError **error);

/*
 * Runs no more handlers, and answers as busy the calls that are queued or wait for a thread.
 * Returns false if threads were left running.
 */
bool http_server_stop(HttpServer *server);

/* After http_server_stop(), once every call has ended. The memory is freed when the loop runs. */
void http_server_close(HttpServer *server);
