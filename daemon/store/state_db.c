#include "daemon/store/state_db.h"

#include "base/strings.h"
#include "base/units.h"
#include "daemon/runtime/sqlite.h"

#include <glib/gstdio.h>
#include <string.h>

#define MAX_HISTORY_ROWS 100000 /* few enough to search on the loop's thread */
#define CLOCK_MAX_PACE 2
#define READER_WAIT_MS 10000 /* A checkpoint waits for the readers. */

const char *const state_db_upgrades[] = {
    "CREATE TABLE records (key TEXT PRIMARY KEY, value BLOB NOT NULL, digest TEXT NOT NULL,"
    "  local INTEGER NOT NULL);"
    "CREATE TABLE history (id INTEGER PRIMARY KEY, batch_id INTEGER NOT NULL,"
    "  plan_id INTEGER NOT NULL, type TEXT NOT NULL, cause TEXT NOT NULL, stage TEXT NOT NULL,"
    "  vm TEXT, vm_key TEXT, source TEXT, target TEXT, reason TEXT, detail TEXT,"
    "  created_ms INTEGER NOT NULL, started_ms INTEGER NOT NULL, ended_ms INTEGER NOT NULL);",

    "CREATE TABLE clock (wall_ms INTEGER NOT NULL);"
    "INSERT INTO clock"
    "  SELECT coalesce(max(created_ms), strftime('%s', 'now') * 1000) FROM history;",

    /* For an order, `type` is its kind and `stage` its outcome. `hosts` has one name a line. */
    "ALTER TABLE history ADD COLUMN category TEXT NOT NULL DEFAULT 'operation';"
    "ALTER TABLE history ADD COLUMN summary TEXT;"
    "ALTER TABLE history ADD COLUMN user TEXT;"
    "ALTER TABLE history ADD COLUMN hosts TEXT;",

    NULL,
};

struct StateDb {
    char *path;
    sqlite3 *writer;
    sqlite3 *reader;
    bool intact;        /* known to be free of damage */
    int64_t written_ms; /* by the monotonic clock, or NEVER before the first write */
};

static const char *text_at(sqlite3_stmt *row, int column)
{
    return (const char *)sqlite3_column_text(row, column);
}

static void bind_text(sqlite3_stmt *statement, int index, const char *text)
{
    sqlite3_bind_text(statement, index, text, -1, SQLITE_TRANSIENT);
}

static void bind_lines(sqlite3_stmt *statement, int index, GStrv lines)
{
    g_autofree char *text = lines ? g_strjoinv("\n", lines) : NULL;
    bind_text(statement, index, text);
}

/* SQLite detects damage to its own structures but not to values, so each record has a digest. */
static char *digest_of(const char *key, const void *value, size_t size)
{
    return g_compute_hmac_for_data(G_CHECKSUM_MD5, (const guchar *)key, strlen(key), value, size);
}

/* With no `records`, it only checks. */
static bool read_record(const StateDb *db, sqlite3_stmt *row, GArray *records, GError **error)
{
    const char *key = text_at(row, 0) ? text_at(row, 0) : "";
    const void *value = sqlite3_column_blob(row, 1);
    size_t size = sqlite3_column_bytes(row, 1);
    g_autofree char *digest = digest_of(key, value, size);
    if (g_strcmp0(digest, text_at(row, 2)) != 0)
        return error_set(error, ERROR_INVALID,
                         "%s is damaged: the record %s is not as it was written", db->path, key);
    if (!records)
        return true;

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
    /* A clean stop removes the empty write-ahead log. */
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
                 read_records(db, records, error) && database_checkpoint(db->writer, error) &&
                 (db->reader = database_open_reader(db->path, error));
    if (!db->intact) {
        state_db_close(db);
        return NULL;
    }
    sqlite3_busy_timeout(db->writer, READER_WAIT_MS);
    db->written_ms = NEVER;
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
    bind_text(put, 4, operation_info_kind(operation));
    bind_text(put, 5, cause_names[operation->cause]);
    bind_text(put, 6, operation_info_outcome(operation));
    bind_text(put, 7, operation->vm);
    bind_text(put, 8, operation->vm_key);
    bind_text(put, 9, operation->from);
    bind_text(put, 10, operation->to);
    bind_text(put, 11, operation->reason);
    bind_text(put, 12, operation->detail);
    sqlite3_bind_int64(put, 13, operation->created_wall_ms);
    sqlite3_bind_int64(put, 14, operation->started_wall_ms);
    sqlite3_bind_int64(put, 15, operation->ended_wall_ms);
    bind_text(put, 16, category_names[operation->category]);
    bind_text(put, 17, operation->summary);
    bind_text(put, 18, operation->user);
    bind_lines(put, 19, operation->hosts);
    return database_step(put, error);
}

