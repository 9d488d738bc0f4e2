/*
 * What placerd keeps in its state directory: the controller's records, the history of operations,
 * and the snapshots behind the plans that were acted on. Writing is done on a thread of the store's
 * own. Calls and callbacks are on the loop's thread unless a comment says otherwise.
 */
#pragma once

#include "control/effects.h"

#include <uv.h>

typedef struct Store Store;

/* All zero matches everything. */
typedef struct {
    const char *vm;   /* a name or a UUID */
    const char *host; /* as source or target */
    int64_t batch_id;
    int64_t before_id; /* only lower ids, for paging back */
    int64_t since_wall_ms;
    unsigned types;  /* bits by ActionType */
    unsigned stages; /* bits by Stage */
    int limit;       /* the newest this many */
} HistoryFilter;

/* A new array of Operation that clears them, oldest first. Rows still to be written are included.
 */
GArray *store_history(Store *store, const HistoryFilter *filter, GError **error);

/* Fills `operation`, for operation_clear(), or fails as ERROR_NOT_FOUND. */
bool store_operation(Store *store, int64_t id, Operation *operation, GError **error);

/* A kept snapshot as a YAML cluster file, or ERROR_NOT_FOUND. It may be large; any thread may call.
 */
char *store_kept_snapshot(const Store *store, int64_t plan_id, GError **error);
