/*
 * Checks that this release reads the state that earlier ones wrote. Each folder of tests/state has
 * a state_dir and etcd's keys, saved by a daemon that was stopped during a migration, and extended
 * to include every member that can be stored. Never change one.
 */
#include "codec/cluster_file.h"
#include "codec/json.h"
#include "control/interface/controller.h"
#include "control/inventory/last_seen.h"
#include "control/state/persist.h"
#include "control/state/schema.h"
#include "daemon/load/series_index.h"
#include "daemon/store/etcd/entry.h"
#include "daemon/store/etcd/replica.h"
#include "daemon/store/state_db.h"
#include "tests/unit/daemon_site.h"
#include "tests/unit/suite.h"

#include <glib/gstdio.h>

#include "control/queue/operation.h"

#define FIXTURE "tests/state/v%d/%s"

static void copy_fixture(int version, const char *name, const char *folder)
{
    g_autofree char *fixture = g_strdup_printf(FIXTURE, version, name);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *bytes = NULL;
    size_t size = 0;
    ck_assert_msg(g_file_get_contents(fixture, &bytes, &size, NULL), "there is no %s", fixture);
    g_mkdir(folder, 0700);
    ck_assert(g_file_set_contents(path, bytes, (gssize)size, NULL));
}

static WriteBatch *read_state_file(const DaemonConfig *config, int version)
{
    WriteBatch *all = write_batch_new();
    copy_fixture(version, "state.db", config->state_dir);
    StateDb *db = state_db_open(config->state_dir, all->records, NULL);
    ck_assert(db && state_db_history(db, &(HistoryFilter){0}, all->history, NULL));
    state_db_close(db);
    return all;
}

static Replica *shared_part(const WriteBatch *all)
{
    g_autoptr(WriteBatch) rows = write_batch_new();
    Replica *replica = replica_new(all->records);
    for (unsigned i = 0; i < all->history->len; i++)
        write_batch_add_row(rows, &g_array_index(all->history, OperationInfo, i));
    replica_apply(replica, rows, false);
    return replica;
}

static Replica *read_journal(int version)
{
    g_autofree char *fixture = g_strdup_printf(FIXTURE, version, "etcd.json");
    g_autoptr(json_t) keys = json_load_file(fixture, 0, NULL);
    ck_assert_msg(keys, "there is no %s", fixture);
    g_autoptr(GArray) none = record_array_new();
    Replica *replica = replica_new(none);
    const char *key;
    json_t *text;
    json_object_foreach(keys, key, text)
    {
        if (g_str_has_suffix(key, "/head"))
            replica->id = g_strndup(json_string_value(text), strcspn(json_string_value(text), " "));
        if (!strstr(key, "/journal/"))
            continue;
        g_autoptr(WriteBatch) entry =
            entry_parse(json_string_value(text), entry_upgrades + version - 1, NULL);
        ck_assert_msg(entry, "%s cannot be read", key);
        replica_apply(replica, entry, false);
        replica->entry = g_ascii_strtoll(strstr(key, "/journal/") + strlen("/journal/"), NULL, 10);
    }
    return replica;
}

static void save_everything(Controller *controller, Effects *effects)
{
    controller->effects = effects;
    controller->unsaved = true;
    for (unsigned i = 0; i < controller->hosts->len; i++)
        persist_mark_host(controller, controller->hosts->pdata[i]);
    for (unsigned i = 0; i < controller->vms->len; i++) {
        persist_mark_vm(controller, controller->vms->pdata[i]);
        persist_save_forecast(controller, controller->vms->pdata[i]);
    }
    for (unsigned i = 0; i < controller->start_requests->len; i++)
        persist_save_request(controller, controller->start_requests->pdata[i]);
    for (unsigned i = 0; i < controller->running->len; i++)
        operation_save(controller, controller->running->pdata[i]);
    persist_flush(controller);
    controller->report_times_due = true;
    last_seen_flush(controller);
}

