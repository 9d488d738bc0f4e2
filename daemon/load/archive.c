#include "daemon/load/archive.h"

#include "base/log.h"
#include "base/units.h"

#include <inttypes.h>

#define MAX_AGED_AT_ONCE 4

/* See database_open(). Never edit a released item. */
static const char *const upgrades[] = {
    "CREATE TABLE frames (kind INTEGER NOT NULL, start_ms INTEGER NOT NULL,"
    "  span_ms INTEGER NOT NULL, recorded_ms INTEGER NOT NULL, size INTEGER NOT NULL,"
    "  figures BLOB NOT NULL, UNIQUE (kind, start_ms));"
    "CREATE INDEX frames_by_span ON frames (kind, span_ms, start_ms, size);"
    "CREATE TABLE names (id INTEGER PRIMARY KEY AUTOINCREMENT, kind INTEGER NOT NULL,"
    "  key TEXT NOT NULL, name TEXT NOT NULL, vcpus INTEGER, memory_bytes INTEGER, movable TEXT,"
    "  template TEXT, first_ms INTEGER NOT NULL, seen_ms INTEGER NOT NULL, UNIQUE (kind, key));"
    "CREATE INDEX names_by_name ON names (kind, name);",
    NULL,
};

/* A frame belongs to the last tier whose span it reaches. After keep_ms it merges into the next. */
static const struct {
    int64_t span_ms;
    int64_t keep_ms;
} tiers[] = {
    {0, 2 * HOUR_MS},
    {5 * MINUTE_MS, 8 * DAY_MS},
    {HOUR_MS, INT64_MAX},
};

char *archive_path(const char *state_dir)
{
    return g_build_filename(state_dir, "load.db", NULL);
}

static sqlite3 *open_or_replace(const char *path, GError **error)
{
    g_autoptr(GError) failure = NULL;
    sqlite3 *archive = database_open(path, upgrades, &failure);

    if (archive)
        return archive;
    if (!g_error_matches(failure, PLACER_ERROR, ERROR_INVALID)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }

    g_autofree char *folder = database_set_aside(path, error);
    if (!folder)
        return NULL;
    log_warning("%s; the load history starts afresh, and the old files are in %s", failure->message,
                folder);
    return database_open(path, upgrades, error);
}

sqlite3 *archive_open(const char *path, GError **error)
{
    sqlite3 *archive = open_or_replace(path, error);

    /* Only closing and a full log cause a checkpoint, so a power cut may lose the last frames. */
    if (archive)
        sqlite3_db_config(archive, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    return archive;
}

sqlite3 *archive_open_reader(const char *path, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return database_open_reader(path, error);

    g_autoptr(sqlite3) empty = NULL;
    sqlite3_open(":memory:", &empty);
    for (const char *const *upgrade = upgrades; *upgrade; upgrade++) {
        if (!database_run(empty, *upgrade, error))
            return NULL;
    }
    return g_steal_pointer(&empty);
}

/* Every statement on frames has their kind and two bounds as its first parameters. */
static sqlite3_stmt *prepare(sqlite3 *archive, const char *sql, FrameKind kind, int64_t first,
                             int64_t second, GError **error)
{
    sqlite3_stmt *statement = database_prepare(archive, sql, error);

    if (statement) {
        sqlite3_bind_int(statement, 1, (int)kind);
        sqlite3_bind_int64(statement, 2, first);
        sqlite3_bind_int64(statement, 3, second);
    }
    return statement;
}

bool archive_put(sqlite3 *archive, const Frame *frame, GError **error)
{
    g_autoptr(GByteArray) values = frame_pack(frame);
    g_autoptr(sqlite3_stmt) put = prepare(archive, "REPLACE INTO frames VALUES (?, ?, ?, ?, ?, ?)",
                                          frame->kind, frame->start_ms, frame->span_ms, error);

    if (!put)
        return false;
    sqlite3_bind_int64(put, 4, frame->recorded_ms);
    sqlite3_bind_int64(put, 5, values->len);
    sqlite3_bind_blob64(put, 6, values->data, values->len, SQLITE_STATIC);
    return database_step(put, error);
}

static Frame *read_frame(sqlite3_stmt *row, const ArchiveQuery *query, GError **error)
{
    g_autoptr(Frame) frame = frame_new(query->kind, sqlite3_column_int64(row, 0),
                                       sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2));
    const uint8_t *values = sqlite3_column_blob(row, 3);

    if (frame_unpack(frame, values, sqlite3_column_bytes(row, 3), query->only_id))
        return g_steal_pointer(&frame);
    error_set(error, ERROR_FAILED, "%s is damaged: the frame at %" PRId64 " cannot be read",
              sqlite3_db_filename(sqlite3_db_handle(row), "main"), frame->start_ms);
    return NULL;
}

bool archive_next(sqlite3 *archive, ArchiveQuery *query, Frame **frame, GError **error)
{
    g_autoptr(Frame) merged = NULL;
    g_autoptr(sqlite3_stmt) rows =
        prepare(archive,
                "SELECT start_ms, span_ms, recorded_ms, figures FROM frames WHERE kind = ?1"
                " AND start_ms >= ?2 AND start_ms < min(?3, (SELECT min(start_ms) / ?4 * ?4 + ?4"
                "   FROM frames WHERE kind = ?1 AND start_ms >= ?2)) ORDER BY start_ms",
                query->kind, query->since_ms, query->until_ms, error);
    int status;

    if (!rows)
        return false;
    sqlite3_bind_int64(rows, 4, query->step_ms);
    while ((status = sqlite3_step(rows)) == SQLITE_ROW) {
        g_autoptr(Frame) part = read_frame(rows, query, error);

        if (!part)
            return false;
        if (merged)
            frame_merge(merged, part);
        else
            merged = g_steal_pointer(&part);
    }
    if (status != SQLITE_DONE)
        return database_error(archive, error);
    if (merged) {
        merged->start_ms -= merged->start_ms % query->step_ms;
        merged->span_ms = MAX(merged->span_ms, query->step_ms);
        query->since_ms = merged->start_ms + query->step_ms;
    }
    *frame = g_steal_pointer(&merged);
    return true;
}

