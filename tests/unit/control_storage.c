/* Local disks, snapshots and measured speeds. The fault tests add crashes at every step. */
#include "base/strings.h"
#include "control/interface/disk_status.h"
#include "tests/unit/control_rig.h"

enum {
    H1,
    H2,
};

#define POOL "local_pools: [{name: a, path: /a, size: 1TiB, free: 1TiB}]"

/* The policy prefers h2, which is the larger. */
static const char cluster[] =
    "settings: {failover: 0, window: 10s, tolerance: 1, migration: {tls: false, keep_stale: 1h}}\n"
    "hosts: [{name: h1, cpus: 8, memory: 256GiB, " POOL "},\n"
    "        {name: h2, cpus: 16, memory: 512GiB, " POOL "},\n"
    "        {name: h3, cpus: 8, memory: 256GiB, " POOL "}]\n"
    "vms: [{name: web, host: h1, vcpus: 1, memory: 100GiB},\n"
    "      {name: db, host: h1, vcpus: 1, memory: 1GiB, cpu_used: 1, local_disks:\n"
    "       [{path: /a/db, size: 100GiB, data: 1GiB}, {path: /a/iso, kind: read-only, data: "
    "1MiB}]}]\n";

#define MIGRATE(name, ...) ((Event){.type = EVENT_MIGRATE, .request = {name, __VA_ARGS__}})
#define COPY_DB(to) MIGRATE("db", to, .copy_storage = true)

static Rig *rig_with_disks(void)
{
    Rig *rig = rig_new(MODE_ACTIVE, cluster);

    rig_run(rig, 20 * SECOND_MS);
    return rig;
}

static Rig *rig_after_a_copy(void)
{
    Rig *rig = rig_with_disks();

    rig_do(rig, COPY_DB("h2"));
    rig_end_call(rig, true, RESULT_DONE);
    assert_trace(rig, "20s migrate db h1>h2\n20s finish db h1>h2\n");
    return rig;
}

static void assert_copies(Rig *rig, const char *expected)
{
    g_autoptr(DiskStatus) status = controller_disks(rig->controller, rig->now);
    g_autoptr(GString) text = g_string_new(NULL);

    STORAGE_EACH (const CopyStatus, copy, status->copies)
        g_string_append_printf(text, "%s %s:%s%s%s\n", copy_state_names[copy->state], copy->host,
                               copy->path, copy->note ? ": " : "", copy->note ? copy->note : "");
    ck_assert_str_eq(text->str, expected);
}

static void assert_alarm(Rig *rig, const char *part)
{
    g_autoptr(Status) status = controller_status(rig->controller, rig->now);

    ck_assert_int_eq(status->alarms->len, part != NULL);
    if (part)
        assert_contains(status->alarms->pdata[0], part);
}

START_TEST(nothing_is_copied_or_refreshed_unasked)
{
    g_autoptr(Rig) rig = rig_with_disks();

    rig_assert_refused(rig, MIGRATE("db", "h2"), "outside shared_storage (/a/db)");
    rig_vm(rig, "web")->state = VM_STOPPED;
    rig_do(rig, (Event){.type = EVENT_DRAIN, .request.hosts = HOSTS("h1")});
    rig_run(rig, HOUR_MS);
    ck_assert_ptr_null(rig->files);
    ck_assert_int_eq(rig->sent[COMMAND_REFRESH_POOLS], 0);

    rig_do(
        rig,
        (Event){.type = EVENT_DRAIN, .request.hosts = HOSTS("h1"), .request.copy_storage = true});
    ck_assert_int_eq(rig->sent[COMMAND_REFRESH_POOLS], 3);
    rig_run(rig, RIG_REPORT_MS);
    assert_copies(rig, "copying h2:/a/db\ncopying h2:/a/iso\n");
}

START_TEST(a_stale_copy_is_kept_for_its_time_and_through_a_restart)
{
    g_autoptr(Rig) rig = rig_after_a_copy();

    rig_run(rig, 30 * MINUTE_MS);
    rig_restart(rig);
    assert_copies(rig, "stale h1:/a/db\n");
    rig_run(rig, HOUR_MS);
    assert_trace(rig, "3620s remove h1:/a/db\n");
    assert_copies(rig, "");
}

START_TEST(a_stale_copy_stays_while_it_may_be_the_only_one)
{
    g_autoptr(Rig) rig = rig_after_a_copy();

    rig_run(rig, MINUTE_MS);
    rig->hosts[H2].off = true;
    rig_run(rig, 2 * HOUR_MS);
    assert_copies(rig, "stale h1:/a/db: the host that has db is not reporting, so this copy may be "
                       "needed\n");
    rig_do(rig, (Event){.type = EVENT_PAUSE});
    rig->hosts[H2].off = false;
    rig_run(rig, MINUTE_MS);
    assert_copies(rig, "stale h1:/a/db: placerd is paused\n");
    assert_trace(rig, "");
    rig_do(rig, (Event){.type = EVENT_RESUME});
    rig_run(rig, RIG_REPORT_MS);
    assert_copies(rig, "");
}

