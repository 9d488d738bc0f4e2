/* From what libmicrohttpd has read to a route and its parameters. Loop thread only. */
#pragma once

#include "daemon/api/routes.h"

#include <microhttpd.h>

#define HTTP_MAX_BODY_BYTES (8 << 20)

/*
 * For a listener on loopback. A web page can point its own name at 127.0.0.1 and then read from
 * such a port, but its requests still carry that name. On refusal, ends the call.
 */
bool http_request_check_host(Call *call, struct MHD_Connection *connection);

/* Judges a request by its head, before any body is read. On refusal, ends the call and gives NULL.
 */
const Route *http_request_route(Call *call, struct MHD_Connection *connection, const char *method,
                                const char *path, bool read_only);

/* Reads the parameters from the query and `body`, and runs the route's handler. */
void http_request_serve(Call *call, struct MHD_Connection *connection, const GString *body);
