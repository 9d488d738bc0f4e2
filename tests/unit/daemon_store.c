/* The store on SQLite: commit order, history, a full disk, damage and saved plans. */
#include "base/units.h"
#include "daemon/runtime/sqlite.h"
#include "daemon/store/etcd/lineage.h"
#include "daemon/store/saved_plans.h"
#include "daemon/store/state_db.h"
#include "daemon/store/store.h"
#include "tests/unit/daemon_site.h"
#include "tests/unit/suite.h"

#include <glib/gstdio.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/resource.h>
#include <utime.h>

/* A store, and the results of its callbacks. */
typedef struct {
    Site *site;
    DaemonConfig *config;
    char *path;
    Store *store;
    GString *loaded; /* as "a=1 b=2 " */
    bool reject_records;
    char *problem;
    int pending;
    int failures;
} Rig;

static bool on_loaded(void *data, const GArray *records, GError **error)
{
    Rig *rig = data;
    g_string_truncate(rig->loaded, 0);
    for (unsigned i = 0; i < records->len; i++) {
        const Record *record = &g_array_index(records, Record, i);
        const char *text = "";
        g_variant_lookup(record->value, "text", "&s", &text);
        g_string_append_printf(rig->loaded, "%s=%.8s ", record->key, text);
    }
    return !rig->reject_records || error_set(error, ERROR_FAILED, "a makes no sense");
}

static void on_health(void *data, const char *problem)
{
    Rig *rig = data;
    g_free(rig->problem);
    rig->problem = g_strdup(problem);
}

static void on_done(void *data, const char *problem)
{
    Rig *rig = data;
    rig->pending--;
    rig->failures += problem != NULL;
}

static bool rig_open(Rig *rig, GError **error)
{
    g_clear_pointer(&rig->problem, g_free);
    StoreCallbacks callbacks = {.loaded = on_loaded, .health = on_health, .data = rig};
    rig->store = store_open(uv_default_loop(), rig->config, &callbacks, error);
    return rig->store && store_load(rig->store, error);
}

