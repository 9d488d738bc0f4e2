/* Opens, upgrades and checks SQLite files. Error codes are as in daemon/store/state_db.h. */
#pragma once

#include "base/error.h"

#include <sqlite3.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3, sqlite3_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

/*
 * Creates or upgrades the file. One that is damaged or too new is left exactly as it is, and so is
 * its write-ahead log. Item N of `upgrades` takes it from version N to N + 1, and NULL ends them.
 * Never edit a released item. A commit is durable only after database_checkpoint().
 */
sqlite3 *database_open(const char *path, const char *const *upgrades, GError **error);

/* Opens a read-only connection, which writes do not block. */
sqlite3 *database_open_reader(const char *path, GError **error);

/* Moves a closed file and its write-ahead log into a new folder beside them, and returns that. */
char *database_set_aside(const char *path, GError **error);

/* Makes every commit durable in the file itself, and empties the write-ahead log. */
bool database_checkpoint(sqlite3 *database, GError **error);

bool database_run(sqlite3 *database, const char *sql, GError **error);
sqlite3_stmt *database_prepare(sqlite3 *database, const char *sql, GError **error);

/* Runs a statement that gives no rows, and resets it. */
bool database_step(sqlite3_stmt *statement, GError **error);

/* Commits if `succeeded`, and otherwise, or if that fails, rolls back. */
bool database_end(sqlite3 *database, bool succeeded, GError **error);

/* Sets `error` from the connection's last failure, and returns false. */
bool database_error(sqlite3 *database, GError **error);
