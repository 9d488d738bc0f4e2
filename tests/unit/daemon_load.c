/* The load history: writing, merging and ageing frames. */
#include "base/units.h"
#include "daemon/load/archive_writer.h"
#include "daemon/load/series_index.h"
#include "tests/unit/daemon_site.h"
#include "tests/unit/suite.h"

#include <glib/gstdio.h>
#include <glob.h>
#include <math.h>

#define START_MS (20000 * DAY_MS)

static const Retention usual = {14 * DAY_MS, 90 * DAY_MS, GIB};

static void add_host(Readings *readings, const char *name, PowerState power, bool reporting)
{
    HostReading host = {host_spec_new(name), power, reporting, 1, GIB};

    host.spec->cpus = 10;
    host.spec->memory_bytes = 100 * GIB;
    host.spec->watts = g_array_new(false, false, sizeof(double));
    g_array_append_vals(host.spec->watts, (double[]){100, 200}, 2);
    g_array_append_val(readings->hosts, host);
}

static void add_vm(Readings *readings, int number, int host, double cpu)
{
    g_autofree char *name = g_strdup_printf("vm%d", number);
    VmReading vm = {vm_spec_new(name), host, cpu, 2 * GIB};

    vm.spec->memory_bytes = 3 * GIB;
    g_array_append_val(readings->vms, vm);
}

/* Writes a frame of one host, with VMs numbered from `first`. */
static bool try_write(ArchiveWriter *writer, int64_t at_ms, int64_t span_ms, int first, int count,
                      double cpu, const Retention *retention, GError **error)
{
    g_autoptr(Readings) readings = readings_new();

    add_host(readings, "h1", POWER_ON, true);
    for (int i = 0; i < count; i++)
        add_vm(readings, first + i, 0, cpu);
    return archive_writer_write(writer, readings, START_MS + at_ms, span_ms, retention, error);
}

#define write_load(...) ck_assert(try_write(__VA_ARGS__, NULL))

static sqlite3 *open_reader(const Site *site)
{
    g_autofree char *path = archive_path(site);

    return archive_open_reader(path, NULL);
}

static Frame *read_span(const Site *site, FrameKind kind, int64_t at_ms, int64_t step_ms)
{
    g_autoptr(sqlite3) archive = open_reader(site);
    ArchiveQuery query = {kind, START_MS + at_ms, INT64_MAX, step_ms, 0};
    Frame *frame = NULL;

    ck_assert(archive_next(archive, &query, &frame, NULL));
    ck_assert_ptr_nonnull(frame);
    return frame;
}

static int64_t ask(const Site *site, const char *sql)
{
    g_autoptr(sqlite3) archive = open_reader(site);
    g_autoptr(sqlite3_stmt) row = database_prepare(archive, sql, NULL);

    ck_assert_int_eq(sqlite3_step(row), SQLITE_ROW);
    return sqlite3_column_int64(row, 0);
}

START_TEST(the_cluster_is_the_sum_of_the_reporting_hosts)
{
    g_autoptr(Site) site = site_new();
    g_autoptr(ArchiveWriter) writer = archive_writer_new(site, 0);
    g_autoptr(Readings) readings = readings_new();

    add_host(readings, "busy", POWER_ON, true);
    add_host(readings, "idle", POWER_ON, true);
    add_host(readings, "off", POWER_OFF, false);
    add_host(readings, "silent", POWER_ON, false);
    add_vm(readings, 1, 0, 4);
    add_vm(readings, 2, 0, NAN);
    add_vm(readings, 3, 3, 9);
    ck_assert(archive_writer_write(writer, readings, START_MS, MINUTE_MS, &usual, NULL));

    g_autoptr(Frame) cluster = read_span(site, FRAME_CLUSTER, 0, MINUTE_MS);
    const double expected[OF_CLUSTER_COUNT] = {0.3,       0.03, 2,     1,         1,        2,
                                               150 + 110, 100,  4 + 9, 6.0 * GIB, 9.0 * GIB};
    for (int i = 0; i < OF_CLUSTER_COUNT; i++)
        ck_assert_double_eq_tol(frame_value(cluster, 0, i), expected[i], 1e-9);

    g_autoptr(Frame) vms = read_span(site, FRAME_VMS, 0, MINUTE_MS);
    ck_assert_double_eq(frame_value(vms, 0, OF_VM_CPU), 4);
    ck_assert_double_nan(frame_value(vms, 1, OF_VM_CPU));
    ck_assert_double_nan(frame_value(vms, 2, OF_VM_CPU));
}