static void rig_close(Rig *rig)
{
    ck_assert(store_finish(rig->store));
    ck_assert_int_eq(rig->pending, 0);
    g_clear_pointer(&rig->store, store_close);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

static void rig_reopen(Rig *rig)
{
    rig_close(rig);
    ck_assert(rig_open(rig, NULL));
}

static Rig *rig_new(void)
{
    Rig *rig = g_new0(Rig, 1);
    rig->site = site_new();
    rig->config = site_load(rig->site, ONE_HOST "keep_history: 2d\n", NULL);
    rig->path = g_build_filename(rig->config->state_dir, "state.db", NULL);
    rig->loaded = g_string_new(NULL);
    ck_assert(rig_open(rig, NULL));
    return rig;
}

static void rig_free(Rig *rig)
{
    if (rig->store)
        rig_close(rig);
    daemon_config_unref(rig->config);
    site_remove(rig->site);
    g_string_free(rig->loaded, true);
    g_free(rig->path);
    g_free(rig->problem);
    g_free(rig);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rig, rig_free)

/* A NULL `text` deletes the record. */
static void put(Rig *rig, const char *key, const char *text)
{
    g_autoptr(Effects) effects = effects_new();
    Record record = {.key = g_strdup(key)};
    if (text)
        record.value = g_variant_ref_sink(g_variant_new_parsed("{'text': <%s>}", text));
    g_array_append_val(effects->records, record);
    rig->pending++;
    store_commit(rig->store, effects->records, effects->history, on_done, rig);
}

static void put_move(Rig *rig, int64_t id, const char *vm, const char *to, Stage stage,
                     int age_days)
{
    g_autoptr(Effects) effects = effects_new();
    OperationInfo operation = {
        .id = id,
        .batch_id = id / 2 * 2,
        .type = ACTION_MIGRATE,
        .cause = CAUSE_OVERLOAD,
        .stage = stage,
        .vm = g_strdup(vm),
        .vm_key = g_strconcat("uuid-", vm, NULL),
        .from = g_strdup("h1"),
        .to = g_strdup(to),
        .reason = g_strdup("h1 is at 95%"),
        .created_wall_ms = g_get_real_time() / 1000 - age_days * DAY_MS,
    };
    g_array_append_val(effects->history, operation);
    rig->pending++;
    store_commit(rig->store, effects->records, effects->history, on_done, rig);
}

static void settle(Rig *rig)
{
    while (rig->pending > 0)
        uv_run(uv_default_loop(), UV_RUN_ONCE);
}

static void assert_history(Rig *rig, HistoryFilter filter, const char *expected_ids)
{
    g_autoptr(GArray) rows = store_history(rig->store, &filter, NULL);
    g_autoptr(GString) ids = g_string_new(NULL);
    for (unsigned i = 0; i < rows->len; i++)
        g_string_append_printf(ids, "%" PRId64, g_array_index(rows, OperationInfo, i).id);
    ck_assert_str_eq(ids->str, expected_ids);
}

static GBytes *read_bytes(const char *path)
{
    char *content;
    size_t size;
    ck_assert(g_file_get_contents(path, &content, &size, NULL));
    return g_bytes_new_take(content, size);
}

static void assert_unchanged(const char *path, GBytes *before)
{
    g_autoptr(GBytes) after = read_bytes(path);
    ck_assert(g_bytes_equal(before, after));
}

static void run_sql(const char *path, const char *sql)
{
    g_autoptr(sqlite3) database = NULL;
    ck_assert_int_eq(sqlite3_open(path, &database), SQLITE_OK);
    ck_assert(database_run(database, sql, NULL));
}

START_TEST(the_latest_of_each_record_survives_a_restart)
{
    g_autoptr(Rig) rig = rig_new();
    put(rig, "a", "1");
    put(rig, "b", "2");
    put(rig, "c", "3");
    put(rig, "a", "4");
    put(rig, "b", NULL);
    ck_assert_int_eq(rig->pending, 5);
    rig_reopen(rig);
    ck_assert_int_eq(rig->failures, 0);
    ck_assert_str_eq(rig->loaded->str, "a=4 c=3 ");
}
END_TEST

START_TEST(a_step_with_nothing_to_store_waits_for_those_before_it)
{
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(Effects) nothing = effects_new();
    put(rig, "a", "1");
    rig->pending++;
    store_commit(rig->store, nothing->records, nothing->history, on_done, rig);
    ck_assert_int_eq(rig->pending, 2);
    settle(rig);
    rig->pending++;
    store_commit(rig->store, nothing->records, nothing->history, on_done, rig);
    ck_assert_int_eq(rig->pending, 0);
}
END_TEST

static void assert_filters_work(Rig *rig)
{
    assert_history(rig, (HistoryFilter){0}, "1234");
    assert_history(rig, (HistoryFilter){.limit = 2}, "34");
    assert_history(rig, (HistoryFilter){.limit = 2, .before_id = 4}, "23");
    assert_history(rig, (HistoryFilter){.vm = "it's"}, "24");
    assert_history(rig, (HistoryFilter){.vm = "UUID-web"}, "13");
    assert_history(rig, (HistoryFilter){.host = "h3"}, "34");
    assert_history(rig, (HistoryFilter){.host = "h1"}, "1234");
    g_auto(GStrv) former = g_strsplit("h h3", " ", -1);
    assert_history(rig, (HistoryFilter){.host = "new", .former_names = former}, "34");
    assert_history(rig, (HistoryFilter){.batch_id = 2}, "23");
    assert_history(rig, (HistoryFilter){.since_wall_ms = g_get_real_time() / 1000 - HOUR_MS},
                   "234");
    /* Row 4 was first stored with h2, and its newer version must not use up the limit. */
    assert_history(rig, (HistoryFilter){.host = "h2", .limit = 1}, "2");

    g_autoptr(GArray) rows =
        store_history(rig->store, &(HistoryFilter){.before_id = 5, .limit = 1}, NULL);
    OperationInfo found = g_array_index(rows, OperationInfo, 0);
    ck_assert(found.stage == STAGE_FAILED && found.cause == CAUSE_OVERLOAD && !found.detail);
    ck_assert_str_eq(found.reason, "h1 is at 95%");
}

START_TEST(history_reads_the_same_before_and_after_it_is_written)
{
    g_autoptr(Rig) rig = rig_new();
    put_move(rig, 4, "it's", "h2", STAGE_RUNNING, 0);
    settle(rig);
    put_move(rig, 1, "web", "h2", STAGE_DONE, 1);
    put_move(rig, 2, "it's", "h2", STAGE_RUNNING, 0);
    put_move(rig, 3, "web", "h3", STAGE_DONE, 0);
    put_move(rig, 4, "it's", "h3", STAGE_FAILED, 0);
    assert_filters_work(rig);
    rig_reopen(rig);
    assert_filters_work(rig);
}
END_TEST

static void put_order(Rig *rig, int64_t id, const char *kind, const char *user, const char *hosts,
                      OrderOutcome outcome)
{
    g_autoptr(Effects) effects = effects_new();
    OperationInfo order = {
        .id = id,
        .category = CATEGORY_ORDER,
        .stage = STAGE_DONE,
        .order = g_strdup(kind),
        .summary = g_strdup(kind),
        .user = g_strdup(user),
        .hosts = g_strsplit(hosts, " ", -1),
        .outcome = outcome,
        .created_wall_ms = g_get_real_time() / 1000,
    };
    g_array_append_val(effects->history, order);
    rig->pending++;
    store_commit(rig->store, effects->records, effects->history, on_done, rig);
}

#define ANY_OF(...) ((GStrv)(const char *[]){__VA_ARGS__, NULL})

static void assert_order_filters_work(Rig *rig)
{
    assert_history(rig, (HistoryFilter){.only_operations = true}, "12");
    assert_history(rig, (HistoryFilter){.hide_expired = true}, "1345");
    assert_history(rig, (HistoryFilter){.user = "ann"}, "35");
    assert_history(rig, (HistoryFilter){.host = "h2"}, "123");
    assert_history(rig, (HistoryFilter){.host = "h22"}, "4");
    assert_history(rig, (HistoryFilter){.host = "new", .former_names = ANY_OF("h", "h3")}, "3");
    assert_history(rig, (HistoryFilter){.kinds = ANY_OF("migrate")}, "124");
    assert_history(rig, (HistoryFilter){.kinds = ANY_OF("operation", "pause")}, "125");
    assert_history(rig, (HistoryFilter){.outcomes = ANY_OF("done", "refused")}, "14");
    assert_history(rig, (HistoryFilter){.until_wall_ms = g_get_real_time() / 1000 - HOUR_MS}, "1");
}

START_TEST(orders_are_filtered_the_same_before_and_after_they_are_written)
{
    g_autoptr(Rig) rig = rig_new();
    put_move(rig, 1, "web", "h2", STAGE_DONE, 1);
    put_move(rig, 2, "web", "h2", STAGE_EXPIRED, 0);
    put_order(rig, 3, "drain", "ann", "h3 h2", ORDER_ACCEPTED);
    put_order(rig, 4, "migrate", "anna", "h22", ORDER_REFUSED);
    put_order(rig, 5, "pause", "ann", "", ORDER_UNCHANGED);
    assert_order_filters_work(rig);
    rig_reopen(rig);
    assert_order_filters_work(rig);
}
END_TEST

/* Runs for `hours` from `wall_ms` on, and returns the number of history rows that are left. */
static int run_pruning(const Rig *rig, int64_t wall_ms, int hours)
{
    g_autoptr(GArray) rows = history_array_new();
    StateDb *db = state_db_open(rig->config->state_dir, NULL, NULL);
    for (int64_t ms = 0; ms <= hours * HOUR_MS; ms += HOUR_MS)
        ck_assert(state_db_prune(db, 2 * DAY_MS, (Instant){ms, wall_ms + ms, 0}, NULL));
    ck_assert(state_db_history(db, &(HistoryFilter){0}, rows, NULL));
    state_db_close(db);
    return (int)rows->len;
}

START_TEST(history_expires_as_time_passes_and_not_as_the_clock_jumps)
{
    g_autoptr(Rig) rig = rig_new();
    int64_t now_ms = g_get_real_time() / 1000;
    put_move(rig, 1, "web", "h2", STAGE_DONE, 1);
    put_move(rig, 2, "web", "h2", STAGE_DONE, 0);
    rig_close(rig);
    ck_assert_int_eq(run_pruning(rig, now_ms + 365 * DAY_MS, 2), 2);
    ck_assert_int_eq(run_pruning(rig, now_ms + 365 * DAY_MS, 2), 2);
    ck_assert_int_eq(run_pruning(rig, now_ms, 23), 2);
    ck_assert_int_eq(run_pruning(rig, now_ms + 23 * HOUR_MS, 2), 1);

    /* Expiry resumes after a clock that was reset, and makes up for downtime. */
    ck_assert_int_eq(run_pruning(rig, 0, 1), 1);
    ck_assert_int_eq(run_pruning(rig, now_ms + 3 * DAY_MS, 25), 0);
}
END_TEST

START_TEST(old_history_is_pruned)
{
    g_autoptr(Rig) rig = rig_new();
    put(rig, "a", "0"); /* Only the first write after a start prunes. */
    put_move(rig, 1, "web", "h2", STAGE_DONE, 3);
    put_move(rig, 2, "web", "h2", STAGE_DONE, 1);
    put_move(rig, 3, "web", "h2", STAGE_DONE, 365); /* while the clock was behind */
    rig_reopen(rig);
    assert_history(rig, (HistoryFilter){0}, "123");
    put(rig, "a", "1");
    settle(rig);
    assert_history(rig, (HistoryFilter){0}, "23");
}
END_TEST

static void on_backup(void *data, GBytes *copy, const GError *error)
{
    Rig *rig = data;
    ck_assert_ptr_null(error);
    g_autofree char *path = g_build_filename(rig->site, "state.db", NULL);
    ck_assert(
        g_file_set_contents(path, g_bytes_get_data(copy, NULL), g_bytes_get_size(copy), NULL));
    rig->pending--;
}

START_TEST(a_backup_is_taken_between_two_writes)
{
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(GArray) records = record_array_new();
    put(rig, "a", "1");
    rig->pending++;
    store_backup(rig->store, on_backup, rig);
    put(rig, "b", "2");
    settle(rig);
    ck_assert_int_eq(rig->failures, 0);
    state_db_close(state_db_open(rig->site, records, NULL));
    ck_assert_int_eq(records->len, 1);
}
END_TEST

START_TEST(a_backup_has_no_trace_of_the_stored_definitions)
{
    g_autoptr(Rig) rig = rig_new();
    g_autofree char *path = g_build_filename(rig->site, "state.db", NULL);
    put(rig, "a", "precious");
    put(rig, RECORD_SECRET_KIND "/vm", "hunter2");
    rig->pending++;
    store_backup(rig->store, on_backup, rig);
    settle(rig);
    g_autoptr(GBytes) copy = read_bytes(path);
    size_t size;
    const char *content = g_bytes_get_data(copy, &size);
    ck_assert_ptr_nonnull(memmem(content, size, "precious", 8));
    ck_assert_ptr_null(memmem(content, size, "hunter2", 7));
}
END_TEST

START_TEST(a_lineage_tells_a_fork_from_a_later_state)
{
    g_autofree char *first = lineage_extend(NULL, 5);
    g_autofree char *kept = lineage_extend(first, 10), *fork = lineage_extend(first, 10);
    ck_assert(lineage_agrees(kept, fork, 9) && !lineage_agrees(kept, fork, 10));
    ck_assert(lineage_agrees(first, fork, 9) && !lineage_agrees(first, fork, 20));
    ck_assert(lineage_agrees(NULL, fork, 4) && !lineage_agrees("", fork, 5));

    g_autofree char *later = g_strdup(kept);
    for (int term = 1; term <= LINEAGE_MAX_TERMS; term++) {
        ck_assert(lineage_agrees(kept, later, 10));
        g_autofree char *before = later;
        later = lineage_extend(before, 10 + term);
    }
    ck_assert(!lineage_agrees(kept, later, 10));
}
END_TEST

START_TEST(a_second_store_on_the_same_directory_is_refused)
{
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(GError) error = NULL;
    ck_assert(!store_open(uv_default_loop(), rig->config, &(StoreCallbacks){0}, &error));
    assert_contains(error->message, "another placerd is using");
}
END_TEST

START_TEST(what_a_full_disk_refused_is_written_when_there_is_room)
{
    g_autoptr(Rig) rig = rig_new();
    g_autofree char *big = g_strnfill(2 * MIB, 'x');
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){MIB, usual.rlim_max});
    put(rig, "a", big);
    put(rig, "b", "1");
    settle(rig);
    assert_contains(rig->problem, "full");
    put(rig, "b", "2");
    put_move(rig, 1, "web", "h2", STAGE_DROPPED, 0);
    ck_assert_int_eq(rig->failures, 4);
    assert_history(rig, (HistoryFilter){0}, "1");

    setrlimit(RLIMIT_FSIZE, &usual);
    while (rig->problem)
        uv_run(uv_default_loop(), UV_RUN_ONCE);
    rig_reopen(rig);
    ck_assert_str_eq(rig->loaded->str, "a=xxxxxxxx b=2 ");
    assert_history(rig, (HistoryFilter){0}, "1");
}
END_TEST

