#include "tests/unit/control_rig.h"

/* Only h2 can be powered off, and b fits beside a until it gets busy. */
static const char quiet[] =
    "settings: {failover: 0, window: 1m, interval: 10s, tolerance: 1, cooldown: 0s,\n"
    "           power: {enabled: true, min_hosts_on: 1, hold: 2m, require_test: false}}\n"
    "hosts: [{name: h1, cpus: 10, memory: 64GiB},\n"
    "        {name: h2, cpus: 10, memory: 64GiB, can_power: true}]\n"
    "vms: [{name: a, host: h1, vcpus: 8, memory: 1GiB, cpu_used: 4, movable: never},\n"
    "      {name: b, host: h2, vcpus: 8, memory: 1GiB, cpu_used: 1}]\n";

/* Runs until the command to power h2 off has been sent. */
static void empty_h2(Rig *rig)
{
    rig_run(rig, 185 * SECOND_MS);
    rig_end_call(rig, true, RESULT_DONE);
    assert_trace(rig, "180s migrate b h2>h1\n185s finish b h2>h1\n185s off h2\n");
}

static HostStatus h2_status(Rig *rig)
{
    g_autoptr(Status) status = controller_status(rig->controller, rig->now);

    return g_array_index(status->hosts, HostStatus, 1);
}

static void assert_h2_stays_because(Rig *rig, const char *part)
{
    g_autoptr(Status) status = controller_status(rig->controller, rig->now);

    assert_contains(g_array_index(status->hosts, HostStatus, 1).stay_note, part);
}

START_TEST(a_surplus_host_powers_off_after_the_hold_and_on_for_an_overload_after_a_restart)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, quiet);

    empty_h2(rig);
    rig_restart(rig);
    rig_run(rig, HOUR_MS);
    ck_assert_int_eq(h2_status(rig).power, POWER_OFF);

    g_autoptr(Status) status = controller_status(rig->controller, rig->now);

    ck_assert_double_eq_tol(status->saved_joules, 3600 * host_watts(rig->world->hosts[1].spec, 0),
                            1);
    rig_vm(rig, "b")->cpu_used = 6;
    rig_run(rig, 70 * SECOND_MS);
    assert_trace(rig, "3820s on h2\n3830s migrate b h1>h2\n");
}
END_TEST

START_TEST(the_hold_starts_again_when_load_returns)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, quiet);

    for (int i = 0; i < 10; i++) {
        rig_vm(rig, "b")->cpu_used = i % 2 ? 1 : 5;
        rig_run(rig, 100 * SECOND_MS);
    }
    assert_trace(rig, "");
}
END_TEST

START_TEST(a_host_that_does_not_power_off_returns_to_service)
{
    for (Result result = RESULT_DONE; result <= RESULT_FAILED; result++) {
        g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, quiet);

        rig->hosts[1].ignores_power = true;
        rig->hosts[1].power_result = result;
        empty_h2(rig);
        ck_assert_int_eq(h2_status(rig).state, result == RESULT_REFUSED ? HOST_UP : HOST_OFF);
        rig_run(rig, 30 * MINUTE_MS);
        ck_assert_int_eq(h2_status(rig).state, HOST_UP);
        assert_contains(rig->log->str, "failed: power off h2");
        assert_h2_stays_because(rig, "not tried again");
        assert_trace(rig, "");
    }
}
END_TEST

START_TEST(a_host_that_does_not_power_on_is_reported_and_still_remembered)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, quiet);

    empty_h2(rig);
    rig->hosts[1].ignores_power = true;
    rig_vm(rig, "b")->cpu_used = 6;
    rig_run(rig, 20 * MINUTE_MS);
    ck_assert_int_gt(rig_count(rig->trace, "on h2"), 2);
    ck_assert_int_eq(rig_count(rig->trace, "migrate"), 0);
    ck_assert_int_eq(rig_count(rig->log, "failed: power on h2: it did not power on"), 1);
    ck_assert_int_eq(h2_status(rig).power, POWER_OFF);
}
END_TEST

START_TEST(a_booting_host_is_not_up_until_libvirt_answers_too)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, quiet);

    empty_h2(rig);
    rig->hosts[1].unreachable = true;
    rig_do(rig, (Event){.type = EVENT_POWER_ON, .request.host = "h2"});
    rig_run(rig, 2 * MINUTE_MS);
    ck_assert_int_eq(h2_status(rig).power, POWER_STARTING);
    rig->hosts[1].unreachable = false;
    rig_run(rig, 10 * SECOND_MS);
    ck_assert_int_eq(h2_status(rig).state, HOST_UP);
}
END_TEST