/* Dictionaries may have gained keys, at any depth. */
static void assert_includes(GVariant *now, GVariant *before, const char *where)
{
    ck_assert_msg(now, "%s is lost", where);
    if (g_variant_is_of_type(before, G_VARIANT_TYPE_VARDICT)) {
        GVariantIter each;
        g_variant_iter_init(&each, before);
        const char *key;
        for (GVariant *value; g_variant_iter_loop(&each, "{&sv}", &key, &value);) {
            g_autoptr(GVariant) found = g_variant_lookup_value(now, key, NULL);
            g_autofree char *inner = g_strconcat(where, ".", key, NULL);
            /* An operation takes its URIs from the present configuration. */
            if (!g_str_equal(key, KEY_MADE) && !(found && g_str_has_suffix(key, "_uri")))
                assert_includes(found, value, inner);
        }
    } else if (g_variant_is_of_type(before, G_VARIANT_TYPE("aa{sv}"))) {
        ck_assert_uint_eq(g_variant_n_children(now), g_variant_n_children(before));
        for (size_t i = 0; i < g_variant_n_children(before); i++) {
            g_autoptr(GVariant) found = g_variant_get_child_value(now, i);
            g_autoptr(GVariant) item = g_variant_get_child_value(before, i);
            assert_includes(found, item, where);
        }
    } else {
        ck_assert_msg(g_variant_equal(now, before), "%s has changed", where);
    }
}

static int64_t last_made_ms(const GArray *records)
{
    int64_t last_ms = 0;
    for (unsigned i = 0; i < records->len; i++) {
        int64_t made_ms = 0;
        g_variant_lookup(g_array_index(records, Record, i).value, KEY_MADE, "x", &made_ms);
        last_ms = MAX(last_ms, made_ms);
    }
    return last_ms;
}

/* A controller that is given the records can write every member of them again. */
static void assert_understood(const DaemonConfig *config, const WriteBatch *all)
{
    g_autoptr(WriteBatch) stored = write_batch_new();
    for (unsigned i = 0; i < all->records->len; i++) {
        const Record *record = &g_array_index(all->records, Record, i);
        if (!g_str_equal(record->key, REPLICA_BOOKMARK_KEY))
            write_batch_add_record(stored, record);
    }
    ck_assert_uint_ge(stored->records->len, 9);
    ck_assert_uint_ge(all->history->len, 4);
    Instant now = {.wall_ms = last_made_ms(stored->records)};
    g_autoptr(Controller) controller = controller_new(config->control, now);
    g_autoptr(Effects) effects = effects_new();
    Event restore = {.type = EVENT_RESTORE, .at = now, .records = stored->records};
    ck_assert(controller_step(controller, &restore, effects, NULL));
    save_everything(controller, effects);

    g_autoptr(GHashTable) again = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < effects->records->len; i++) {
        const Record *record = &g_array_index(effects->records, Record, i);
        g_hash_table_insert(again, record->key, record->value);
    }
    for (unsigned i = 0; i < stored->records->len; i++) {
        const Record *record = &g_array_index(stored->records, Record, i);
        assert_includes(g_hash_table_lookup(again, record->key), record->value, record->key);
    }
}

static char *print(const Replica *replica)
{
    g_autoptr(WriteBatch) all = replica_copy(replica);
    return entry_print(all);
}

START_TEST(nothing_that_any_version_stored_is_lost)
{
    int latest = entry_version(entry_upgrades);
    ck_assert_int_eq(g_strv_length((char **)state_db_upgrades), latest);
    for (int version = 1; version <= latest; version++) {
        g_autoptr(Site) site = site_new();
        g_autoptr(DaemonConfig) config = site_load(
            site,
            "hosts: [{name: h1, uri: 'a://'}, {name: h2, uri: 'b://'}, {name: h3, uri: 'c://'}]\n",
            NULL);
        g_autoptr(WriteBatch) all = read_state_file(config, version);
        g_autoptr(Replica) from_file = shared_part(all);
        g_autoptr(Replica) from_etcd = read_journal(version);
        g_autofree char *one = print(from_file), *other = print(from_etcd);
        ck_assert_msg(g_str_equal(one, other), "the two copies of version %d differ", version);
        ck_assert_pstr_eq(from_file->id, from_etcd->id);
        ck_assert_int_eq(from_file->entry, from_etcd->entry);
        assert_understood(config, all);
    }
}
END_TEST

