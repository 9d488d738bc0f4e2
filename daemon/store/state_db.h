/*
 * state.db, the SQLite file of the controller's records and the history. An error's code says what
 * to do: ERROR_FAILED may be temporary, as a full disk is; ERROR_INVALID is damage, after which
 * nothing more may be written; ERROR_REFUSED is state from a newer placerd.
 */
#pragma once

#include "base/error.h"
#include "daemon/store/write_batch.h"

typedef struct StateDb StateDb;

extern const char *const state_db_upgrades[]; /* See database_open(). */

/* Adds all the stored records to `records`. */
StateDb *state_db_open(const char *state_dir, GArray *records, GError **error);
void state_db_close(StateDb *db);

/* These two block, on the store's thread. Each is atomic, and durable when it returns. */
bool state_db_write(StateDb *db, const WriteBatch *batch, GError **error);
bool state_db_prune(StateDb *db, int64_t before_wall_ms, GError **error);

/* Adds to `rows`, newest first. The loop's thread may call it during a write. */
bool state_db_history(StateDb *db, const HistoryFilter *filter, GArray *rows, GError **error);