START_TEST(a_host_that_boots_by_itself_serves_for_its_minimum_time)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, quiet);

    empty_h2(rig);
    rig_run(rig, 10 * SECOND_MS);
    rig_boot(&rig->hosts[1]);
    rig_run(rig, 10 * MINUTE_MS);
    ck_assert_int_eq(h2_status(rig).state, HOST_UP);
    assert_h2_stays_because(rig, "power.min_on_time");
    rig_run(rig, 8 * MINUTE_MS);
    assert_trace(rig, "1220s off h2\n");
}
END_TEST

START_TEST(cycles_are_limited_over_a_restart)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, quiet);

    rig->world->settings->power.max_cycles_per_day = 1;
    empty_h2(rig);
    rig_do(rig, (Event){.type = EVENT_POWER_ON, .request.host = "h2"});
    rig_run(rig, MINUTE_MS);
    rig_restart(rig);
    rig_run(rig, HOUR_MS);
    assert_trace(rig, "185s on h2\n");
    assert_h2_stays_because(rig, "power.max_cycles_per_day");
}
END_TEST

START_TEST(a_host_that_placerd_did_not_stop_is_not_powered_on)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, quiet);

    rig_vm(rig, "b")->host = 0;
    rig_vm(rig, "b")->cpu_used = 6;
    rig_run(rig, 15 * SECOND_MS);
    rig->hosts[1].off = true;
    rig_run(rig, HOUR_MS);
    assert_trace(rig, "");
}
END_TEST

START_TEST(the_wake_path_must_be_proved_and_stay_the_same)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, quiet);

    rig->world->settings->power.require_test = true;
    rig_vm(rig, "b")->host = 0;
    rig_run(rig, 10 * MINUTE_MS);
    rig_assert_refused(rig, (Event){.type = EVENT_POWER_OFF, .request.host = "h2"}, "power test");
    rig_do(rig, (Event){.type = EVENT_POWER_TEST, .request.host = "h2"});
    rig_run(rig, 20 * SECOND_MS);
    assert_trace(rig, "600s off h2\n600s on h2\n");
    rig_restart(rig);
    ck_assert(h2_status(rig).wake_proved);
    g_array_index(rig->config->hosts, HostConfig, 1).wake_path[0] = 'x';
    ck_assert(!h2_status(rig).wake_proved);
}
END_TEST

START_TEST(the_machine_that_placerd_runs_on_stays_on)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, quiet);

    rig->config->boot_id = g_strdup("h2");
    rig_run(rig, HOUR_MS);
    rig_assert_refused(rig, (Event){.type = EVENT_POWER_TEST, .request.host = "h2"},
                       "placerd runs on it");
    assert_trace(rig, "");
}
END_TEST

START_TEST(a_host_with_a_second_definition_stays_on)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, quiet);
    Vm left_behind = vm_make(vm_spec_ref(rig_vm(rig, "a")->spec), 1);

    left_behind.state = VM_STOPPED;
    snapshot_add_vm(rig->world, left_behind);
    rig_run(rig, HOUR_MS);
    assert_trace(rig, "");
    assert_h2_stays_because(rig, "second definition of a");
}
END_TEST

START_TEST(emptying_and_powering_off_are_approved_as_one)
{
    g_autoptr(Rig) rig = rig_new(MODE_APPROVE, quiet);

    rig_run(rig, 5 * MINUTE_MS);
    assert_trace(rig, "");
    rig_do(rig, (Event){.type = EVENT_APPROVE, .id = 2});
    rig_end_call(rig, true, RESULT_DONE);
    assert_trace(rig, "300s migrate b h2>h1\n300s finish b h2>h1\n300s off h2\n");
}
END_TEST

START_TEST(a_host_whose_emptying_fails_stays_on)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, quiet);

    rig_run(rig, 185 * SECOND_MS);
    rig_end_call(rig, false, RESULT_FAILED);
    rig_run(rig, 5 * MINUTE_MS);
    assert_trace(rig, "180s migrate b h2>h1\n");
    assert_contains(rig->log->str, "#2 dropped: power off h2: it needed #1 to succeed");
}
END_TEST

/* h2 has been asked to power off, and carries on as before. */
static Rig *rig_with_h2_lingering(void)
{
    Rig *rig = rig_new(MODE_ACTIVE, quiet);

    rig->hosts[1].ignores_power = true;
    empty_h2(rig);
    return rig;
}

