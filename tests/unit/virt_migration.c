/* Tests what a migration asks of libvirt. tests/lab/test_migration.py runs real migrations. */
#include "base/units.h"
#include "tests/unit/suite.h"
#include "virt/abort.h"
#include "virt/migration.h"
#include "virt/progress.h"

#define DEFINITION (VIR_MIGRATE_PERSIST_DEST | VIR_MIGRATE_UNDEFINE_SOURCE)
#define LIVE (VIR_MIGRATE_PEER2PEER | VIR_MIGRATE_LIVE | VIR_MIGRATE_ABORT_ON_ERROR)

static void assert_options(const MigrationSpec *spec, const MigrationOptions *options,
                           const char *expected)
{
    int count;
    virTypedParameter *list = migration_parameters(spec, options, &count);
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < count; i++) {
        if (list[i].type == VIR_TYPED_PARAM_STRING)
            g_string_append_printf(text, "%s=%s ", list[i].field, list[i].value.s);
        else if (list[i].type == VIR_TYPED_PARAM_INT)
            g_string_append_printf(text, "%s=%d ", list[i].field, list[i].value.i);
        else
            g_string_append_printf(text, "%s=%llu ", list[i].field, list[i].value.ul);
    }
    virTypedParamsFree(list, count);
    ck_assert_str_eq(text->str, expected);
}

static void assert_parameters(const MigrationSpec *spec, MigrationTransport transport,
                              const char *expected)
{
    assert_options(spec, &(MigrationOptions){.transport = transport}, expected);
}

START_TEST(flags_follow_the_vm_and_the_settings)
{
    g_autoptr(Settings) settings = settings_new();
    MigrationRequest request = {.persistent = true, .settings = settings};
    ck_assert_uint_eq(migration_flags(&request, &(MigrationOptions){.transport = TRANSPORT_PLAIN}),
                      LIVE | DEFINITION | VIR_MIGRATE_AUTO_CONVERGE);

    settings->migration.auto_converge = false;
    request.persistent = false;
    ck_assert_uint_eq(migration_flags(&request, &(MigrationOptions){.transport = TRANSPORT_TLS}),
                      LIVE | VIR_MIGRATE_TLS);
    ck_assert_uint_eq(migration_flags(&request, &(MigrationOptions){.transport = TRANSPORT_TUNNEL}),
                      LIVE | VIR_MIGRATE_TUNNELLED);

    request.persistent = request.offline = true;
    ck_assert_uint_eq(migration_flags(&request, &(MigrationOptions){.transport = TRANSPORT_PLAIN}),
                      VIR_MIGRATE_PEER2PEER | VIR_MIGRATE_OFFLINE | DEFINITION);
}
END_TEST

START_TEST(parameters_carry_the_bandwidth_and_the_address)
{
    g_autoptr(Settings) settings = settings_new();
    MigrationSpec spec = {.request.settings = settings, .peer_uri = "qemu+tls://h2:16514/system"};
    assert_parameters(&spec, TRANSPORT_PLAIN, "");
    assert_parameters(&spec, TRANSPORT_TLS, "tls.destination=h2 ");
    settings->migration.bandwidth_bytes_per_s = 125 * MIB;
    assert_parameters(&spec, TRANSPORT_PLAIN, "bandwidth=125 ");
    settings->migration.bandwidth_bytes_per_s = KIB;
    spec.address = "fd00::2";
    assert_parameters(&spec, TRANSPORT_TUNNEL, "bandwidth=1 ");

    settings->migration.bandwidth_bytes_per_s = 0;
    assert_parameters(&spec, TRANSPORT_PLAIN,
                      "migrate_uri=tcp://[fd00::2] listen_address=fd00::2 ");
    settings->migration.tls = MIGRATION_TLS_ALWAYS;
    spec.address = "h2-fast";
    assert_parameters(&spec, TRANSPORT_TLS, "tls.destination=h2 migrate_uri=tcp://h2-fast ");
    spec.address = NULL;
    assert_parameters(&spec, TRANSPORT_TLS, "");
}
END_TEST

/* Returns the chosen transport, or -1 for a refusal. */
static int chosen(MigrationTls setting, bool qemu_tls, const char *peer_uri)
{
    MigrationTransport transport;
    return transport_choose(setting, qemu_tls, peer_uri, &transport, NULL) ? (int)transport : -1;
}