START_TEST(a_disk_that_is_full_at_the_start_delays_the_loading)
{
    g_autoptr(Rig) rig = rig_new();
    put(rig, "a", "1");
    rig_close(rig);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, usual.rlim_max});
    bool opened = rig_open(rig, NULL);
    setrlimit(RLIMIT_FSIZE, &usual);
    ck_assert(opened);
    assert_contains(store_why_not_loaded(rig->store), "full");

    put(rig, "a", "made in ignorance");
    while (rig->problem)
        uv_run(uv_default_loop(), UV_RUN_ONCE);
    ck_assert_str_eq(rig->loaded->str, "a=1 ");
    rig_reopen(rig);
    ck_assert_str_eq(rig->loaded->str, "a=1 ");
}
END_TEST

static void assert_held_and_untouched(Rig *rig, const char *why)
{
    g_autoptr(GBytes) before = read_bytes(rig->path);
    ck_assert(rig_open(rig, NULL));
    assert_contains(rig->problem, why);
    assert_contains(store_why_not_loaded(rig->store), "placerctl backup");
    rig->failures = 0;
    put(rig, "b", "2");
    ck_assert_int_eq(rig->failures, 1);
    rig_close(rig);
    assert_unchanged(rig->path, before);
}

START_TEST(damage_of_each_kind_stops_all_writing)
{
    g_autoptr(Rig) rig = rig_new();
    put(rig, "a", "precious");
    rig_close(rig);
    g_autoptr(GBytes) intact = read_bytes(rig->path);
    size_t size;
    const char *content = g_bytes_get_data(intact, &size);
    const char *value = memmem(content, size, "precious", 8);
    const struct {
        size_t kept, damaged_from, damaged_count;
    } cases[] = {
        {0, 0, 0}, {size / 2, 0, 0}, {size, 0, 16}, {size, 4096, 4096}, {size, value - content, 1}};

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *damaged = g_memdup2(content, size);
        memset(damaged + cases[i].damaged_from, 'X', cases[i].damaged_count);
        ck_assert(g_file_set_contents(rig->path, damaged, cases[i].kept, NULL));
        assert_held_and_untouched(rig, "state.db is damaged");
    }
    ck_assert(g_file_set_contents(rig->path, content, size, NULL));
    rig->reject_records = true;
    assert_held_and_untouched(rig, "a makes no sense");
}
END_TEST