START_TEST(a_host_that_goes_down_at_the_last_moment_is_remembered)
{
    g_autoptr(Rig) rig = rig_with_h2_lingering();

    rig_run(rig, 10 * MINUTE_MS - 2 * SECOND_MS);
    rig->hosts[1].silent = true;
    rig_run(rig, MINUTE_MS);
    ck_assert_int_eq(h2_status(rig).power, POWER_OFF);
}
END_TEST

START_TEST(a_clock_set_forward_does_not_return_a_stopping_host_to_service)
{
    g_autoptr(Rig) rig = rig_with_h2_lingering();

    rig->now.wall_ms += HOUR_MS;
    rig_restart(rig);
    rig_run(rig, 9 * MINUTE_MS);
    ck_assert_int_eq(h2_status(rig).power, POWER_STOPPING);
}
END_TEST

START_TEST(a_host_that_is_cut_off_with_its_bmc_is_not_taken_for_off)
{
    g_autoptr(Rig) rig = rig_with_h2_lingering();

    rig->hosts[1].silent = rig->hosts[1].unreachable = rig->hosts[1].bmc_unreachable = true;
    rig_run(rig, 2 * MINUTE_MS);
    ck_assert_int_eq(h2_status(rig).power, POWER_STOPPING);
}
END_TEST

START_TEST(only_silence_since_the_request_shows_that_a_host_is_off)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, quiet);

    rig->hosts[1].no_bmc = true;
    rig_run(rig, 165 * SECOND_MS);
    rig->hosts[1].silent = true;
    rig_run(rig, 20 * SECOND_MS);
    rig_end_call(rig, true, RESULT_DONE);
    rig_run(rig, 25 * SECOND_MS);
    ck_assert_int_eq(h2_status(rig).power, POWER_STOPPING);
    rig_run(rig, 10 * SECOND_MS);
    ck_assert_int_eq(h2_status(rig).power, POWER_OFF);
}
END_TEST

START_TEST(a_false_off_returns_no_host_to_service_even_across_a_restart)
{
    g_autoptr(Rig) rig = rig_with_h2_lingering();
    RigHost *h2 = &rig->hosts[1];

    h2->reads_off = h2->unreachable = h2->silent = true;
    rig_run(rig, 10 * SECOND_MS);
    ck_assert_int_eq(h2_status(rig).power, POWER_OFF);
    rig->now.wall_ms += HOUR_MS;
    rig_restart(rig);
    h2->reads_off = h2->unreachable = h2->silent = false;
    rig_run(rig, 9 * MINUTE_MS);
    ck_assert_int_eq(h2_status(rig).power, POWER_STOPPING);
    rig_run(rig, 2 * MINUTE_MS);
    ck_assert_int_eq(h2_status(rig).state, HOST_UP);
}
END_TEST

START_TEST(a_host_that_reboots_need_not_wait_for_the_time_out)
{
    g_autoptr(Rig) rig = rig_with_h2_lingering();

    rig->hosts[1].off = rig->hosts[1].bmc_unreachable = true;
    rig_run(rig, MINUTE_MS);
    rig_boot(&rig->hosts[1]);
    rig_run(rig, 10 * SECOND_MS);
    ck_assert_int_eq(h2_status(rig).state, HOST_UP);
}
END_TEST

START_TEST(a_host_that_rebooted_just_before_the_request_is_still_going_down)
{
    g_autoptr(Rig) rig = rig_with_h2_lingering();

    rig_boot(&rig->hosts[1]);
    rig_run(rig, 9 * MINUTE_MS);
    ck_assert_int_eq(h2_status(rig).power, POWER_STOPPING);
}
END_TEST

static guint count_alarms(Rig *rig)
{
    g_autoptr(Status) status = controller_status(rig->controller, rig->now);

    return status->alarms->len;
}

START_TEST(the_alarm_about_a_silent_host_that_did_not_power_on_lasts_until_it_reports)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, quiet);

    rig_run(rig, 15 * SECOND_MS);
    rig->hosts[1].off = rig->hosts[1].ignores_power = true;
    rig_run(rig, MINUTE_MS);
    rig_do(rig, (Event){.type = EVENT_POWER_ON, .request.host = "h2"});
    rig_run(rig, 3 * HOUR_MS);
    rig_restart(rig);
    ck_assert_uint_eq(count_alarms(rig), 1);
    rig_boot(&rig->hosts[1]);
    rig_run(rig, 10 * SECOND_MS);
    ck_assert_uint_eq(count_alarms(rig), 0);
}
END_TEST

