/*
 * Stores the controller's records, the history of operations and the saved plans in the state
 * directory. If the configuration has `store`, records and history go through etcd first; see
 * etcd/standby.h. Writes run on a worker thread. Calls and callbacks are on the loop's thread.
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
 * Call before the loop runs. Fails only if the state is from a newer placerd. Other problems go to
 * the `health` callback: a full disk until there is space again, and damage permanently.
 */
bool store_load(Store *store, GError **error);

/* Applies the new retention limits, hosts and authorities. */
void store_configure(Store *store, DaemonConfig *config);

/* Why `loaded` has not succeeded, or NULL if it has. Until then, commits are dropped. */
const char *store_why_not_loaded(const Store *store);

/* The problem last passed to `health`. */
const char *store_problem(const Store *store);

/* Borrowed until the loop next runs. */
const Leadership *store_leadership(const Store *store);

/*
 * Stores copies of the records and history rows in one transaction, and calls `done` once they and
 * all earlier commits are durable. Callbacks come in order, and may come before this returns.
 */
void store_commit(Store *store, const GArray *records, const GArray *history, CommitDone done,
                  void *data);

/* Writes the snapshot in the background; a failure is only logged. */
void store_save_plan(Store *store, int64_t plan_id, Snapshot *snapshot);

/* `copy` is borrowed, and NULL on failure. */
typedef void (*BackupDone)(void *data, GBytes *copy, const GError *error);

/* Copies state.db between two writes. Calls `done` once, possibly before it returns. */
void store_backup(Store *store, BackupDone done, void *data);

/*
 * Runs the loop until all is written or a few seconds have passed; never call it from a callback.
 * Every `done` has then been called, and only queries may follow. False if a thread is stuck.
 */
bool store_finish(Store *store);
void store_close(Store *store);

/* Returns a new array of OperationInfo, oldest first. It includes rows that are not yet written. */
GArray *store_history(Store *store, const HistoryFilter *filter, GError **error);