START_TEST(only_tls_false_sends_memory_in_the_clear)
{
    static const char *const private[] = {"qemu://h2/system",
                                          "qemu+tls://h2/system",
                                          "qemu+TLS://h2/system",
                                          "qemu+ssh://root@h2/system",
                                          "qemu+libssh2://h2/system",
                                          "qemu+unix:///session?socket=/run/h2",
                                          "qemu+tcp://127.3.0.1:9/system",
                                          "qemu+tcp://[::1]/system",
                                          "qemu+tcp://localhost/system"};
    static const char *const exposed[] = {"qemu+tcp://h2/system",
                                          "qemu+TCP://10.0.0.2/system",
                                          "qemu+tcp://[fd00::2]/system",
                                          "qemu+tcp://127.0.0.1.example/system",
                                          "qemu+tcp://localhost@h2/system",
                                          "qemu+ext:///system?command=nc",
                                          "alias"};

    for (size_t i = 0; i < G_N_ELEMENTS(private); i++)
        ck_assert_int_eq(chosen(MIGRATION_TLS_AUTO, false, private[i]), TRANSPORT_TUNNEL);
    for (size_t i = 0; i < G_N_ELEMENTS(exposed); i++) {
        ck_assert_int_eq(chosen(MIGRATION_TLS_AUTO, false, exposed[i]), -1);
        ck_assert_int_eq(chosen(MIGRATION_TLS_AUTO, true, exposed[i]), TRANSPORT_TLS);
        ck_assert_int_eq(chosen(MIGRATION_TLS_ALWAYS, false, exposed[i]), TRANSPORT_TLS);
        ck_assert_int_eq(chosen(MIGRATION_TLS_NEVER, true, exposed[i]), TRANSPORT_PLAIN);
    }
}
END_TEST

START_TEST(disks_are_copied_by_name_and_never_through_the_tunnel)
{
    g_autoptr(Settings) settings = settings_new();
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) devices = g_strsplit("vda vdc", " ", -1);
    MigrationSpec spec = {.request.settings = settings, .peer_uri = "qemu+tls://h2/system"};
    MigrationTraits traits = {.devices = devices, .sparse = devices + 1};
    MigrationOptions options;
    ck_assert(!migration_choose(&spec, &traits, &options, &error));
    assert_contains(error->message, "migration.tls to false");

    settings->migration.tls = MIGRATION_TLS_NEVER;
    ck_assert(migration_choose(&spec, &traits, &options, NULL));
    assert_options(&spec, &options,
                   "migrate_disks=vda migrate_disks=vdc migrate_disks_detect_zeroes=vdc ");
    ck_assert_uint_eq(migration_flags(&spec.request, &options),
                      LIVE | VIR_MIGRATE_AUTO_CONVERGE | VIR_MIGRATE_NON_SHARED_DISK |
                          VIR_MIGRATE_NON_SHARED_SYNCHRONOUS_WRITES);
}
END_TEST

START_TEST(large_vms_get_parallel_streams_outside_the_tunnel)
{
    static const struct {
        bool gains;
        int streams;
        bool qemu_tls, compress, has_zstd;
        const char *expected;
    } cases[] = {
        {false, 0, true, true, true, ""},
        {true, 0, true, true, true, "parallel.connections=4 compression=zstd "},
        {true, 0, true, true, false, "parallel.connections=4 "},
        {true, 1, true, true, true, ""},
        {false, 6, true, false, true, "parallel.connections=6 "},
        {true, 6, false, true, true, ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Settings) settings = settings_new();
        MigrationSpec spec = {.request.settings = settings,
                              .peer_uri = "qemu+unix:///system",
                              .qemu_tls = cases[i].qemu_tls};
        MigrationTraits traits = {.gains_from_streams = cases[i].gains,
                                  .has_zstd = cases[i].has_zstd};
        MigrationOptions options;
        settings->migration.streams = cases[i].streams;
        settings->migration.compress = cases[i].compress;
        ck_assert(migration_choose(&spec, &traits, &options, NULL));
        assert_options(&spec, &options, cases[i].expected);

        unsigned flags = migration_flags(&spec.request, &options);
        ck_assert(!(flags & VIR_MIGRATE_PARALLEL) == !*cases[i].expected);
        ck_assert(!(flags & VIR_MIGRATE_COMPRESSED) == !strstr(cases[i].expected, "zstd"));
    }
}
END_TEST

