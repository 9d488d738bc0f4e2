#include "daemon/runtime/sqlite.h"

#include "base/log.h"

#include <errno.h>
#include <glib/gstdio.h>

#define APPLICATION_ID 0x706c6364 /* "plcd" */
#define BUSY_TIMEOUT_MS 1000
#define LOG_HEADER_BYTES 32 /* A crash can leave this much of a log that holds nothing. */
#define MIN_PAGE_BYTES 512

bool database_error(sqlite3 *database, GError **error)
{
    const char *path = sqlite3_db_filename(database, "main");
    const char *message = sqlite3_errmsg(database);
    switch (sqlite3_errcode(database)) {
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    case SQLITE_ERROR: /* The SQL is fixed, so this means that a table is wrong. */
        return error_set(error, ERROR_INVALID, "%s is damaged: %s", path, message);
    case SQLITE_IOERR:
        return error_set(error, ERROR_FAILED, "cannot use %s: %s (is the disk full?)", path,
                         message);
    default:
        return error_set(error, ERROR_FAILED, "cannot use %s: %s", path, message);
    }
}

bool database_run(sqlite3 *database, const char *sql, GError **error)
{
    return sqlite3_exec(database, sql, NULL, NULL, NULL) == SQLITE_OK ||
           database_error(database, error);
}

sqlite3_stmt *database_prepare(sqlite3 *database, const char *sql, GError **error)
{
    sqlite3_stmt *statement;
    if (sqlite3_prepare_v2(database, sql, -1, &statement, NULL) != SQLITE_OK)
        database_error(database, error);
    return statement;
}

bool database_step(sqlite3_stmt *statement, GError **error)
{
    bool done = sqlite3_step(statement) == SQLITE_DONE ||
                database_error(sqlite3_db_handle(statement), error);
    sqlite3_reset(statement);
    return done;
}

bool database_end(sqlite3 *database, bool succeeded, GError **error)
{
    if (succeeded && database_run(database, "COMMIT", error))
        return true;
    database_run(database, "ROLLBACK", NULL);
    return false;
}

bool database_checkpoint(sqlite3 *database, GError **error)
{
    return sqlite3_wal_checkpoint_v2(database, "main", SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL) ==
               SQLITE_OK ||
           database_error(database, error);
}

static char *make_damaged_folder(const char *beside, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(beside);
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *day = g_date_time_format(now, "%F");
    g_autofree char *folder = g_strdup_printf("%s/damaged-%s-XXXXXX", parent, day);
    if (g_mkdtemp(folder))
        return g_steal_pointer(&folder);
    error_set(error, ERROR_FAILED, "cannot set %s aside: %s", beside, g_strerror(errno));
    return NULL;
}

char *database_set_aside(const char *path, GError **error)
{
    static const char *const suffixes[] = {"-shm", "-wal", ""};
    g_autofree char *folder = make_damaged_folder(path, error);
    g_autofree char *name = g_path_get_basename(path);
    for (size_t i = 0; folder && i < G_N_ELEMENTS(suffixes); i++) {
        g_autofree char *from = g_strconcat(path, suffixes[i], NULL);
        g_autofree char *to = g_strconcat(folder, "/", name, suffixes[i], NULL);
        if (g_rename(from, to) != 0 && errno != ENOENT) {
            error_set(error, ERROR_FAILED, "cannot set %s aside: %s", from, g_strerror(errno));
            return NULL;
        }
    }
    return g_steal_pointer(&folder);
}

/* SQLite ignores a write-ahead log that holds no whole commit, and would then overwrite it. */
static bool keep_unreadable_log(sqlite3 *database, GError **error)
{
    g_autofree char *log = g_strconcat(sqlite3_db_filename(database, "main"), "-wal", NULL);
    int frames = 0;
    GStatBuf file;
    if (sqlite3_wal_checkpoint_v2(database, "main", SQLITE_CHECKPOINT_PASSIVE, &frames, NULL))
        return database_error(database, error);
    if (frames > 0 || g_stat(log, &file) != 0 || file.st_size == 0 ||
        file.st_size == LOG_HEADER_BYTES)
        return true;

    g_autoptr(GMappedFile) content = g_mapped_file_new(log, false, error);
    g_autofree char *folder = content ? make_damaged_folder(log, error) : NULL;
    if (!folder)
        return false;
    g_autofree char *name = g_path_get_basename(log);
    g_autofree char *copy = g_build_filename(folder, name, NULL);
    if (!g_file_set_contents(copy, g_mapped_file_get_contents(content),
                             (gssize)g_mapped_file_get_length(content), error)) {
        g_rmdir(folder);
        return false;
    }
    log_warning("%s is damaged or was cut short, and is not used; a copy is in %s", log, folder);
    return database_checkpoint(database, error);
}

