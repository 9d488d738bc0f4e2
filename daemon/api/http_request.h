/* Validates an HTTP request, finds its route and reads its parameters. For the loop's thread. */
#pragma once

#include "daemon/api/routes.h"

#include <microhttpd.h>

/*
 * Guards a loopback listener against DNS rebinding: a web page can point its own name at 127.0.0.1,
 * but its requests still carry that name in the Host header. On refusal, ends the call.
 */
bool http_request_check_host(Call *call, struct MHD_Connection *connection);

/* Checks the headers, before the body is read, and sets the route. On refusal, ends the call. */
bool http_request_route(Call *call, struct MHD_Connection *connection, const char *method,
                        const char *path, bool read_only);

/* The most of a body that the route reads. */
size_t http_request_body_limit(const Route *route);
void http_request_refuse_size(Call *call);

/* Reads the parameters from the query and `body`, which it takes, and runs the route's handler. */
void http_request_serve(Call *call, struct MHD_Connection *connection, GString *body);
