/* The table of the API's routes. */
#pragma once

#include "daemon/api/call.h"

#define HTTP_SMALL_BODY_BYTES (16 << 10)
#define HTTP_HOSTS_BODY_BYTES (2 << 20)   /* 20,000 names of 100 bytes */
#define HTTP_LARGEST_BODY_BYTES (8 << 20) /* a domain's XML, with its quotes escaped */

extern const Route routes[]; /* Ends with a route whose path is NULL. */

/*
 * Also finds the dashboard's files. NULL for an unknown path. If the path does not take the method,
 * the result is a route with one that it does take.
 */
const Route *routes_find(const char *method, const char *path);