bool archive_extent(sqlite3 *archive, const ArchiveQuery *query, ArchiveExtent *extent,
                    GError **error)
{
    g_autoptr(sqlite3_stmt) row =
        prepare(archive,
                "SELECT min(start_ms), max(start_ms + span_ms), max(span_ms) FROM frames"
                " WHERE kind = ? AND start_ms >= ? AND start_ms < ?",
                query->kind, query->since_ms, query->until_ms, error);

    if (!row)
        return false;
    if (sqlite3_step(row) != SQLITE_ROW)
        return database_error(archive, error);
    *extent = (ArchiveExtent){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                              sqlite3_column_int64(row, 2)};
    return true;
}

static bool delete_between(sqlite3 *archive, FrameKind kind, int64_t since_ms, int64_t until_ms,
                           GError **error)
{
    g_autoptr(sqlite3_stmt) statement =
        prepare(archive, "DELETE FROM frames WHERE kind = ? AND start_ms >= ? AND start_ms < ?",
                kind, since_ms, until_ms, error);

    return statement && database_step(statement, error);
}

/* Merges the frames in a span. An unreadable frame deletes the span, or ageing would stop there. */
static bool coarsen(sqlite3 *archive, FrameKind kind, int64_t start_ms, int64_t span_ms,
                    GError **error)
{
    ArchiveQuery query = {kind, start_ms, start_ms + span_ms, span_ms, 0};
    g_autoptr(Frame) merged = NULL;
    bool read = archive_next(archive, &query, &merged, NULL);

    if (!read && sqlite3_errcode(archive) != SQLITE_OK)
        return database_error(archive, error);
    return delete_between(archive, kind, start_ms, start_ms + span_ms, error) &&
           (!merged || archive_put(archive, merged, error));
}

typedef struct {
    int64_t oldest_ms;
    int64_t bytes; /* 0 if it is empty */
} TierExtent;

static bool measure_tier(sqlite3 *archive, FrameKind kind, size_t tier, TierExtent *extent,
                         GError **error)
{
    int64_t below_ms = tier + 1 < G_N_ELEMENTS(tiers) ? tiers[tier + 1].span_ms : INT64_MAX;
    g_autoptr(sqlite3_stmt) row = prepare(archive,
                                          "SELECT min(start_ms), sum(size) FROM frames"
                                          " WHERE kind = ? AND span_ms >= ? AND span_ms < ?",
                                          kind, tiers[tier].span_ms, below_ms, error);

    if (!row)
        return false;
    if (sqlite3_step(row) != SQLITE_ROW)
        return database_error(archive, error);
    *extent = (TierExtent){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1)};
    return true;
}

/* Lowers `age_ms` to the time that the frames from `end_ms` on cover, which no clock can inflate.
 */
static bool limit_age(sqlite3 *archive, FrameKind kind, int64_t end_ms, int64_t *age_ms,
                      GError **error)
{
    g_autoptr(sqlite3_stmt) row =
        prepare(archive,
                "SELECT min(?3, coalesce(sum(span_ms), 0)) FROM frames INDEXED BY frames_by_span"
                " WHERE kind = ?1 AND start_ms >= ?2",
                kind, end_ms, *age_ms, error);

    if (!row)
        return false;
    if (sqlite3_step(row) != SQLITE_ROW)
        return database_error(archive, error);
    *age_ms = sqlite3_column_int64(row, 0);
    return true;
}

static bool age_tier(sqlite3 *archive, FrameKind kind, size_t tier, int64_t now_ms,
                     const Retention *retention, GError **error)
{
    int64_t keep_ms = kind == FRAME_CLUSTER ? retention->keep_cluster_ms : retention->keep_ms;
    bool last = tier + 1 == G_N_ELEMENTS(tiers);
    int64_t span_ms = tiers[last ? tier : tier + 1].span_ms;
    TierExtent extent = {0};

    for (int aged = 0; aged < MAX_AGED_AT_ONCE; aged++) {
        if (!measure_tier(archive, kind, tier, &extent, error))
            return false;

        int64_t start_ms = extent.oldest_ms - extent.oldest_ms % span_ms;
        int64_t age_ms = now_ms - (start_ms + span_ms);
        bool full = extent.bytes > retention->max_tier_bytes;

        if (!limit_age(archive, kind, start_ms + span_ms, &age_ms, error))
            return false;
        if (extent.bytes == 0 || (!full && age_ms < MIN(keep_ms, tiers[tier].keep_ms)))
            break;
        if (last ? !delete_between(archive, kind, start_ms, start_ms + span_ms, error)
                 : !coarsen(archive, kind, start_ms, span_ms, error))
            return false;
    }
    return true;
}

bool archive_age(sqlite3 *archive, int64_t now_ms, const Retention *retention, GError **error)
{
    for (FrameKind kind = 0; kind < FRAME_KIND_COUNT; kind++) {
        for (size_t tier = 0; tier < G_N_ELEMENTS(tiers); tier++) {
            if (!age_tier(archive, kind, tier, now_ms, retention, error))
                return false;
        }
    }
    return true;
}