static void assert_names(const Field *fields, const char *key, const char *expected)
{
    while (!g_str_equal(fields->key, key))
        fields++;
    g_autofree char *names = g_strjoinv(" ", (char **)fields->names);
    ck_assert_msg(g_str_has_prefix(names, expected), "the names of %s are now: %s", key, names);
}

/* The fixtures contain only a few values of each enum. */
START_TEST(the_stored_enum_names_stay)
{
    assert_names(schema_host, "power", "on stopping off waking");
    assert_names(schema_request, "state", "waiting starting started failed cancelled");
    assert_names(operation_info_fields, "cause",
                 "drain rule overload placement failover recovery balance energy operator");
    assert_names(operation_info_fields, "stage",
                 "proposed queued checking running aborting unknown finishing");
    assert_names(schema_operation, "was", "unreachable absent stopped paused running");

    const char *const types[] = {"migrate",   "start", "power_on",
                                 "power_off", "fence", "fence_test"};
    for (ActionType type = 0; type < G_N_ELEMENTS(types); type++)
        ck_assert_str_eq(action_kinds[type].name, types[type]);
}
END_TEST

static void describe_frame(sqlite3 *archive, FrameKind kind, GString *text)
{
    g_autoptr(Frame) frame = NULL;
    ck_assert(
        archive_next(archive, &(ArchiveQuery){kind, 0, INT64_MAX, MINUTE_MS, 0}, &frame, NULL));
    ck_assert_ptr_nonnull(frame);
    for (guint row = 0; row < frame_length(frame); row++) {
        g_string_append_printf(text, "%d:", (int)frame_id(frame, row));
        for (int i = 0; frame_columns[kind][i].name; i++)
            g_string_append_printf(text, " %s %.4g", frame_columns[kind][i].name,
                                   frame_value(frame, row, i));
        g_string_append_c(text, '\n');
    }
}

START_TEST(recorded_load_reads_as_it_was_written)
{
    g_autoptr(Site) site = site_new();
    g_autofree char *path = archive_path(site);
    g_autoptr(GString) text = g_string_new(NULL);
    copy_fixture(1, "load.db", site);
    g_autoptr(sqlite3) archive = archive_open(path, NULL);
    ck_assert_ptr_nonnull(archive);

    for (FrameKind kind = 0; kind <= FRAME_VMS; kind++)
        describe_frame(archive, kind, text);
    ck_assert_str_eq(
        text->str,
        "1: cpu 0.375 memory 0.1875 hosts_on 2 hosts_off 1 hosts_unknown 0 active_vms 2 "
        "watts 320 saved_watts 100 vm_cpu_used nan vm_memory_used_bytes nan vm_memory_bytes nan\n"
        "1: on 1 cpu 0.25 memory 0.125 active_vms 1 watts 140 cpu_other 0.5 "
        "memory_other_bytes 1.074e+09\n"
        "2: on 1 cpu 0.5 memory 0.25 active_vms 1 watts 180 cpu_other 0.5 "
        "memory_other_bytes 1.074e+09\n"
        "3: on 0 cpu nan memory nan active_vms 0 watts 0 cpu_other nan memory_other_bytes nan\n"
        "4: host_id 1 cpu_used 1.5 memory_used_bytes 3.221e+09\n"
        "5: host_id 2 cpu_used 3.5 memory_used_bytes 7.516e+09\n");

    g_autoptr(json_t) vms = series_index_list(archive, FRAME_VMS, 0, INT64_MAX / 2, NULL);
    g_autofree char *last = json_dumps(json_array_get(vms, 1), JSON_COMPACT);
    ck_assert_str_eq(
        last, "{\"id\":5,\"name\":\"moved\",\"uuid\":\"e5f1d637-34bb-49b9-897c-515bcbd394e4\","
              "\"vcpus\":4,\"memory_bytes\":8589934592,\"movable\":\"drain-only\",\"template\":"
              "\"small\"}");
    ck_assert_int_eq(series_index_find(archive, FRAME_HOSTS, "h2", NULL), 2);
}
END_TEST

