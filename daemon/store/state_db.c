#include "daemon/store/state_db.h"

#include "daemon/runtime/sqlite.h"

#include <string.h>

#define MAX_HISTORY_ROWS 100000 /* few enough to search on the loop's thread */

const char *const state_db_upgrades[] = {
    "CREATE TABLE records (key TEXT PRIMARY KEY, value BLOB NOT NULL, digest TEXT NOT NULL,"
    "  local INTEGER NOT NULL);"
    "CREATE TABLE history (id INTEGER PRIMARY KEY, batch_id INTEGER NOT NULL,"
    "  plan_id INTEGER NOT NULL, type TEXT NOT NULL, cause TEXT NOT NULL, stage TEXT NOT NULL,"
    "  vm TEXT, vm_key TEXT, source TEXT, target TEXT, reason TEXT, detail TEXT,"
    "  created_ms INTEGER NOT NULL, started_ms INTEGER NOT NULL, ended_ms INTEGER NOT NULL);",
    NULL,
};

struct StateDb {
    char *path;
    sqlite3 *writer;
    sqlite3 *reader;
    bool intact; /* known to be free of damage */
};

static const char *text_at(sqlite3_stmt *row, int column)
{
    return (const char *)sqlite3_column_text(row, column);
}

static void bind_text(sqlite3_stmt *statement, int index, const char *text)
{
    sqlite3_bind_text(statement, index, text, -1, SQLITE_TRANSIENT);
}

/* SQLite detects damage to its own structures but not to values, so each record has a digest. */
static char *digest_of(const char *key, const void *value, size_t size)
{
    return g_compute_hmac_for_data(G_CHECKSUM_MD5, (const guchar *)key, strlen(key), value, size);
}

static bool read_record(const StateDb *db, sqlite3_stmt *row, GArray *records, GError **error)
{
    const char *key = text_at(row, 0) ? text_at(row, 0) : "";
    const void *value = sqlite3_column_blob(row, 1);
    size_t size = sqlite3_column_bytes(row, 1);
    g_autofree char *digest = digest_of(key, value, size);
    if (g_strcmp0(digest, text_at(row, 2)) != 0)
        return error_set(error, ERROR_INVALID,
                         "%s is damaged: the record %s is not as it was written", db->path, key);

    g_autoptr(GBytes) bytes = g_bytes_new(value, size);
    Record record = {
        .key = g_strdup(key),
        .value = g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE_VARDICT, bytes, false)),
        .local = sqlite3_column_int(row, 3),
    };
    g_array_append_val(records, record);
    return true;
}

static bool read_records(const StateDb *db, GArray *records, GError **error)
{
    g_autoptr(sqlite3_stmt) rows = database_prepare(
        db->writer, "SELECT key, value, digest, local FROM records ORDER BY key", error);
    if (!rows)
        return false;
    int status;
    while ((status = sqlite3_step(rows)) == SQLITE_ROW) {
        if (!read_record(db, rows, records, error))
            return false;
    }
    return status == SQLITE_DONE || database_error(db->writer, error);
}

