/* What libvirt is asked for. That it then does it is shown by tests/lab/test_migration.py. */
#include "base/units.h"
#include "tests/unit/suite.h"
#include "virt/migration.h"

#define DEFINITION (VIR_MIGRATE_PERSIST_DEST | VIR_MIGRATE_UNDEFINE_SOURCE)
#define LIVE (VIR_MIGRATE_PEER2PEER | VIR_MIGRATE_LIVE | VIR_MIGRATE_ABORT_ON_ERROR)

static void assert_parameters(const MigrationSpec *spec, const char *expected)
{
    int count;
    virTypedParameter *list = migration_parameters(spec, &count);
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < count; i++) {
        if (list[i].type == VIR_TYPED_PARAM_STRING)
            g_string_append_printf(text, "%s=%s ", list[i].field, list[i].value.s);
        else
            g_string_append_printf(text, "%s=%llu ", list[i].field, list[i].value.ul);
    }
    virTypedParamsFree(list, count);
    ck_assert_str_eq(text->str, expected);
}

START_TEST(flags_follow_the_guest_and_the_settings)
{
    g_autoptr(Settings) settings = settings_new();
    Departure departure = {.persistent = true, .settings = settings};
    ck_assert_uint_eq(migration_flags(&departure), LIVE | DEFINITION | VIR_MIGRATE_AUTO_CONVERGE);

    settings->migration.auto_converge = false;
    settings->migration.tls = true;
    departure.persistent = false;
    ck_assert_uint_eq(migration_flags(&departure), LIVE | VIR_MIGRATE_TLS);

    departure.persistent = departure.offline = true;
    ck_assert_uint_eq(migration_flags(&departure),
                      VIR_MIGRATE_PEER2PEER | VIR_MIGRATE_OFFLINE | DEFINITION);
}
END_TEST

START_TEST(parameters_carry_the_bandwidth_and_the_address)
{
    g_autoptr(Settings) settings = settings_new();
    MigrationSpec spec = {.departure.settings = settings, .peer_uri = "qemu+tls://h2:16514/system"};
    assert_parameters(&spec, "");
    settings->migration.bandwidth_bytes_per_s = 125 * MIB;
    assert_parameters(&spec, "bandwidth=125 ");
    settings->migration.bandwidth_bytes_per_s = KIB;
    assert_parameters(&spec, "bandwidth=1 ");

    settings->migration.bandwidth_bytes_per_s = 0;
    spec.address = "fd00::2";
    assert_parameters(&spec, "migrate_uri=tcp://[fd00::2] listen_address=fd00::2 ");
    settings->migration.tls = true;
    spec.address = "h2-fast";
    assert_parameters(&spec, "migrate_uri=tcp://h2-fast tls.destination=h2 ");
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

SUITE(virt_migration, flags_follow_the_guest_and_the_settings,
      parameters_carry_the_bandwidth_and_the_address, downtime_rises_in_steps_to_the_limit)
