/* The table of the API's routes. */
#pragma once

#include "daemon/api/call.h"

extern const Route routes[]; /* Ends with a route whose path is NULL. */

/* Also finds the dashboard's files. NULL for an unknown path. Each path has only one method. */
const Route *routes_find(const char *path);
