/* The answer to `capacity`. It is a query as in query.h, but reads the recorded load too. */
#pragma once

#include "query/growth.h"
#include "query/query.h"

/* `hours` is of HourlyLoad, oldest first, or NULL if no load is recorded. */
json_t *query_capacity(Snapshot *snapshot, const GArray *hours, const json_t *params,
                       GError **error);