START_TEST(old_frames_are_merged_and_keep_their_totals)
{
    g_autoptr(Site) site = site_new();
    g_autoptr(ArchiveWriter) writer = archive_writer_new(site, 0);

    /* vm1 runs for one minute of the five, and the last minute is not recorded. */
    for (int minute = 0; minute < 4; minute++)
        write_load(writer, minute * MINUTE_MS, MINUTE_MS, 0, minute == 3 ? 2 : 1, minute, &usual);
    write_load(writer, 5 * MINUTE_MS, 119 * MINUTE_MS, 0, 1, 0, &usual);
    ck_assert_int_eq(ask(site, "SELECT count(*) FROM frames WHERE kind = 2"), 5);
    write_load(writer, 2 * HOUR_MS + 4 * MINUTE_MS, MINUTE_MS, 0, 1, 0, &usual);

    g_autoptr(Frame) merged = read_span(site, FRAME_VMS, 0, MINUTE_MS);
    ck_assert_int_eq(merged->span_ms, 5 * MINUTE_MS);
    ck_assert_int_eq(merged->recorded_ms, 4 * MINUTE_MS);
    ck_assert_double_eq_tol(frame_value(merged, 0, OF_VM_CPU), 1.5, 1e-9);
    ck_assert_double_eq_tol(frame_value(merged, 1, OF_VM_CPU), 0.75, 1e-9);
    ck_assert_double_eq(frame_value(merged, 1, OF_VM_MEMORY), 2 * GIB);
}

START_TEST(the_file_stops_growing_within_a_month_of_churn)
{
    g_autoptr(Site) site = site_new();
    g_autoptr(ArchiveWriter) writer = archive_writer_new(site, 0);
    const Retention retention = {10 * DAY_MS, 10 * DAY_MS, GIB};
    int64_t pages = 0;

    /* One of the ten VMs is replaced in each frame. */
    for (int frame = 0; frame < 30 * 48; frame++) {
        write_load(writer, frame * HOUR_MS / 2, HOUR_MS / 2, frame, 10, 1, &retention);
        if (frame == 12 * 48)
            pages = ask(site, "PRAGMA page_count");
    }
    ck_assert_int_le(ask(site, "PRAGMA page_count"), pages * 11 / 10);
    ck_assert_int_eq(ask(site, "SELECT count(*) FROM frames WHERE kind = 2"), 8 * 48 + 2 * 24);
    ck_assert_int_lt(ask(site, "SELECT count(*) FROM names"), 11 * 48);

    g_autoptr(sqlite3) archive = open_reader(site);
    g_autoptr(Frame) oldest = read_span(site, FRAME_VMS, 0, HOUR_MS);
    ck_assert_int_eq(oldest->start_ms, START_MS + 20 * DAY_MS);
    ck_assert_int_eq(series_index_find(archive, FRAME_VMS, "vm960", NULL), frame_id(oldest, 0));
}

START_TEST(a_large_cluster_ages_early_instead_of_filling_the_disk)
{
    g_autoptr(Site) site = site_new();
    g_autoptr(ArchiveWriter) writer = archive_writer_new(site, 0);
    const Retention tight = {14 * DAY_MS, 14 * DAY_MS, 2000};

    for (int frame = 0; frame < 100; frame++)
        write_load(writer, frame * HOUR_MS / 2, HOUR_MS / 2, 0, 50, 1, &tight);
    ck_assert_int_le(ask(site, "SELECT sum(size) FROM frames WHERE kind = 2"), 2 * 2000);
    ck_assert_int_gt(ask(site, "SELECT count(*) FROM frames WHERE kind = 2"), 8);
}

START_TEST(a_clock_that_leaps_ahead_erases_nothing)
{
    g_autoptr(Site) site = site_new();
    g_autoptr(ArchiveWriter) writer = archive_writer_new(site, 0);

    for (int hour = 0; hour < 48; hour++)
        write_load(writer, hour * HOUR_MS, HOUR_MS, 0, 1, 1, &usual);
    for (int minute = 0; minute < 30; minute++)
        write_load(writer, 1000 * DAY_MS + minute * MINUTE_MS, MINUTE_MS, 1, 1, 1, &usual);
    ck_assert_int_eq(ask(site, "SELECT count(*) FROM frames WHERE kind = 2"), 48 + 30);
    ck_assert_int_eq(ask(site, "SELECT count(*) FROM names WHERE name = 'vm0'"), 1);
}