START_TEST(a_state_file_that_is_removed_is_noticed)
{
    g_autoptr(Rig) rig = rig_new();
    g_unlink(rig->path);
    put(rig, "a", "1");
    settle(rig);
    ck_assert_int_eq(rig->failures, 1);
    assert_contains(rig->problem, "removed or replaced");
}
END_TEST

START_TEST(a_newer_schema_is_refused_untouched)
{
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(GError) error = NULL;
    rig_close(rig);
    run_sql(rig->path, "PRAGMA user_version = 999");
    g_autoptr(GBytes) before = read_bytes(rig->path);
    ck_assert(!rig_open(rig, &error));
    assert_contains(error->message, "from a newer placerd: its schema is version 999");
    rig_close(rig);
    assert_unchanged(rig->path, before);
}
END_TEST

START_TEST(an_upgrade_keeps_the_data_and_is_all_or_nothing)
{
    const char *const first[] = {"CREATE TABLE t (a); INSERT INTO t VALUES (1)", NULL};
    const char *const broken[] = {first[0], "UPDATE t SET a = a + 10", "nonsense", NULL};
    const char *const third[] = {first[0], broken[1], "UPDATE t SET a = a * 2", NULL};
    g_autoptr(Site) site = site_new();
    g_autofree char *path = g_build_filename(site, "old.db", NULL);
    sqlite3_close(database_open(path, first, NULL));
    ck_assert_ptr_null(database_open(path, broken, NULL));
    sqlite3_close(database_open(path, third, NULL));

    g_autoptr(sqlite3) database = database_open(path, third, NULL);
    g_autoptr(sqlite3_stmt) query = database_prepare(database, "SELECT a FROM t", NULL);
    ck_assert_int_eq(sqlite3_step(query), SQLITE_ROW);
    ck_assert_int_eq(sqlite3_column_int(query, 0), 22);
}
END_TEST

