#include "daemon/load/series_index.h"

#include "base/units.h"
#include "codec/json.h"

/* An entry is rewritten only this often, so its `seen_ms` may be that far behind. */
#define REFRESH_MS (6 * HOUR_MS)

/* A merged frame also starts up to an hour earlier than its parts. */
#define SLACK_MS (REFRESH_MS + HOUR_MS)

#define FIND_ID "SELECT max(id) FROM names WHERE kind = ? AND key = ?"

typedef struct {
    int64_t id;
    VmSpec *spec; /* as it was written, or NULL for a host */
} Entry;

struct SeriesIndex {
    sqlite3 *archive;
    sqlite3_stmt *put, *get_id;
    GHashTable *written[FRAME_KIND_COUNT]; /* key to Entry, since `refreshed_ms` */
    int64_t refreshed_ms;
    int64_t now_ms;
};

static void entry_free(void *data)
{
    vm_spec_unref(((Entry *)data)->spec);
    g_free(data);
}

SeriesIndex *series_index_new(sqlite3 *archive, GError **error)
{
    /* Reuses the old id, since an upsert would skip one and frames pack best with close ids. */
    g_autoptr(sqlite3_stmt) put = database_prepare(
        archive,
        "INSERT INTO names VALUES ((SELECT id FROM names WHERE kind = ?1 AND key = ?2),"
        " ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?8) ON CONFLICT (id) DO UPDATE SET name = ?3,"
        " vcpus = ?4, memory_bytes = ?5, movable = ?6, template = ?7,"
        " first_ms = min(first_ms, ?8), seen_ms = max(seen_ms, ?8)",
        error);
    sqlite3_stmt *get_id = put ? database_prepare(archive, FIND_ID, error) : NULL;
    if (!get_id)
        return NULL;

    SeriesIndex *series = g_new0(SeriesIndex, 1);
    series->archive = archive;
    series->put = g_steal_pointer(&put);
    series->get_id = get_id;
    for (FrameKind kind = 0; kind < FRAME_KIND_COUNT; kind++)
        series->written[kind] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, entry_free);
    return series;
}

void series_index_free(SeriesIndex *series)
{
    for (FrameKind kind = 0; kind < FRAME_KIND_COUNT; kind++)
        g_hash_table_unref(series->written[kind]);
    sqlite3_finalize(series->put);
    sqlite3_finalize(series->get_id);
    g_free(series);
}

bool series_index_begin(SeriesIndex *series, int64_t start_ms, GError **error)
{
    series->now_ms = start_ms;
    if (start_ms >= series->refreshed_ms && start_ms < series->refreshed_ms + REFRESH_MS)
        return true;
    series->refreshed_ms = start_ms;
    for (FrameKind kind = 0; kind < FRAME_KIND_COUNT; kind++)
        g_hash_table_remove_all(series->written[kind]);

    g_autoptr(sqlite3_stmt) prune =
        database_prepare(series->archive,
                         "DELETE FROM names WHERE seen_ms + ?1 < (SELECT min(start_ms) FROM frames "
                         "WHERE kind != ?2)",
                         error);
    if (!prune)
        return false;
    sqlite3_bind_int64(prune, 1, SLACK_MS);
    sqlite3_bind_int(prune, 2, FRAME_CLUSTER);
    return database_step(prune, error);
}

static void bind_vm(sqlite3_stmt *put, const VmSpec *spec)
{
    Movable movable = spec->needs.blockers && *spec->needs.blockers ? MOVABLE_NEVER : spec->movable;

    sqlite3_bind_int(put, 4, spec->vcpus);
    sqlite3_bind_int64(put, 5, spec->memory_bytes);
    sqlite3_bind_text(put, 6, movable_name(movable), -1, SQLITE_STATIC);
    sqlite3_bind_text(put, 7, spec->template_name, -1, SQLITE_TRANSIENT);
}

/* Runs a FIND_ID statement. Sets `id` to 0 if there is no such series. */
static bool find_id(sqlite3_stmt *row, FrameKind kind, const char *key, int64_t *id, GError **error)
{
    sqlite3_bind_int(row, 1, (int)kind);
    sqlite3_bind_text(row, 2, key, -1, SQLITE_TRANSIENT);
    bool read = sqlite3_step(row) == SQLITE_ROW || database_error(sqlite3_db_handle(row), error);
    *id = read ? sqlite3_column_int64(row, 0) : 0;
    sqlite3_reset(row);
    return read;
}

static int64_t obtain_id(SeriesIndex *series, FrameKind kind, const char *key, VmSpec *spec,
                         GError **error)
{
    const Entry *known = g_hash_table_lookup(series->written[kind], key);
    sqlite3_stmt *put = series->put;

    if (known && known->spec == spec)
        return known->id;
    sqlite3_clear_bindings(put);
    sqlite3_bind_int(put, 1, (int)kind);
    sqlite3_bind_text(put, 2, key, -1, SQLITE_TRANSIENT);
    sqlite3_bind_text(put, 3, spec ? spec->name : key, -1, SQLITE_TRANSIENT);
    if (spec)
        bind_vm(put, spec);
    sqlite3_bind_int64(put, 8, series->now_ms);
    int64_t id;
    if (!database_step(put, error) || !find_id(series->get_id, kind, key, &id, error))
        return 0;

    Entry entry = {id, spec ? vm_spec_ref(spec) : NULL};
    g_hash_table_insert(series->written[kind], g_strdup(key), g_memdup2(&entry, sizeof entry));
    return id;
}