/* Returns the content of the only file of that name that has been set aside. */
static char *read_set_aside(const Site *site, const char *name)
{
    g_autofree char *pattern = g_build_filename(site, "damaged-*", name, NULL);
    char *text = NULL;
    glob_t found;

    ck_assert_int_eq(glob(pattern, 0, NULL, &found), 0);
    ck_assert_int_eq(found.gl_pathc, 1);
    ck_assert(g_file_get_contents(found.gl_pathv[0], &text, NULL, NULL));
    globfree(&found);
    return text;
}

START_TEST(damaged_files_are_set_aside_and_recording_goes_on)
{
    g_autofree char *rubbish = g_strnfill(5000, 'x');
    const char *const contents[] = {rubbish, "", NULL};

    for (size_t i = 0; i < G_N_ELEMENTS(contents); i++) {
        g_autoptr(Site) site = site_new();
        g_autoptr(ArchiveWriter) writer = archive_writer_new(site, 0);
        g_autofree char *path = archive_path(site);
        g_autofree char *log = g_strconcat(path, "-wal", NULL);

        ck_assert(!contents[i] || g_file_set_contents(path, contents[i], -1, NULL));
        ck_assert(g_file_set_contents(log, "the log", -1, NULL));
        write_load(writer, 0, MINUTE_MS, 0, 1, 1, &usual);
        ck_assert_int_eq(ask(site, "SELECT count(*) FROM frames"), FRAME_KIND_COUNT);

        g_autofree char *kept = contents[i] ? read_set_aside(site, "load.db") : NULL;
        g_autofree char *kept_log = read_set_aside(site, "load.db-wal");
        ck_assert(g_strcmp0(kept, contents[i]) == 0);
        ck_assert_str_eq(kept_log, "the log");
    }
}

START_TEST(deleting_the_file_starts_the_history_afresh)
{
    g_autoptr(Site) site = site_new();
    g_autoptr(ArchiveWriter) writer = archive_writer_new(site, 0);
    g_autofree char *path = archive_path(site);

    for (int minute = 0; minute < 2; minute++) {
        g_unlink(path);
        write_load(writer, minute * MINUTE_MS, MINUTE_MS, 0, 1, 1, &usual);
        ck_assert_int_eq(ask(site, "SELECT count(*) FROM frames"), FRAME_KIND_COUNT);
    }
}

START_TEST(the_last_of_the_disk_is_reserved_for_the_state)
{
    g_autoptr(Site) site = site_new();
    g_autoptr(ArchiveWriter) writer = archive_writer_new(site, 1000 * PIB);
    g_autoptr(GError) error = NULL;

    ck_assert(!try_write(writer, 0, MINUTE_MS, 0, 1, 1, &usual, &error));
    assert_contains(error->message, "reserved for the state");
    ck_assert_int_eq(ask(site, "SELECT count(*) FROM frames"), 0);
}

START_TEST(a_frame_that_is_cut_within_a_row_is_refused)
{
    g_autoptr(Frame) frame = frame_new(FRAME_VMS, 0, 1, 1);

    frame_add(frame, 300, (double[]){7, 1.234, 5 * GIB});

    g_autoptr(GByteArray) packed = frame_pack(frame);
    for (guint size = 2; size <= packed->len; size++) {
        g_autoptr(Frame) copy = frame_new(FRAME_VMS, 0, 1, 1);

        ck_assert_int_eq(frame_unpack(copy, packed->data, size, 0), size == packed->len);
    }
}

SUITE(daemon_load, the_cluster_is_the_sum_of_the_reporting_hosts,
      old_frames_are_merged_and_keep_their_totals, the_file_stops_growing_within_a_month_of_churn,
      a_large_cluster_ages_early_instead_of_filling_the_disk,
      a_clock_that_leaps_ahead_erases_nothing, damaged_files_are_set_aside_and_recording_goes_on,
      deleting_the_file_starts_the_history_afresh, the_last_of_the_disk_is_reserved_for_the_state,
      a_frame_that_is_cut_within_a_row_is_refused)