static void assert_progress(const ProgressMeter *meter, int64_t total, int64_t remaining,
                            int64_t per_s)
{
    MigrationProgress progress = progress_total(meter);
    ck_assert_int_eq(progress.total_bytes, total);
    ck_assert_int_eq(progress.remaining_bytes, remaining);
    ck_assert_int_eq(progress.bytes_per_s, per_s);
}

START_TEST(progress_covers_files_disks_and_memory)
{
    assert_progress(&(ProgressMeter){0}, 0, 0, 0);

    ProgressMeter meter = {.file_bytes = 10, .disk_bytes = 200, .memory_bytes = 3000};
    progress_count(&meter, 0, G_USEC_PER_SEC);
    assert_progress(&meter, 3210, 3210, 0);
    meter.sent_bytes = 8;
    progress_count(&meter, 8, INT64_C(3) * G_USEC_PER_SEC);
    assert_progress(&meter, 3210, 3202, 4);

    /* Only one of two disks has begun. */
    meter.sent_bytes = 10;
    meter.job = (MigrationProgress){120, 50, .disk_total_bytes = 120, .disk_remaining_bytes = 50};
    assert_progress(&meter, 3210, 3130, 4);

    meter.job = (MigrationProgress){3001, 700, .bytes_per_s = 99};
    assert_progress(&meter, 3211, 700, 99);
}
END_TEST

/* Returns the reading, from 1, at which a migration is aborted; 0 if it completes first. */
static int aborted_at(MigrationPhase phase, int64_t remaining_bytes, int64_t step_bytes)
{
    AbortWatch watch = {0};
    DomainJob job = {.kind = DOMAIN_JOB_LEAVING, .phase = phase};

    for (int reading = 1; remaining_bytes > 0; reading++, remaining_bytes -= step_bytes) {
        job.progress.remaining_bytes = remaining_bytes;
        if (phase == MIGRATION_MIRRORING)
            job.progress.disk_remaining_bytes = remaining_bytes;
        else
            job.sent_bytes += step_bytes;
        if (abort_is_safe(&watch, &job))
            return reading;
    }
    return 0;
}

START_TEST(a_migration_is_aborted_only_far_from_its_end_or_when_stalled)
{
    ck_assert_int_eq(aborted_at(MIGRATION_COPYING, 3 * MIB, 256 * KIB), 2);
    ck_assert_int_eq(aborted_at(MIGRATION_COPYING, 2 * MIB, 256 * KIB), 0);
    ck_assert_int_eq(aborted_at(MIGRATION_COPYING, 500 * MIB, 100 * MIB), 0);
    ck_assert_int_eq(aborted_at(MIGRATION_MIRRORING, GIB, 256 * KIB), 2);
    ck_assert_int_eq(aborted_at(MIGRATION_MIRRORING, 500 * MIB, 100 * MIB), 0);
    ck_assert_int_eq(aborted_at(MIGRATION_SWITCHING, 3 * MIB, 256 * KIB), 0);
    for (MigrationPhase phase = MIGRATION_PREPARING; phase <= MIGRATION_SWITCHING; phase++)
        ck_assert_int_eq(aborted_at(phase, phase == MIGRATION_MIRRORING ? MIB : GIB, 0), 21);
}
END_TEST

START_TEST(downtime_rises_in_steps_to_the_limit)
{
    const MigrationSettings settings = {.max_downtime_ms = 500};
    const int64_t expected_ms[] = {100, 100, 200, 300, 400, 500, 500};
    for (int iteration = 0; iteration < (int)G_N_ELEMENTS(expected_ms); iteration++)
        ck_assert_int_eq(migration_downtime_ms(&settings, iteration), expected_ms[iteration]);
}
END_TEST

SUITE(virt_migration, flags_follow_the_vm_and_the_settings,
      parameters_carry_the_bandwidth_and_the_address, only_tls_false_sends_memory_in_the_clear,
      a_migration_is_aborted_only_far_from_its_end_or_when_stalled,
      disks_are_copied_by_name_and_never_through_the_tunnel,
      large_vms_get_parallel_streams_outside_the_tunnel, progress_covers_files_disks_and_memory,
      downtime_rises_in_steps_to_the_limit)
