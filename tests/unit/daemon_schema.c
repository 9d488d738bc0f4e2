/*
 * Holds this release to the state that earlier ones wrote. Each folder of tests/state has a state
 * file and etcd's keys, saved by a daemon that was stopped in mid-move. Never change one.
 */
#include "codec/json.h"
#include "control/controller.h"
#include "control/durable.h"
#include "control/schema.h"
#include "daemon/database.h"
#include "daemon/standby/entry.h"
#include "daemon/standby/replica.h"
#include "daemon/store_driver.h"
#include "tests/unit/daemon_site.h"
#include "tests/unit/suite.h"

#include <glib/gstdio.h>

#define FIXTURE "tests/state/v%d/%s"

static Replica *read_state_file(const DaemonConfig *config, int version)
{
    g_autofree char *fixture = g_strdup_printf(FIXTURE, version, "state.db");
    g_autofree char *path = g_build_filename(config->state_dir, "state.db", NULL);
    g_autofree char *bytes = NULL;
    size_t size = 0;
    ck_assert_msg(g_file_get_contents(fixture, &bytes, &size, NULL), "there is no %s", fixture);
    g_mkdir(config->state_dir, 0700);
    ck_assert(g_file_set_contents(path, bytes, (gssize)size, NULL));

    g_autoptr(Changes) all = changes_new();
    void *backend = store_sqlite_driver.open(config, all->records, NULL);
    ck_assert(backend &&
              store_sqlite_driver.history(backend, &(HistoryFilter){0}, all->history, NULL));
    store_sqlite_driver.close(backend);
    Replica *replica = replica_new(all->records);
    g_array_set_size(all->records, 0);
    replica_apply(replica, all, false);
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
        if (!strstr(key, "/journal/"))
            continue;
        g_autoptr(Changes) entry =
            entry_parse(json_string_value(text), entry_upgrades + version - 1, NULL);
        ck_assert_msg(entry, "%s cannot be read", key);
        replica_apply(replica, entry, false);
    }
    return replica;
}

static void save_everything(Controller *controller, Effects *effects)
{
    controller->effects = effects;
    controller->unsaved = true;
    for (unsigned i = 0; i < controller->nodes->len; i++)
        durable_mark_node(controller, controller->nodes->pdata[i]);
    for (unsigned i = 0; i < controller->guests->len; i++)
        durable_mark_guest(controller, controller->guests->pdata[i]);
    for (unsigned i = 0; i < controller->tickets->len; i++)
        durable_save_ticket(controller, controller->tickets->pdata[i]);
    for (unsigned i = 0; i < controller->active->len; i++)
        durable_save_task(controller, controller->active->pdata[i]);
    durable_flush(controller);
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
            if (!g_str_equal(key, KEY_MADE))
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
static void assert_understood(const DaemonConfig *config, const Replica *replica)
{
    g_autoptr(Changes) stored = replica_copy(replica);
    ck_assert_uint_ge(stored->records->len, 6);
    ck_assert_uint_ge(stored->history->len, 4);
    Instant now = {.wall_ms = last_made_ms(stored->records)};
    g_autoptr(Controller) controller = controller_new(config->control, now);
    g_autoptr(Effects) effects = effects_new();
    Event restore = {.type = EVENT_RESTORE, .at = now, .records = stored->records};
    ck_assert(controller_step(controller, &restore, effects, NULL));
    save_everything(controller, effects);

    g_autoptr(Replica) again = replica_new(effects->records);
    for (unsigned i = 0; i < stored->records->len; i++) {
        const Record *record = &g_array_index(stored->records, Record, i);
        assert_includes(g_tree_lookup(again->records, record->key), record->value, record->key);
    }
}

static char *print(const Replica *replica)
{
    g_autoptr(Changes) all = replica_copy(replica);
    return entry_print(all);
}

START_TEST(nothing_that_any_version_stored_is_lost)
{
    int latest = entry_version(entry_upgrades);
    ck_assert_int_eq(g_strv_length((char **)database_upgrades), latest);
    for (int version = 1; version <= latest; version++) {
        g_autoptr(Site) site = site_new();
        g_autoptr(DaemonConfig) config = site_load(
            site,
            "hosts: [{name: h1, uri: 'a://'}, {name: h2, uri: 'b://'}, {name: h3, uri: 'c://'}]\n",
            NULL);
        g_autoptr(Replica) from_file = read_state_file(config, version);
        g_autoptr(Replica) from_etcd = read_journal(version);
        g_autofree char *one = print(from_file), *other = print(from_etcd);
        ck_assert_msg(g_str_equal(one, other), "the two copies of version %d differ", version);
        assert_understood(config, from_etcd);
    }
}
END_TEST

static GVariant *respell(GVariant *entry, const char *from, const char *to)
{
    g_autoptr(GString) text = g_variant_print_string(entry, NULL, true);
    g_string_replace(text, from, to, 0);
    return g_variant_parse(NULL, text->str, NULL, NULL, NULL);
}

static GVariant *to_second(GVariant *entry)
{
    return respell(entry, "colour", "hue");
}

static GVariant *to_third(GVariant *entry)
{
    return respell(entry, "hue", "tint");
}

START_TEST(an_entry_goes_through_each_later_upgrade_in_turn)
{
    static const EntryUpgrade upgrades[] = {to_second, to_third, NULL};
    static const char *const expected[] = {"({'a': {'tint': <1>}, 'b': nothing}, [])",
                                           "({'a': {'colour': <1>}, 'b': nothing}, [])"};
    ck_assert_int_eq(entry_version(upgrades), 3);
    for (int skipped = 0; skipped < 2; skipped++) {
        g_autoptr(Changes) entry = entry_parse(expected[1], upgrades + skipped, NULL);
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
        double figure;
    } Odd;
    static const StoredField fields[] = {{"text", STORED_TEXT, offsetof(Odd, text), NULL},
                                         {"time", STORED_INT64, offsetof(Odd, time_ms), NULL},
                                         {"figure", STORED_DOUBLE, offsetof(Odd, figure), NULL},
                                         {0}};
    static const Odd cases[] = {{"it's \"主\"\\\n\x01", INT64_MIN, 0.1},
                                {"\xf0\x9f\x90\xa7 \xf4\x8f\xbf\xbf", INT64_MAX, 1e300},
                                {"\xff \xef\xbf\xbe", 0, 5e-324},
                                {"", -1, -INFINITY},
                                {NULL, 1, -NAN}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Changes) changes = changes_new();
        g_autofree char *key = g_strdup("host/a%27b");
        g_autoptr(GVariant) value =
            g_variant_ref_sink(stored_end(stored_write(fields, &cases[i], (Instant){0})));
        changes_add_record(changes, &(Record){.key = key, .value = value});
        g_autofree char *text = entry_print(changes);
        g_autoptr(Changes) read = entry_parse(text, (const EntryUpgrade[]){NULL}, NULL);
        ck_assert_msg(read, "cannot read %s", text);
        ck_assert_msg(g_variant_equal(g_array_index(read->records, Record, 0).value, value),
                      "%s is misread", text);
    }
}
END_TEST

SUITE(daemon_schema, nothing_that_any_version_stored_is_lost,
      an_entry_goes_through_each_later_upgrade_in_turn, an_entry_can_be_read_whatever_it_holds)
