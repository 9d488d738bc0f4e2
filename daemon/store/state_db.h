/*
 * state.db, the SQLite file of the controller's records and the history. An error's code says what
 * to do: ERROR_FAILED may be temporary, as a full disk is; ERROR_INVALID is damage, after which
 * nothing more may be written; ERROR_REFUSED is state from a newer placerd.
 *
 * A write succeeds only once it is in state.db itself, so losing the write-ahead log loses nothing
 * that was acknowledged.
 */
#pragma once

#include "base/error.h"
#include "control/interface/event.h"
#include "daemon/store/write_batch.h"

typedef struct StateDb StateDb;

extern const char *const state_db_upgrades[]; /* See database_open(). */

/* Adds all the stored records to `records`. */
StateDb *state_db_open(const char *state_dir, GArray *records, GError **error);
void state_db_close(StateDb *db);

/*
 * These block, and run one at a time. Each change is atomic, and durable when it returns.
 *
 * The history expires by a stored clock. It follows the wall clock, but at no more than twice the
 * pace of the monotonic one, so it makes up for downtime slowly and ignores a jump ahead.
 */
bool state_db_write(StateDb *db, const WriteBatch *batch, Instant now, GError **error);
bool state_db_prune(StateDb *db, int64_t keep_ms, Instant now, GError **error);

/* Checks the records, and returns a copy of the file. It needs that much space beside it. */
GBytes *state_db_backup(StateDb *db, GError **error);

/* Adds to `rows`, newest first. The loop's thread may call it during a write. */
bool state_db_history(StateDb *db, const HistoryFilter *filter, GArray *rows, GError **error);

typedef struct {
    int64_t oldest, newest;
    int64_t next; /* the lowest from `from_id` on. Each is 0 if there is none. */
} HistoryIds;

/* For the same thread as state_db_history(). */
bool state_db_history_ids(StateDb *db, int64_t from_id, HistoryIds *ids, GError **error);