START_TEST(a_guest_that_moves_back_has_its_stale_copy_removed_first)
{
    g_autoptr(Rig) rig = rig_after_a_copy();

    rig_vm(rig, "web")->state = VM_STOPPED;
    strings_add(&rig->files, "h1:/a/db");
    rig_run(rig, RIG_REPORT_MS);
    rig_do(rig, COPY_DB("h1"));
    assert_trace(rig, "30s remove h1:/a/db\n30s migrate db h2>h1\n");
}

START_TEST(a_stale_copy_that_is_in_use_again_is_no_longer_placerds)
{
    g_autoptr(Rig) rig = rig_after_a_copy();

    rig_vm(rig, "db")->host = H1;
    rig_run(rig, 2 * HOUR_MS);
    assert_copies(rig, "");
    assert_trace(rig, "");
    assert_contains(rig->log->str, "/a/db on h1 is left alone");
}

START_TEST(a_failed_copy_is_removed_before_the_move_is_over)
{
    g_autoptr(Rig) rig = rig_with_disks();

    rig_do(rig, COPY_DB("h2"));
    rig_end_call(rig, false, RESULT_FAILED);
    assert_trace(rig, "20s migrate db h1>h2\n20s remove h2:/a/db\n20s remove h2:/a/iso\n");
    ck_assert_ptr_nonnull(strstr(strstr(rig->log->str, "/a/iso is gone"), "failed: migrate db"));
}

START_TEST(a_guest_that_is_shut_down_in_mid_copy_leaves_a_partial_copy)
{
    g_autoptr(Rig) rig = rig_with_disks();

    rig_do(rig, COPY_DB("h2"));
    rig_vm(rig, "db")->state = VM_STOPPED;
    rig_end_call(rig, false, RESULT_FAILED);
    ck_assert_ptr_null(rig->files);
}

START_TEST(a_copy_that_the_guest_may_have_written_to_is_never_removed)
{
    g_autoptr(Rig) rig = rig_with_disks();

    /* A transient guest that is left paused may have run on the target, and ended there. */
    rig->transient = true;
    rig_do(rig, COPY_DB("h2"));
    rig_vm(rig, "db")->state = VM_PAUSED;
    rig_end_call(rig, false, RESULT_FAILED);
    rig_vm(rig, "db")->state = VM_RUNNING;
    rig_run(rig, 2 * HOUR_MS);
    assert_trace(rig, "20s migrate db h1>h2\n");
    assert_alarm(rig, "left db's disk /a/db on both h1 and h2");

    rig_vm(rig, "db")->host = H2;
    rig_run(rig, MINUTE_MS);
    assert_copies(rig, "stale h1:/a/db\n");
    assert_alarm(rig, NULL);
}

START_TEST(neither_an_order_nor_a_maintenance_starts_a_guest_on_what_may_be_the_older_copy)
{
    g_autoptr(Rig) rig = rig_with_disks();
    Event maintain = {.type = EVENT_MAINTAIN,
                      .request = {.hosts = HOSTS("h1"), .maintenance = {1, .timeout_ms = HOUR_MS}}};

    rig->transient = true;
    rig_do(rig, COPY_DB("h2"));
    rig_vm(rig, "db")->state = VM_PAUSED;
    rig_end_call(rig, false, RESULT_FAILED);
    rig->transient = false;
    rig_vm(rig, "db")->state = VM_STOPPED;
    rig->autostart = true;
    rig_run(rig, MINUTE_MS);
    assert_alarm(rig, "left db's disk /a/db on both h1 and h2");
    rig_assert_refused(rig, (Event){.type = EVENT_START, .request.vm = "db"}, "a newer copy");
    rig_assert_refused(rig, maintain, "a newer copy");
}

START_TEST(a_definition_on_the_target_does_not_prove_that_a_stopped_guests_disk_arrived)
{
    g_autoptr(Rig) rig = rig_with_disks();

    rig_vm(rig, "db")->state = VM_STOPPED;
    rig_run(rig, RIG_REPORT_MS);
    rig_do(rig, COPY_DB("h2"));
    rig_end_call(rig, true, RESULT_FAILED);
    rig_run(rig, 2 * HOUR_MS);
    ck_assert_ptr_null(strstr(rig->trace->str, "remove"));
    assert_alarm(rig, "left db's disk /a/db on both h1 and h2");
}

START_TEST(the_copies_on_a_host_that_is_gone_are_forgotten_in_the_end)
{
    g_autoptr(Rig) rig = rig_after_a_copy();

    g_array_remove_index(rig->config->hosts, H1);
    rig->hosts[H1].off = true;
    rig_restart(rig);
    rig_run(rig, 2 * HOUR_MS);
    assert_copies(rig, "stale h1:/a/db: its host is no longer in the configuration\n");
    rig->report_ms = rig->now.ms += 7 * DAY_MS;
    rig->now.wall_ms += 7 * DAY_MS;
    rig_run(rig, MINUTE_MS);
    assert_copies(rig, "");
}

