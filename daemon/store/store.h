/*
 * What placerd keeps in its state directory: the controller's records, the history of operations,
 * and the snapshots behind the plans that were acted on. With `store` in the configuration, records
 * and history go by way of etcd; see standby/standby.h. Writing is done on a thread of the store's
 * own. Calls and callbacks are on the loop's thread unless a comment says otherwise.
 */
#pragma once

#include "daemon/config/config.h"
#include "daemon/store/commit_queue.h"
#include "daemon/store/types.h"

#include <uv.h>

/* Locks the directory, and fails if another placerd has it. */
Store *store_open(uv_loop_t *loop, DaemonConfig *config, const StoreCallbacks *callbacks,
                  GError **error);

/*
 * Call before the loop runs. Fails only if the state is from a newer placerd. Any other trouble
 * goes to `health`: a full disk until there is room, and damage for good.
 */
bool store_load(Store *store, GError **error);

/* Takes the new limits on what is kept. */
void store_configure(Store *store, DaemonConfig *config);

/* Why `loaded` has not succeeded, or NULL if it has. Until then, what is committed is dropped. */
const char *store_why_not_loaded(const Store *store);

/* What `health` was last told. */
const char *store_problem(const Store *store);

/* Borrowed until the loop next runs. */
const Leadership *store_leadership(const Store *store);

/*
 * Stores copies of the records and history rows in one transaction, and calls `done` once they and
 * all before them are on disk. Calls come in order, and may come before this returns.
 */
void store_commit(Store *store, const GArray *records, const GArray *history, CommitDone done,
                  void *data);

/* Writes the snapshot in the background; a failure is only logged. */
void store_save_plan(Store *store, int64_t plan_id, Snapshot *snapshot);

/*
 * Runs the loop, so not from a callback, until all is written or a few seconds have passed. Every
 * `done` has then been called, and only queries may follow. False if a thread is stuck on the disk.
 */
bool store_finish(Store *store);
void store_close(Store *store);

/* A new array of OperationInfo that clears them, oldest first. It includes rows still unwritten. */
GArray *store_history(Store *store, const HistoryFilter *filter, GError **error);
