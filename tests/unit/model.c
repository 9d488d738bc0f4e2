/* Tests of thresholds, shared storage, power curves, rule membership and snapshots. */
#include "base/error.h"
#include "base/units.h"
#include "codec/cluster_file.h"
#include "tests/unit/suite.h"

static Snapshot *cluster(void)
{
    return cluster_file_parse(
        "x-host: &host {cpus: 4, memory: 8GiB}\n"
        "x-vm: &vm {vcpus: 1, memory: 1GiB}\n"
        "settings:\n"
        "  shared_storage: [/srv, /srv/fast]\n"
        "  groups: [{name: g, host_labels: {rack: a, disk: ssd}, hosts: 'z*',\n"
        "            thresholds: {cpu: {low: 0.1, high: 0.5}}}]\n"
        "hosts:\n"
        "- {<<: *host, name: h1, labels: {rack: a, disk: ssd}, thresholds: {cpu: {high: 0.6}}}\n"
        "- {<<: *host, name: h2, labels: {rack: a}, watts: [100, 110, 150]}\n"
        "- {<<: *host, name: z1}\n"
        "vms:\n"
        "- {<<: *vm, name: twin, uuid: a1, host: h1, state: paused, migrating_to: h2}\n"
        "- {<<: *vm, name: twin, uuid: a2, host: h2, migrating_to: h1}\n"
        "- {<<: *vm, name: 'web[1]', host: h1, state: stopped}\n"
        "- {<<: *vm, name: db7, host: h2}\n"
        "- {<<: *vm, name: cache, host: h2, tags: [hot]}\n"
        "rules: [{name: r, type: apart, vms: [A1, 'web[1]', 'db[0-9]'], tags: [hot]}]\n",
        NULL);
}

START_TEST(thresholds_come_from_cluster_then_group_then_host)
{
    g_autoptr(Snapshot) snapshot = cluster();
    const Threshold expected[] = {{0.1, 0.6}, {0.3, 0.8}, {0.1, 0.5}};

    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        Thresholds got = settings_thresholds(snapshot->settings, snapshot->hosts[i].spec);

        ck_assert_double_eq(got.of[RESOURCE_CPU].low, expected[i].low);
        ck_assert_double_eq(got.of[RESOURCE_CPU].high, expected[i].high);
        ck_assert_double_eq(got.of[RESOURCE_MEMORY].high, 0.9);
    }
}
END_TEST

START_TEST(storage_is_shared_by_whole_components)
{
    g_autoptr(Snapshot) snapshot = cluster();

    ck_assert_pstr_eq(settings_storage_root(snapshot->settings, "/srv/a.img"), "/srv");
    ck_assert_pstr_eq(settings_storage_root(snapshot->settings, "/srv/fast/a"), "/srv/fast");
    ck_assert_ptr_null(settings_storage_root(snapshot->settings, "/srv2/a.img"));
    ck_assert_ptr_null(settings_storage_root(snapshot->settings, "/srv/../var/a.img"));
}
END_TEST

START_TEST(watts_are_interpolated_and_clamped)
{
    g_autoptr(Snapshot) snapshot = cluster();
    const HostSpec *spec = snapshot->hosts[1].spec;

    ck_assert_double_eq(host_watts(spec, -1), 100);
    ck_assert_double_eq(host_watts(spec, 0.75), 130);
    ck_assert_double_eq(host_watts(spec, 3), 150);
    ck_assert_double_eq(host_watts(snapshot->hosts[0].spec, 0.5), 175);
}
END_TEST

START_TEST(members_match_by_name_uuid_glob_or_tag)
{
    g_autoptr(Snapshot) snapshot = cluster();

    for (int i = 0; i < snapshot->vm_count; i++)
        ck_assert_int_eq(rule_has_member(snapshot->rules->pdata[0], snapshot->vms[i].spec), i != 1);
}
END_TEST

START_TEST(a_typed_name_is_found_or_explained)
{
    g_autoptr(Snapshot) snapshot = cluster();
    g_autoptr(GError) unknown = NULL;
    g_autoptr(GError) shared = NULL;

    ck_assert_int_eq(snapshot_find_host(snapshot, "z1", NULL), 2);
    ck_assert_int_eq(snapshot_find_vm(snapshot, "A2", NULL), 1);
    ck_assert_int_eq(snapshot_find_vm(snapshot, "cahce", &unknown), NO_VM);
    ck_assert_str_eq(unknown->message, "unknown VM \"cahce\"; did you mean \"cache\"?");
    ck_assert_int_eq(unknown->code, ERROR_NOT_FOUND);
    ck_assert_int_eq(snapshot_find_vm(snapshot, "twin", &shared), NO_VM);
    assert_contains(shared->message, "a1 or a2");
}
END_TEST

START_TEST(a_failed_host_leaves_its_vms_waiting)
{
    g_autoptr(Snapshot) snapshot = cluster();
    const Vm *vms = snapshot->vms;

    snapshot_fail_host(snapshot, 0);
    ck_assert_int_eq(snapshot->hosts[0].state, HOST_UNKNOWN);
    ck_assert(vms[0].host == NO_HOST && vms[0].migrating_to == NO_HOST &&
              vms[0].state == VM_RUNNING);
    ck_assert(vms[1].host == 1 && vms[1].migrating_to == NO_HOST);
    ck_assert_int_eq(vms[2].host, 0);
}
END_TEST

START_TEST(a_forecast_weighs_by_time_and_can_be_stored)
{
    Forecast forecast = {0};

    forecast_observe(&forecast, 0, 3 * MINUTE_MS, 1, GIB);
    forecast_observe(&forecast, 0, MINUTE_MS, 5, GIB);

    g_autoptr(GVariant) stored = g_variant_ref_sink(forecast_to_variant(&forecast));
    Forecast back = forecast_from_variant(stored, 0);
    ck_assert_int_eq(back.observed_ms, 4 * MINUTE_MS);
    ck_assert_double_eq(back.averages[TIMESCALE_SLOW].mean, 2);
    ck_assert_double_eq_tol(back.variance, 16.0 / 3, 1e-12);
}
END_TEST

SUITE(model, thresholds_come_from_cluster_then_group_then_host,
      storage_is_shared_by_whole_components, watts_are_interpolated_and_clamped,
      members_match_by_name_uuid_glob_or_tag, a_typed_name_is_found_or_explained,
      a_failed_host_leaves_its_vms_waiting, a_forecast_weighs_by_time_and_can_be_stored)