START_TEST(newer_recorded_load_is_refused_untouched)
{
    g_autoptr(Site) site = site_new();
    g_autofree char *path = archive_path(site);
    g_autofree char *before = NULL, *after = NULL;
    g_autoptr(GError) error = NULL;
    size_t size = 0, size_after = 0;
    sqlite3 *archive = archive_open(path, NULL);
    ck_assert(database_run(archive, "PRAGMA user_version = 999", NULL));
    sqlite3_close(archive);

    ck_assert(g_file_get_contents(path, &before, &size, NULL));
    ck_assert_ptr_null(archive_open(path, &error));
    assert_contains(error->message, "load.db is from a newer placerd");
    ck_assert(g_file_get_contents(path, &after, &size_after, NULL));
    ck_assert(size == size_after && memcmp(before, after, size) == 0);
}
END_TEST

/* The reader refuses any key that it does not know. */
START_TEST(a_saved_plan_of_any_version_can_be_read)
{
    for (int version = 1; version <= entry_version(entry_upgrades); version++) {
        g_autofree char *path = g_strdup_printf(FIXTURE, version, "plans/1.yaml");
        g_autoptr(GError) error = NULL;
        g_autoptr(Snapshot) snapshot = cluster_file_load(path, &error);
        ck_assert_msg(snapshot, "%s", error ? error->message : "");
        ck_assert_int_eq(snapshot->vm_count, 2);
    }
}
END_TEST

static GVariant *substitute(GVariant *entry, const char *from, const char *to)
{
    g_autoptr(GString) text = g_variant_print_string(entry, NULL, true);
    g_string_replace(text, from, to, 0);
    return g_variant_parse(NULL, text->str, NULL, NULL, NULL);
}

static GVariant *to_second(GVariant *entry)
{
    return substitute(entry, "colour", "hue");
}

static GVariant *to_third(GVariant *entry)
{
    return substitute(entry, "hue", "tint");
}

START_TEST(an_entry_goes_through_each_later_upgrade_in_turn)
{
    static const EntryUpgrade upgrades[] = {to_second, to_third, NULL};
    static const char *const expected[] = {"({'a': {'tint': <1>}, 'b': nothing}, [])",
                                           "({'a': {'colour': <1>}, 'b': nothing}, [])"};
    ck_assert_int_eq(entry_version(upgrades), 3);
    for (int skipped = 0; skipped < 2; skipped++) {
        g_autoptr(WriteBatch) entry = entry_parse(expected[1], upgrades + skipped, NULL);
        g_autofree char *text = entry_print(entry);
        ck_assert_str_eq(text, expected[skipped]);
    }
}
END_TEST

START_TEST(an_entry_can_be_read_whatever_it_holds)
{
    typedef struct {
        const char *text;
        int64_t time_ms;
        double value;
    } Odd;
    static const Field fields[] = {{FIELD("text", FIELD_STRING, Odd, text)},
                                   {FIELD("time", FIELD_INT64, Odd, time_ms)},
                                   {FIELD("figure", FIELD_DOUBLE, Odd, value)},
                                   {0}};
    static const Odd cases[] = {{"it's \"主\"\\\n\x01", INT64_MIN, 0.1},
                                {"\xf0\x9f\x90\xa7 \xf4\x8f\xbf\xbf", INT64_MAX, 1e300},
                                {"\xff \xef\xbf\xbe", 0, 5e-324},
                                {"", -1, -INFINITY},
                                {NULL, 1, -NAN}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(WriteBatch) batch = write_batch_new();
        g_autofree char *key = g_strdup("host/a%27b");
        g_autoptr(GVariant) value =
            g_variant_ref_sink(record_end(record_write(fields, &cases[i], (Instant){0})));
        write_batch_add_record(batch, &(Record){.key = key, .value = value});
        g_autofree char *text = entry_print(batch);
        g_autoptr(WriteBatch) read = entry_parse(text, (const EntryUpgrade[]){NULL}, NULL);
        ck_assert_msg(read, "cannot read %s", text);
        ck_assert_msg(g_variant_equal(g_array_index(read->records, Record, 0).value, value),
                      "%s is misread", text);
    }
}
END_TEST

SUITE(daemon_schema, nothing_that_any_version_stored_is_lost, the_stored_enum_names_stay,
      recorded_load_reads_as_it_was_written, newer_recorded_load_is_refused_untouched,
      a_saved_plan_of_any_version_can_be_read, an_entry_goes_through_each_later_upgrade_in_turn,
      an_entry_can_be_read_whatever_it_holds)
