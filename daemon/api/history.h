/* Reads the history for a route. */
#pragma once

#include "daemon/api/call.h"

#define HISTORY_MAX_LIMIT 5000

/* As store_history(), with the call's `vm`, `host`, `since` and `until` added to the filter. */
GArray *history_read(const Call *call, HistoryFilter filter, GError **error);

/* Serves GET /v1/history. The orders among `routes` are kinds that it may be asked for. */
void history_answer(Call *call, const Route *routes);