/* h2 is empty and has passed the test. */
static Rig *rig_with_h2_tested(void)
{
    Rig *rig = rig_new(MODE_ACTIVE, quiet);

    rig->world->settings->power.require_test = true;
    rig_vm(rig, "b")->host = 0;
    rig_run(rig, 10 * MINUTE_MS);
    rig_do(rig, (Event){.type = EVENT_POWER_TEST, .request.host = "h2"});
    rig_run(rig, 20 * SECOND_MS);
    ck_assert(h2_status(rig).wake_proved);
    return rig;
}

START_TEST(a_proof_lapses_when_the_name_goes_to_another_machine)
{
    g_autoptr(Rig) rig = rig_with_h2_tested();

    rig_boot(&rig->hosts[1]);
    rig->hosts[1].facts->uuid = g_strdup("another");
    rig_run(rig, 10 * SECOND_MS);
    ck_assert(!h2_status(rig).wake_proved);
}
END_TEST

START_TEST(a_proof_lapses_when_an_accepted_request_has_no_effect)
{
    g_autoptr(Rig) rig = rig_with_h2_tested();

    rig->hosts[1].ignores_power = true;
    rig_do(rig, (Event){.type = EVENT_POWER_OFF, .request.host = "h2"});
    rig_run(rig, 11 * MINUTE_MS);
    ck_assert(!h2_status(rig).wake_proved);
}
END_TEST

START_TEST(a_stored_proof_that_names_no_machine_does_not_count)
{
    g_autoptr(Rig) rig = rig_with_h2_tested();

    g_hash_table_replace(rig->store, g_strdup("host/h2"), g_strdup("{'proved_path': <'bmc'>}"));
    rig_restart(rig);
    ck_assert(!h2_status(rig).wake_proved);
}
END_TEST

START_TEST(a_host_that_keeps_its_boot_id_passes_the_test_only_if_it_is_meant_to)
{
    for (int meant = 0; meant <= 1; meant++) {
        g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, quiet);
        RigHost *h2 = &rig->hosts[1];

        g_array_index(rig->config->hosts, HostConfig, 1).keeps_boot_id = meant;
        rig->world->settings->power.require_test = true;
        rig->world->settings->power.wake_timeout_ms = HOUR_MS;
        h2->no_bmc = h2->ignores_power = true;
        rig_vm(rig, "b")->host = 0;
        rig_run(rig, 10 * MINUTE_MS);
        rig_do(rig, (Event){.type = EVENT_POWER_TEST, .request.host = "h2", .request.force = true});
        h2->off = true;
        rig_run(rig, 20 * MINUTE_MS);
        rig_restart(rig);
        rig_run(rig, 20 * MINUTE_MS);
        h2->off = false;
        rig_run(rig, 20 * SECOND_MS);
        ck_assert_int_eq(h2_status(rig).state, HOST_UP);
        ck_assert_int_eq(h2_status(rig).wake_proved, meant);
        ck_assert_int_eq(rig_count(rig->log, "without a new boot id"), !meant);
    }
}
END_TEST

SUITE(control_power, the_alarm_about_a_silent_host_that_did_not_power_on_lasts_until_it_reports,
      a_false_off_returns_no_host_to_service_even_across_a_restart,
      a_host_that_reboots_need_not_wait_for_the_time_out,
      a_host_that_rebooted_just_before_the_request_is_still_going_down,
      a_proof_lapses_when_the_name_goes_to_another_machine,
      a_proof_lapses_when_an_accepted_request_has_no_effect,
      a_stored_proof_that_names_no_machine_does_not_count,
      a_host_that_keeps_its_boot_id_passes_the_test_only_if_it_is_meant_to,
      a_host_that_goes_down_at_the_last_moment_is_remembered,
      a_clock_set_forward_does_not_return_a_stopping_host_to_service,
      a_host_that_is_cut_off_with_its_bmc_is_not_taken_for_off,
      only_silence_since_the_request_shows_that_a_host_is_off,
      a_surplus_host_powers_off_after_the_hold_and_on_for_an_overload_after_a_restart,
      the_hold_starts_again_when_load_returns, a_host_that_does_not_power_off_returns_to_service,
      a_host_that_does_not_power_on_is_reported_and_still_remembered,
      a_booting_host_is_not_up_until_libvirt_answers_too,
      a_host_that_boots_by_itself_serves_for_its_minimum_time, cycles_are_limited_over_a_restart,
      a_host_that_placerd_did_not_stop_is_not_powered_on,
      the_wake_path_must_be_proved_and_stay_the_same, the_machine_that_placerd_runs_on_stays_on,
      a_host_with_a_second_definition_stays_on, emptying_and_powering_off_are_approved_as_one,
      a_host_whose_emptying_fails_stays_on)
