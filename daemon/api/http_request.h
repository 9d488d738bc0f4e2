/* Validates an HTTP request, finds its route and reads its parameters. For the loop's thread. */
#pragma once

#include "daemon/api/routes.h"

#include <microhttpd.h>

#define HTTP_MAX_BODY_BYTES (8 << 20)

/*
 * Guards a loopback listener against DNS rebinding: a web page can point its own name at 127.0.0.1,
 * but its requests still carry that name in the Host header. On refusal, ends the call.
 */
bool http_request_check_host(Call *call, struct MHD_Connection *connection);

/* Checks the headers, before the body is read. On refusal, ends the call and returns NULL. */
const Route *http_request_route(Call *call, struct MHD_Connection *connection, const char *method,
                                const char *path, bool read_only);

/* Reads the parameters from the query and `body`, and runs the route's handler. */
void http_request_serve(Call *call, struct MHD_Connection *connection, const GString *body);
