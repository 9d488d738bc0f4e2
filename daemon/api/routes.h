/* The table of routes. */
#pragma once

#include "daemon/api/call.h"

extern const Route routes[]; /* ends with one that has no path */

/* The dashboard's files have a route too. NULL if there is no such path. Each path has one method.
 */
const Route *routes_find(const char *path);
