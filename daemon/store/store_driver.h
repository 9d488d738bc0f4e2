/*
 * Where the store's records and history go. An error's code says what to do about it: ERROR_FAILED
 * may pass, as a full disk does; ERROR_INVALID is damage, after which nothing more is written; and
 * ERROR_REFUSED is state that belongs to a newer placerd.
 */
#pragma once

#include "daemon/store/store.h"

typedef struct {
    /* Returns the backend that the rest take, and adds all its records to `records`. */
    void *(*open)(const DaemonConfig *config, GArray *records, GError **error);
    void (*close)(void *backend);

    /* All or nothing, and durable on return. These two block, on the store's thread. */
    bool (*write)(void *backend, const GArray *records, const GArray *history, GError **error);
    bool (*prune)(void *backend, int64_t before_wall_ms, GError **error);

    /* Adds to `rows`, newest first. Called on the loop's thread, also during a write. */
    bool (*history)(void *backend, const HistoryFilter *filter, GArray *rows, GError **error);
} StoreDriver;

/* state.db in the state directory. */
extern const StoreDriver store_sqlite_driver;