static bool write_history(sqlite3 *database, const GArray *history, GError **error)
{
    g_autoptr(sqlite3_stmt) put = database_prepare(
        database,
        "REPLACE INTO history VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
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

static bool run_with(sqlite3 *database, const char *sql, int64_t first, int64_t second,
                     GError **error)
{
    g_autoptr(sqlite3_stmt) statement = database_prepare(database, sql, error);
    if (!statement)
        return false;
    sqlite3_bind_int64(statement, 1, first);
    sqlite3_bind_int64(statement, 2, second);
    return database_step(statement, error);
}

static bool advance_clock(StateDb *db, Instant now, GError **error)
{
    int64_t elapsed_ms = now.ms - MIN(db->written_ms, now.ms);
    db->written_ms = now.ms;
    return run_with(db->writer, "UPDATE clock SET wall_ms = min(?, wall_ms + ?)", now.wall_ms,
                    CLOCK_MAX_PACE * elapsed_ms, error);
}

/* After a failure it first empties the log, which would otherwise grow with each retry. */
static bool begin(const StateDb *db, GError **error)
{
    return check_in_place(db, error) && (db->intact || database_checkpoint(db->writer, error)) &&
           database_run(db->writer, "BEGIN IMMEDIATE", error);
}

static bool end(StateDb *db, bool succeeded, GError **error)
{
    db->intact =
        database_end(db->writer, succeeded, error) && database_checkpoint(db->writer, error);
    return db->intact;
}

bool state_db_write(StateDb *db, const WriteBatch *batch, Instant now, GError **error)
{
    bool written = begin(db, error) && write_records(db->writer, batch->records, error) &&
                   write_history(db->writer, batch->history, error) &&
                   advance_clock(db, now, error);
    return end(db, written, error);
}

bool state_db_prune(StateDb *db, int64_t keep_ms, Instant now, GError **error)
{
    /*
     * A stored clock that was set far back resumes at the first row, which expires nothing. A row
     * that was made while the clock was behind lasts as long as those that were made before it.
     */
    bool pruned =
        begin(db, error) &&
        database_run(db->writer,
                     "UPDATE clock SET wall_ms ="
                     " max(wall_ms, coalesce((SELECT created_ms FROM history ORDER BY id), 0))",
                     error) &&
        advance_clock(db, now, error) &&
        run_with(db->writer,
                 "DELETE FROM history"
                 " WHERE max(created_ms, started_ms, ended_ms) < (SELECT wall_ms FROM clock) - ?1"
                 " AND ifnull(id < (SELECT min(id) FROM history, clock"
                 "  WHERE created_ms BETWEEN wall_ms - ?1 AND wall_ms), 1)"
                 " OR id <= (SELECT id FROM history ORDER BY id DESC LIMIT 1 OFFSET ?2)",
                 keep_ms, MAX_HISTORY_ROWS, error);
    return end(db, pruned, error);
}

static bool copy_to(const StateDb *db, const char *path, GError **error)
{
    /* The copy is as private as the original, since SQLite keeps the mode of an empty file. */
    if (!g_file_set_contents_full(path, "", 0, G_FILE_SET_CONTENTS_NONE, 0600, error))
        return false;
    g_autoptr(sqlite3_stmt) vacuum = database_prepare(db->writer, "VACUUM INTO ?", error);
    if (!vacuum)
        return false;
    bind_text(vacuum, 1, path);
    return database_step(vacuum, error);
}

/* The stored definitions hold passwords, and would be out of date when the copy is restored. */
static bool remove_definitions(const char *path, GError **error)
{
    g_autoptr(sqlite3) copy = NULL;
    if (sqlite3_open(path, &copy) != SQLITE_OK)
        return database_error(copy, error);
    return database_run(copy,
                        "PRAGMA journal_mode = OFF; PRAGMA secure_delete = ON;"
                        "DELETE FROM records WHERE key LIKE '" RECORD_SECRET_KIND "/%'",
                        error);
}

GBytes *state_db_backup(StateDb *db, GError **error)
{
    g_autofree char *path = g_strconcat(db->path, ".backup-draft", NULL);
    bool copied = read_records(db, NULL, error) && copy_to(db, path, error) &&
                  remove_definitions(path, error);
    g_autoptr(GMappedFile) copy = copied ? g_mapped_file_new(path, false, error) : NULL;
    g_unlink(path);
    return copy ? g_mapped_file_get_bytes(copy) : NULL;
}

static bool read_operation(sqlite3_stmt *row, GArray *rows)
{
    int category = strings_index(category_names, text_at(row, 15));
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
        .category = MAX(category, 0),
        .summary = g_strdup(text_at(row, 16)),
        .user = g_strdup(text_at(row, 17)),
        .hosts = text_at(row, 18) ? g_strsplit(text_at(row, 18), "\n", -1) : NULL,
    };
    bool read = category >= 0 &&
                history_parse_enums(&operation, text_at(row, 3), text_at(row, 4), text_at(row, 5));
    g_array_append_val(rows, operation);
    return read;
}

static bool has_line(const char *lines, const char *line, size_t length)
{
    while (lines && *lines) {
        size_t own_length = strcspn(lines, "\n");
        if (own_length == length && strncmp(lines, line, length) == 0)
            return true;
        lines += own_length + (lines[own_length] != '\0');
    }
    return false;
}

/* The SQL function overlap(a, b): whether the two texts have a line in common. */
static void overlap(sqlite3_context *context, int count G_GNUC_UNUSED, sqlite3_value **values)
{
    const char *line = (const char *)sqlite3_value_text(values[0]);
    const char *lines = (const char *)sqlite3_value_text(values[1]);
    bool found = false;
    while (line && *line && !found) {
        size_t length = strcspn(line, "\n");
        found = has_line(lines, line, length);
        line += length + (line[length] != '\0');
    }
    sqlite3_result_int(context, found);
}

static sqlite3_stmt *select_history(const StateDb *db, const HistoryFilter *filter, GError **error)
{
    sqlite3_create_function(db->reader, "overlap", 2, SQLITE_UTF8, NULL, overlap, NULL, NULL);
    sqlite3_stmt *query = database_prepare(
        db->reader,
        "SELECT * FROM history WHERE id < ?1 AND (?2 IS NULL OR vm = ?2 OR vm_key = lower(?2))"
        " AND (?3 IS NULL OR overlap(source, ?3) OR overlap(target, ?3) OR overlap(hosts, ?3))"
        " AND (?4 = 0 OR batch_id = ?4)"
        " AND max(created_ms, started_ms, ended_ms) >= ?5 AND (?6 = 0 OR created_ms < ?6)"
        " AND (?7 IS NULL OR user = ?7)"
        " AND (?8 IS NULL OR overlap(type, ?8) OR overlap(category, ?8))"
        " AND (?9 IS NULL OR overlap(stage, ?9))"
        " AND (NOT ?10 OR category = 'operation') AND (NOT ?11 OR stage != 'expired')"
        " ORDER BY id DESC LIMIT ?12",
        error);
    if (!query)
        return NULL;
    g_auto(GStrv) host_names = g_strdupv(filter->former_names);
    if (filter->host)
        strings_add(&host_names, filter->host);
    sqlite3_bind_int64(query, 1, filter->before_id ? filter->before_id : INT64_MAX);
    bind_text(query, 2, filter->vm);
    bind_lines(query, 3, host_names);
    sqlite3_bind_int64(query, 4, filter->batch_id);
    sqlite3_bind_int64(query, 5, filter->since_wall_ms);
    sqlite3_bind_int64(query, 6, filter->until_wall_ms);
    bind_text(query, 7, filter->user);
    bind_lines(query, 8, filter->kinds);
    bind_lines(query, 9, filter->outcomes);
    sqlite3_bind_int(query, 10, filter->only_operations);
    sqlite3_bind_int(query, 11, filter->hide_expired);
    sqlite3_bind_int(query, 12, filter->limit ? filter->limit : -1);
    return query;
}

bool state_db_history(StateDb *db, const HistoryFilter *filter, GArray *rows, GError **error)
{
    g_autoptr(sqlite3_stmt) query = select_history(db, filter, error);
    if (!query)
        return false;

    int status;
    while ((status = sqlite3_step(query)) == SQLITE_ROW) {
        if (!read_operation(query, rows))
            return error_set(error, ERROR_INVALID, "%s is damaged: history row %s cannot be read",
                             db->path, text_at(query, 0));
    }
    return status == SQLITE_DONE || database_error(db->reader, error);
}

bool state_db_history_ids(StateDb *db, int64_t from_id, HistoryIds *ids, GError **error)
{
    g_autoptr(sqlite3_stmt) row =
        database_prepare(db->reader,
                         "SELECT (SELECT min(id) FROM history), (SELECT max(id) FROM history),"
                         " (SELECT min(id) FROM history WHERE id >= ?)",
                         error);
    if (!row)
        return false;
    sqlite3_bind_int64(row, 1, from_id);
    if (sqlite3_step(row) != SQLITE_ROW)
        return database_error(db->reader, error);
    *ids = (HistoryIds){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                        sqlite3_column_int64(row, 2)};
    return true;
}