int64_t series_index_host_id(SeriesIndex *series, const char *name, GError **error)
{
    return obtain_id(series, FRAME_HOSTS, name, NULL, error);
}

/* Sets `id` to 0 if there is no such host. */
static bool find_host(sqlite3 *archive, const char *name, int64_t *id, GError **error)
{
    g_autoptr(sqlite3_stmt) row = database_prepare(archive, FIND_ID, error);
    return row && find_id(row, FRAME_HOSTS, name, id, error);
}

static bool set_name(sqlite3 *archive, int64_t id, const char *name, GError **error)
{
    g_autoptr(sqlite3_stmt) update =
        database_prepare(archive, "UPDATE names SET key = ?1, name = ?1 WHERE id = ?2", error);
    if (!update)
        return false;
    sqlite3_bind_text(update, 1, name, -1, SQLITE_STATIC);
    sqlite3_bind_int64(update, 2, id);
    return database_step(update, error);
}

bool series_index_rename_host(SeriesIndex *series, const char *former, const char *name,
                              GError **error)
{
    sqlite3 *archive = series->archive;
    int64_t former_id = 0, id = 0;

    if (!find_host(archive, former, &former_id, error) || !find_host(archive, name, &id, error))
        return false;
    if (former_id == 0 || (id != 0 && id < former_id))
        return true;
    g_hash_table_remove_all(series->written[FRAME_HOSTS]);
    /* Keys are unique, so the exchange goes by way of the empty name, which no host has. */
    return set_name(archive, id, "", error) && set_name(archive, former_id, name, error) &&
           set_name(archive, id, former, error);
}

int64_t series_index_vm_id(SeriesIndex *series, VmSpec *spec, GError **error)
{
    return obtain_id(series, FRAME_VMS, vm_spec_key(spec), spec, error);
}

int64_t series_index_find(sqlite3 *archive, FrameKind kind, const char *name, GError **error)
{
    g_autoptr(sqlite3_stmt) row = database_prepare(
        archive,
        "SELECT id FROM names WHERE (kind = ?1 AND name = ?2) OR (kind = ?1 AND key = lower(?2))"
        " ORDER BY name = ?2 DESC, seen_ms DESC LIMIT 1",
        error);
    if (!row)
        return 0;
    sqlite3_bind_int(row, 1, (int)kind);
    sqlite3_bind_text(row, 2, name, -1, SQLITE_STATIC);
    switch (sqlite3_step(row)) {
    case SQLITE_ROW:
        return sqlite3_column_int64(row, 0);
    case SQLITE_DONE:
        return error_set(error, ERROR_NOT_FOUND, "no load is recorded for a %s named \"%s\"",
                         kind == FRAME_HOSTS ? "host" : "VM", name);
    default:
        return database_error(archive, error);
    }
}

static json_t *text_at(sqlite3_stmt *row, int column)
{
    return json_from_text((const char *)sqlite3_column_text(row, column));
}

static json_t *encode_entry(sqlite3_stmt *row, FrameKind kind)
{
    json_t *entry = json_pack("{s:I, s:o}", "id", (json_int_t)sqlite3_column_int64(row, 0), "name",
                              text_at(row, 1));

    if (kind == FRAME_VMS) {
        json_object_set_new(entry, "uuid", text_at(row, 2));
        json_object_set_new(entry, "vcpus", json_integer(sqlite3_column_int(row, 3)));
        json_object_set_new(entry, "memory_bytes", json_integer(sqlite3_column_int64(row, 4)));
        json_object_set_new(entry, "movable", text_at(row, 5));
        json_object_set_new(entry, "template", text_at(row, 6));
    }
    return entry;
}

json_t *series_index_list(sqlite3 *archive, FrameKind kind, int64_t since_ms, int64_t until_ms,
                          GError **error)
{
    g_autoptr(json_t) list = json_array();
    g_autoptr(sqlite3_stmt) rows =
        database_prepare(archive,
                         "SELECT id, name, key, vcpus, memory_bytes, movable, template FROM names"
                         " WHERE kind = ? AND seen_ms >= ? AND first_ms < ? ORDER BY id",
                         error);
    int status;

    if (!rows)
        return NULL;
    sqlite3_bind_int(rows, 1, (int)kind);
    sqlite3_bind_int64(rows, 2, since_ms - SLACK_MS);
    sqlite3_bind_int64(rows, 3, until_ms + HOUR_MS);
    while ((status = sqlite3_step(rows)) == SQLITE_ROW)
        json_array_append_new(list, encode_entry(rows, kind));
    return status == SQLITE_DONE || database_error(archive, error) ? g_steal_pointer(&list) : NULL;
}