static void assert_saved(const Site *site, const char *expected_ids)
{
    g_autoptr(GString) ids = g_string_new(NULL);
    for (int id = 1; id <= 9; id++) {
        g_autofree char *text = saved_plans_read(site, id, NULL);
        if (text)
            g_string_append_printf(ids, "%d", id);
    }
    ck_assert_str_eq(ids->str, expected_ids);
}

START_TEST(saved_plans_are_bounded_in_number_and_size)
{
    g_autoptr(Site) site = site_new();
    for (int id = 1; id <= 5; id++)
        ck_assert(saved_plans_write(site, id, "ten bytes\n", 3, MIB, NULL));
    assert_saved(site, "345");
    ck_assert(saved_plans_write(site, 6, "ten bytes\n", 3, 25, NULL));
    assert_saved(site, "56");
    ck_assert(saved_plans_write(site, 7, "ten bytes\n", 3, 5, NULL));
    assert_saved(site, "7");
}
END_TEST

START_TEST(saved_plans_expire_in_order_whatever_the_clock_said)
{
    g_autoptr(Site) site = site_new();
    g_autofree char *path = g_build_filename(site, "plans/5.yaml", NULL);
    time_t next_year = time(NULL) + 365 * DAY_MS / SECOND_MS;
    ck_assert(saved_plans_write(site, 5, "", 2, MIB, NULL));
    ck_assert_int_eq(utime(path, &(struct utimbuf){next_year, next_year}), 0);
    for (int id = 6; id <= 7; id++)
        ck_assert(saved_plans_write(site, id, "", 2, MIB, NULL));
    assert_saved(site, "67");

    /* Ids start again with a new state.db. */
    ck_assert(saved_plans_write(site, 1, "", 2, MIB, NULL));
    assert_saved(site, "17");
    ck_assert(saved_plans_write(site, 2, "", 2, MIB, NULL));
    assert_saved(site, "12");
}
END_TEST

SUITE(daemon_store, saved_plans_expire_in_order_whatever_the_clock_said,
      a_lineage_tells_a_fork_from_a_later_state, a_backup_is_taken_between_two_writes,
      a_backup_has_no_trace_of_the_stored_definitions,
      history_expires_as_time_passes_and_not_as_the_clock_jumps,
      the_latest_of_each_record_survives_a_restart,
      a_step_with_nothing_to_store_waits_for_those_before_it,
      history_reads_the_same_before_and_after_it_is_written,
      orders_are_filtered_the_same_before_and_after_they_are_written, old_history_is_pruned,
      a_second_store_on_the_same_directory_is_refused,
      a_disk_that_is_full_at_the_start_delays_the_loading,
      what_a_full_disk_refused_is_written_when_there_is_room, damage_of_each_kind_stops_all_writing,
      a_state_file_that_is_removed_is_noticed, a_newer_schema_is_refused_untouched,
      an_upgrade_keeps_the_data_and_is_all_or_nothing, saved_plans_are_bounded_in_number_and_size)