void state_db_close(StateDb *db)
{
    sqlite3_close(db->reader);
    /* Checkpoint on a clean stop, so that state.db is complete without its write-ahead log. */
    if (db->intact)
        sqlite3_db_config(db->writer, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    sqlite3_close(db->writer);
    g_free(db->path);
    g_free(db);
}

StateDb *state_db_open(const char *state_dir, GArray *records, GError **error)
{
    StateDb *db = g_new0(StateDb, 1);
    db->path = g_build_filename(state_dir, "state.db", NULL);
    db->intact = (db->writer = database_open(db->path, state_db_upgrades, error)) &&
                 read_records(db, records, error) &&
                 (db->reader = database_open_reader(db->path, error));
    if (!db->intact)
        g_clear_pointer(&db, state_db_close);
    return db;
}

static bool put_record(sqlite3_stmt *put, const Record *record, GError **error)
{
    size_t size = g_variant_get_size(record->value);
    const void *value = size ? g_variant_get_data(record->value) : "";
    g_autofree char *digest = digest_of(record->key, value, size);
    bind_text(put, 1, record->key);
    sqlite3_bind_blob64(put, 2, value, size, SQLITE_STATIC);
    bind_text(put, 3, digest);
    sqlite3_bind_int(put, 4, record->local);
    return database_step(put, error);
}

static bool drop_record(sqlite3_stmt *drop, const Record *record, GError **error)
{
    bind_text(drop, 1, record->key);
    return database_step(drop, error);
}

static bool write_records(sqlite3 *database, const GArray *records, GError **error)
{
    g_autoptr(sqlite3_stmt) put =
        database_prepare(database, "REPLACE INTO records VALUES (?, ?, ?, ?)", error);
    g_autoptr(sqlite3_stmt) drop =
        put ? database_prepare(database, "DELETE FROM records WHERE key = ?", error) : NULL;
    bool written = drop != NULL;
    for (unsigned i = 0; written && i < records->len; i++) {
        const Record *record = &g_array_index(records, Record, i);
        written = record->value ? put_record(put, record, error) : drop_record(drop, record, error);
    }
    return written;
}

static bool put_operation(sqlite3_stmt *put, const OperationInfo *operation, GError **error)
{
    sqlite3_bind_int64(put, 1, operation->id);
    sqlite3_bind_int64(put, 2, operation->batch_id);
    sqlite3_bind_int64(put, 3, operation->plan_id);
    bind_text(put, 4, action_kinds[operation->type].name);
    bind_text(put, 5, cause_names[operation->cause]);
    bind_text(put, 6, stage_names[operation->stage]);
    bind_text(put, 7, operation->vm);
    bind_text(put, 8, operation->vm_key);
    bind_text(put, 9, operation->from);
    bind_text(put, 10, operation->to);
    bind_text(put, 11, operation->reason);
    bind_text(put, 12, operation->detail);
    sqlite3_bind_int64(put, 13, operation->created_wall_ms);
    sqlite3_bind_int64(put, 14, operation->started_wall_ms);
    sqlite3_bind_int64(put, 15, operation->ended_wall_ms);
    return database_step(put, error);
}

static bool write_history(sqlite3 *database, const GArray *history, GError **error)
{
    g_autoptr(sqlite3_stmt) put = database_prepare(
        database, "REPLACE INTO history VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        error);
    bool written = put != NULL;
    for (unsigned i = 0; written && i < history->len; i++)
        written = put_operation(put, &g_array_index(history, OperationInfo, i), error);
    return written;
}

/* Writes to a file that has been deleted or replaced would succeed, and be lost. */
static bool check_in_place(const StateDb *db, GError **error)
{
    int moved = 0;
    sqlite3_file_control(db->writer, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return !moved || error_set(error, ERROR_INVALID, "%s has been removed or replaced", db->path);
}

bool state_db_write(StateDb *db, const WriteBatch *batch, GError **error)
{
    sqlite3 *database = db->writer;
    bool written = check_in_place(db, error) && database_run(database, "BEGIN IMMEDIATE", error) &&
                   write_records(database, batch->records, error) &&
                   write_history(database, batch->history, error);
    db->intact = database_end(database, written, error);
    return db->intact;
}

bool state_db_prune(StateDb *db, int64_t before_wall_ms, GError **error)
{
    g_autoptr(sqlite3_stmt) statement =
        database_prepare(db->writer,
                         "DELETE FROM history WHERE max(created_ms, started_ms, ended_ms) < ?"
                         " OR id <= (SELECT id FROM history ORDER BY id DESC LIMIT 1 OFFSET ?)",
                         error);
    if (!statement)
        return false;
    sqlite3_bind_int64(statement, 1, before_wall_ms);
    sqlite3_bind_int(statement, 2, MAX_HISTORY_ROWS);
    return database_step(statement, error);
}

static bool read_operation(sqlite3_stmt *row, GArray *rows)
{
    OperationInfo operation = {
        .id = sqlite3_column_int64(row, 0),
        .batch_id = sqlite3_column_int64(row, 1),
        .plan_id = sqlite3_column_int64(row, 2),
        .vm = g_strdup(text_at(row, 6)),
        .vm_key = g_strdup(text_at(row, 7)),
        .from = g_strdup(text_at(row, 8)),
        .to = g_strdup(text_at(row, 9)),
        .reason = g_strdup(text_at(row, 10)),
        .detail = g_strdup(text_at(row, 11)),
        .created_wall_ms = sqlite3_column_int64(row, 12),
        .started_wall_ms = sqlite3_column_int64(row, 13),
        .ended_wall_ms = sqlite3_column_int64(row, 14),
    };
    bool read = history_parse_enums(&operation, text_at(row, 3), text_at(row, 4), text_at(row, 5));
    g_array_append_val(rows, operation);
    return read;
}

bool state_db_history(StateDb *db, const HistoryFilter *filter, GArray *rows, GError **error)
{
    g_autoptr(sqlite3_stmt) query = database_prepare(
        db->reader,
        "SELECT * FROM history WHERE id < ?1 AND (?2 IS NULL OR vm = ?2 OR vm_key = lower(?2))"
        " AND (?3 IS NULL OR source = ?3 OR target = ?3) AND (?4 = 0 OR batch_id = ?4)"
        " AND max(created_ms, started_ms, ended_ms) >= ?5 ORDER BY id DESC LIMIT ?6",
        error);
    if (!query)
        return false;
    sqlite3_bind_int64(query, 1, filter->before_id ? filter->before_id : INT64_MAX);
    bind_text(query, 2, filter->vm);
    bind_text(query, 3, filter->host);
    sqlite3_bind_int64(query, 4, filter->batch_id);
    sqlite3_bind_int64(query, 5, filter->since_wall_ms);
    sqlite3_bind_int(query, 6, filter->limit ? filter->limit : -1);

    int status;
    while ((status = sqlite3_step(query)) == SQLITE_ROW) {
        if (!read_operation(query, rows))
            return error_set(error, ERROR_INVALID, "%s is damaged: history row %s cannot be read",
                             db->path, text_at(query, 0));
    }
    return status == SQLITE_DONE || database_error(db->reader, error);
}