static sqlite3 *connect_to(const char *path, int flags, GError **error)
{
    /* SQLite would take an empty file for a new one, and delete its write-ahead log. */
    GStatBuf file;
    if (g_stat(path, &file) == 0 && file.st_size < MIN_PAGE_BYTES) {
        error_set(error, ERROR_INVALID, "%s is damaged: it is cut short", path);
        return NULL;
    }
    g_autoptr(sqlite3) database = NULL;
    if (sqlite3_open_v2(path, &database, flags, NULL) != SQLITE_OK) {
        error_set(error, ERROR_FAILED, "cannot open %s: %s", path,
                  g_strerror(sqlite3_system_errno(database)));
        return NULL;
    }
    sqlite3_busy_timeout(database, BUSY_TIMEOUT_MS);
    return g_steal_pointer(&database);
}

static char *read_pragma(sqlite3 *database, const char *pragma, GError **error)
{
    g_autoptr(sqlite3_stmt) statement = database_prepare(database, pragma, error);
    if (!statement)
        return NULL;
    if (sqlite3_step(statement) != SQLITE_ROW) {
        database_error(database, error);
        return NULL;
    }
    return g_strdup((const char *)sqlite3_column_text(statement, 0));
}

static bool upgrade(sqlite3 *database, const char *const *upgrades, int version, GError **error)
{
    if (!upgrades[version])
        return true;
    bool upgraded = database_run(database, "BEGIN IMMEDIATE", error);
    while (upgraded && upgrades[version])
        upgraded = database_run(database, upgrades[version++], error);
    g_autofree char *stamp = g_strdup_printf("PRAGMA user_version = %d; PRAGMA application_id = %d",
                                             version, APPLICATION_ID);
    return database_end(database, upgraded && database_run(database, stamp, error), error);
}

/* Builds the file under another name, so that an empty file at `path` can only mean damage. */
static bool create(const char *path, const char *const *upgrades, GError **error)
{
    g_autofree char *log = g_strconcat(path, "-wal", NULL);
    if (g_file_test(log, G_FILE_TEST_EXISTS))
        return error_set(error, ERROR_INVALID, "%s is missing, though %s is there", path, log);

    g_autofree char *draft = g_strconcat(path, ".new", NULL);
    g_unlink(draft);
    g_autoptr(sqlite3) database =
        connect_to(draft, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, error);
    if (!database || !upgrade(database, upgrades, 0, error))
        return false;
    /* A queued VM's XML may contain a console password. */
    return (g_chmod(draft, 0600) == 0 && g_rename(draft, path) == 0) ||
           error_set(error, ERROR_FAILED, "cannot create %s: %s", path, g_strerror(errno));
}

static bool read_version(sqlite3 *database, int known, int *version, GError **error)
{
    const char *path = sqlite3_db_filename(database, "main");
    g_autofree char *id = read_pragma(database, "PRAGMA application_id", error);
    g_autofree char *number = id ? read_pragma(database, "PRAGMA user_version", error) : NULL;
    if (!number)
        return false;
    *version = (int)g_ascii_strtoll(number, NULL, 10);
    if (g_ascii_strtoll(id, NULL, 10) != APPLICATION_ID || *version < 1)
        return error_set(error, ERROR_INVALID, "%s is damaged: it holds no state of placerd", path);
    if (*version > known)
        return error_set(error, ERROR_REFUSED,
                         "%s is from a newer placerd: its schema is version %d, and this one knows "
                         "up to %d",
                         path, *version, known);
    return true;
}

static bool check_integrity(sqlite3 *database, GError **error)
{
    g_autofree char *result = read_pragma(database, "PRAGMA integrity_check(1)", error);
    return result &&
           (g_str_equal(result, "ok") ||
            error_set(error, ERROR_INVALID, "%s is damaged: %s",
                      sqlite3_db_filename(database, "main"), g_strdelimit(result, "\n", ' ')));
}

sqlite3 *database_open(const char *path, const char *const *upgrades, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_EXISTS) && !create(path, upgrades, error))
        return NULL;
    g_autoptr(sqlite3) database = connect_to(path, SQLITE_OPEN_READWRITE, error);
    if (!database)
        return NULL;

    /* Closing must not checkpoint the write-ahead log into a file that is damaged or too new. */
    sqlite3_db_config(database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    int version = 0;
    if (!read_version(database, (int)g_strv_length((char **)upgrades), &version, error) ||
        !check_integrity(database, error) || !keep_unreadable_log(database, error) ||
        !database_run(database,
                      "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                      "PRAGMA journal_size_limit = 8388608",
                      error) ||
        !upgrade(database, upgrades, version, error))
        return NULL;
    return g_steal_pointer(&database);
}

sqlite3 *database_open_reader(const char *path, GError **error)
{
    return connect_to(path, SQLITE_OPEN_READONLY, error);
}