START_TEST(a_target_with_a_file_of_that_name_is_passed_over)
{
    g_autoptr(Rig) rig = rig_with_disks();

    strings_add(&rig->files, "h2:/a/db");
    rig_do(rig, COPY_DB(NULL));
    assert_trace(rig, "20s migrate db h1>h3\n");
    assert_contains(rig->log->str, "h2 was passed over: the target has that file");
    assert_copies(rig, "copying h3:/a/db\ncopying h3:/a/iso\n");
}

START_TEST(snapshots_are_stored_as_a_secret_until_libvirt_has_them_again)
{
    g_autoptr(Rig) rig = rig_with_disks();

    rig->snapshots_on = "h1";
    rig_do(rig, MIGRATE("web", "h2"));
    assert_contains(g_hash_table_lookup(rig->store, RECORD_SECRET_KIND "/web/snapshots"),
                    "hunter2");
    rig->define_error = "libvirt is busy";
    rig_end_call(rig, true, RESULT_DONE);
    assert_contains(rig->log->str, "its snapshots have yet to be defined there");
    rig_restart(rig);
    rig_run(rig, MINUTE_MS);
    assert_alarm(rig, "libvirt is busy");
    rig_assert_refused(rig, MIGRATE("web", "h1"), "snapshots have yet to be defined");

    rig->define_error = NULL;
    rig_run(rig, 5 * MINUTE_MS);
    ck_assert_pstr_eq(rig->snapshots_on, "h2");
    ck_assert(!g_hash_table_contains(rig->store, RECORD_SECRET_KIND "/web/snapshots"));
    assert_alarm(rig, NULL);
}

START_TEST(the_operator_can_give_up_snapshots_but_not_in_mid_move)
{
    g_autoptr(Rig) rig = rig_with_disks();
    Event discard = {.type = EVENT_DISCARD_SNAPSHOTS, .request.vm = "web"};

    rig->snapshots_on = "h1";
    rig->define_error = "never";
    rig_do(rig, MIGRATE("web", "h2"));
    rig_assert_refused(rig, discard, "holds no snapshots of web");
    rig_end_call(rig, false, RESULT_FAILED);
    rig_do(rig, discard);
    assert_alarm(rig, NULL);
}

/* Starts a move that never ends, and returns how long it is allowed to take. */
static int64_t time_allowed_ms(Rig *rig, Event order, int64_t bytes_per_s)
{
    int64_t began_ms = rig->now.ms;
    int aborts = rig->sent[COMMAND_ABORT];

    rig_do(rig, order);
    for (int i = 0; i < 4 && bytes_per_s > 0; i++)
        rig_reply(rig, rig->calls->pdata[0],
                  (Event){.type = EVENT_PROGRESS, .progress.bytes_per_s = bytes_per_s});
    while (rig->sent[COMMAND_ABORT] == aborts)
        rig_run(rig, MINUTE_MS);
    rig_end_call(rig, false, RESULT_FAILED);
    return (rig->now.ms - began_ms) / MINUTE_MS * MINUTE_MS;
}

START_TEST(time_outs_follow_the_disks_and_the_measured_speed)
{
    g_autoptr(Rig) rig = rig_with_disks();

    /* 2 minutes, and 8 times the memory and 4 times the disks at 100 MiB/s; rounded up. */
    ck_assert_int_eq(time_allowed_ms(rig, COPY_DB("h2"), 0), 72 * MINUTE_MS);
    ck_assert_int_eq(time_allowed_ms(rig, MIGRATE("web", "h2"), 2 * GIB), 139 * MINUTE_MS);

    /* Now at half of the measured 2 GiB/s. */
    rig_restart(rig);
    rig_run(rig, MINUTE_MS);
    ck_assert_int_eq(time_allowed_ms(rig, MIGRATE("web", "h2"), 0), 16 * MINUTE_MS);
    ck_assert_int_eq(
        g_array_index(rig->planned->hosts[H1].migration_rates, MigrationRate, 0).bytes_per_s,
        2 * GIB);
}

SUITE(control_storage, nothing_is_copied_or_refreshed_unasked,
      a_stale_copy_is_kept_for_its_time_and_through_a_restart,
      a_stale_copy_stays_while_it_may_be_the_only_one,
      a_guest_that_moves_back_has_its_stale_copy_removed_first,
      a_stale_copy_that_is_in_use_again_is_no_longer_placerds,
      a_failed_copy_is_removed_before_the_move_is_over,
      a_guest_that_is_shut_down_in_mid_copy_leaves_a_partial_copy,
      a_copy_that_the_guest_may_have_written_to_is_never_removed,
      neither_an_order_nor_a_maintenance_starts_a_guest_on_what_may_be_the_older_copy,
      a_definition_on_the_target_does_not_prove_that_a_stopped_guests_disk_arrived,
      the_copies_on_a_host_that_is_gone_are_forgotten_in_the_end,
      a_target_with_a_file_of_that_name_is_passed_over,
      snapshots_are_stored_as_a_secret_until_libvirt_has_them_again,
      the_operator_can_give_up_snapshots_but_not_in_mid_move,
      time_outs_follow_the_disks_and_the_measured_speed)
