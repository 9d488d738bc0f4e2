#include "tests/unit/control_rig.h"

/* h1 is at 90 %, and only moving b to h2 helps. */
static const char busy[] =
    "settings: {failover: 0, window: 1m, interval: 10s, tolerance: 1,\n"
    "           migration: {timeout: 2m}}\n"
    "hosts: [{name: h1, cpus: 10, memory: 64GiB},\n"
    "        {name: h2, cpus: 10, memory: 64GiB}]\n"
    "vms: [{name: a, host: h1, vcpus: 8, memory: 1GiB, cpu_used: 5, movable: never},\n"
    "      {name: b, host: h1, vcpus: 8, memory: 1GiB, cpu_used: 4}]\n";

static Rig *rig_in_mid_move(void)
{
    Rig *rig = rig_new(MODE_ACTIVE, busy);

    rig_run(rig, 65 * SECOND_MS);
    assert_trace(rig, "60s migrate b h1>h2\n");
    return rig;
}

START_TEST(overload_is_relieved_once_the_window_is_full)
{
    g_autoptr(Rig) rig = rig_in_mid_move();

    rig_end_call(rig, true, RESULT_DONE);
    rig_run(rig, HOUR_MS);
    assert_trace(rig, "65s finish b h1>h2\n");
    assert_contains(rig->log->str, "h1 is overloaded: CPU at 90% over the last 1m, above 80%");
    assert_contains(rig->log->str, "#1 done in 5s: migrate b from h1 to h2");
    ck_assert(!g_hash_table_contains(rig->store, "task/1"));
}
END_TEST

START_TEST(one_spike_is_no_overload)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, busy);

    rig_vm(rig, "b")->cpu_used = 2;
    rig_run(rig, 2 * MINUTE_MS);
    rig_vm(rig, "b")->cpu_used = 5;
    rig_run(rig, RIG_REPORT_MS);
    rig_vm(rig, "b")->cpu_used = 2;
    rig_run(rig, 2 * MINUTE_MS);
    assert_trace(rig, "");
}
END_TEST

START_TEST(a_new_vms_first_sample_is_no_overload)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, busy);

    rig_vm(rig, "b")->host = NO_HOST;
    rig_run(rig, 2 * MINUTE_MS);
    rig_vm(rig, "b")->host = 0;
    rig_run(rig, MINUTE_MS);
    /* 5 + 4 * n / 6 passes 8 at the fifth sample. */
    assert_trace(rig, "170s migrate b h1>h2\n");
}
END_TEST

START_TEST(the_hosts_own_load_counts_unless_told_not_to)
{
    for (int counts = 0; counts < 2; counts++) {
        g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, busy);

        g_array_index(rig->config->hosts, HostConfig, 0).count_host_load = counts;
        rig_vm(rig, "a")->cpu_used = 0;
        rig->world->hosts[0].cpu_other = 5;
        rig_run(rig, 65 * SECOND_MS);
        assert_trace(rig, counts ? "60s migrate b h1>h2\n" : "");
    }
}
END_TEST

START_TEST(a_silent_host_is_no_target_until_its_window_has_filled_again)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, busy);

    rig_run(rig, 15 * SECOND_MS);
    rig->hosts[1].silent = true;
    rig_run(rig, 5 * MINUTE_MS);
    assert_trace(rig, "");
    ck_assert_int_eq(rig_count(rig->log, "h2 has not reported for 30s"), 1);
    rig->hosts[1].silent = false;
    rig_run(rig, 70 * SECOND_MS);
    assert_trace(rig, "370s migrate b h1>h2\n");
}
END_TEST

START_TEST(a_vm_in_mid_move_counts_once)
{
    g_autoptr(Rig) rig = rig_in_mid_move();

    rig_run(rig, 30 * SECOND_MS);

    g_autoptr(Snapshot) snapshot = controller_snapshot(rig->controller, rig->now);

    ck_assert_int_eq(snapshot->vm_count, 2);
    ck_assert_int_eq(snapshot->vms[1].host, 0);
    ck_assert_int_eq(snapshot->vms[1].migrating_to, 1);
    assert_trace(rig, "");
}
END_TEST

START_TEST(an_error_does_not_prove_failure)
{
    g_autoptr(Rig) rig = rig_in_mid_move();

    rig_end_call(rig, true, RESULT_FAILED);
    assert_trace(rig, "65s finish b h1>h2\n");
    assert_contains(rig->log->str, "#1 done");
}
END_TEST

START_TEST(a_failed_pair_backs_off_for_longer_each_time)
{
    g_autoptr(Rig) rig = rig_in_mid_move();

    rig_end_call(rig, false, RESULT_FAILED);
    assert_contains(rig->log->str, "#1 failed: migrate b from h1 to h2: libvirt said no");
    rig_run(rig, 610 * SECOND_MS);
    assert_trace(rig, "665s migrate b h1>h2\n");
    rig_end_call(rig, false, RESULT_FAILED);
    rig_restart(rig);
    rig_run(rig, 1190 * SECOND_MS);
    assert_trace(rig, "");
    rig_run(rig, 30 * SECOND_MS);
    ck_assert_int_eq(rig_count(rig->trace, "migrate b"), 1);
}
END_TEST

START_TEST(a_move_past_its_deadline_is_aborted)
{
    g_autoptr(Rig) rig = rig_in_mid_move();

    rig_run(rig, 2 * MINUTE_MS);
    assert_trace(rig, "180s abort b h1>h2\n");
    rig_end_call(rig, false, RESULT_FAILED);
    assert_contains(rig->log->str, "aborted at its deadline");
}
END_TEST

START_TEST(a_restart_finishes_an_open_move_and_keeps_the_cooldown)
{
    g_autoptr(Rig) rig = rig_in_mid_move();

    rig_restart(rig);
    rig_run(rig, 20 * SECOND_MS);
    rig_end_call(rig, true, RESULT_DONE);
    rig_run(rig, 5 * SECOND_MS);
    assert_trace(rig, "86s finish b h1>h2\n");

    rig_restart(rig);
    rig_run(rig, 10 * SECOND_MS);

    g_autoptr(Snapshot) snapshot = controller_snapshot(rig->controller, rig->now);
    const Vm *vm = &snapshot->vms[snapshot_find_vm(snapshot, "b", NULL)];

    ck_assert_int_eq(vm->cooldown_ms, 15 * MINUTE_MS - 14 * SECOND_MS);
}
END_TEST

START_TEST(a_clock_set_back_does_not_lengthen_a_cooldown)
{
    g_autoptr(Rig) rig = rig_in_mid_move();

    rig_end_call(rig, true, RESULT_DONE);
    rig->now.wall_ms -= 100 * DAY_MS;
    rig_restart(rig);
    rig_run(rig, 15 * MINUTE_MS);

    g_autoptr(Snapshot) snapshot = controller_snapshot(rig->controller, rig->now);

    ck_assert_int_eq(snapshot->vms[snapshot_find_vm(snapshot, "b", NULL)].cooldown_ms, 0);
}
END_TEST

START_TEST(an_unknown_outcome_is_never_guessed)
{
    g_autoptr(Rig) rig = rig_in_mid_move();

    rig->hosts[1].unreachable = true;
    rig_end_call(rig, true, RESULT_FAILED);
    rig_run(rig, 10 * MINUTE_MS);
    assert_trace(rig, "");

    g_autoptr(Status) status = controller_status(rig->controller, rig->now);

    ck_assert_int_eq(status->alarms->len, 1);
    assert_contains(status->alarms->pdata[0], "the outcome is unknown");
    rig->hosts[1].unreachable = false;
    rig_run(rig, 5 * SECOND_MS);
    assert_trace(rig, "668s finish b h1>h2\n");
}
END_TEST

START_TEST(dry_run_does_not_tidy_up_after_an_active_run)
{
    g_autoptr(Rig) rig = rig_in_mid_move();

    rig->config->mode = MODE_DRY_RUN;
    rig_restart(rig);
    rig_run(rig, 10 * MINUTE_MS);
    rig_end_call(rig, true, RESULT_DONE);
    rig_run(rig, 10 * MINUTE_MS);
    assert_trace(rig, "");
}
END_TEST

START_TEST(a_vm_on_two_hosts_raises_an_alarm_and_is_left_alone)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, busy);
    Vm duplicate = vm_make(vm_spec_ref(rig_vm(rig, "b")->spec), 1);

    snapshot_add_vm(rig->world, duplicate);
    rig_run(rig, 10 * MINUTE_MS);
    assert_trace(rig, "");
    ck_assert_int_eq(rig_count(rig->log, "b is running on more than one host (h1, h2)"), 1);

    g_autoptr(Status) status = controller_status(rig->controller, rig->now);

    ck_assert_int_eq(g_array_index(status->hosts, HostStatus, 0).active_vms, 2);
    ck_assert_int_eq(g_array_index(status->hosts, HostStatus, 1).active_vms, 1);
}
END_TEST

START_TEST(a_vm_that_somebody_else_moved_is_not_moved_straight_back)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, busy);

    rig_vm(rig, "b")->host = 1;
    rig_run(rig, 2 * MINUTE_MS);
    rig_vm(rig, "b")->host = 0;
    rig_run(rig, 16 * MINUTE_MS);
    assert_trace(rig, "1030s migrate b h1>h2\n");
}
END_TEST

START_TEST(nothing_begins_while_state_cannot_be_stored)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, busy);

    rig_do(rig,
           (Event){.type = EVENT_HOLD, .hold.kind = HOLD_STORE, .hold.reason = "the disk is full"});
    rig_run(rig, 5 * MINUTE_MS);
    rig_assert_refused(rig, (Event){.type = EVENT_MIGRATE, .request.vm = "b"}, "the disk is full");
    assert_trace(rig, "");
    rig_do(rig, (Event){.type = EVENT_HOLD, .hold.kind = HOLD_STORE});
    rig_run(rig, SECOND_MS);
    assert_trace(rig, "300s migrate b h1>h2\n");
}
END_TEST

START_TEST(a_new_leader_waits_for_reports_of_what_the_last_one_did)
{
    for (int quiet_s = 0; quiet_s <= 20; quiet_s += 20) {
        g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, busy);

        rig_do(rig,
               (Event){.type = EVENT_HOLD, .hold.kind = HOLD_STANDBY, .hold.reason = "two leads"});
        rig_run(rig, 302 * SECOND_MS);
        rig_assert_refused(rig, (Event){.type = EVENT_PAUSE}, "two leads");
        rig_do(rig, (Event){.type = EVENT_HOLD,
                            .hold.kind = HOLD_STANDBY,
                            .hold.changed_ms = rig->now.ms - quiet_s * SECOND_MS});
        rig_run(rig, 15 * SECOND_MS);
        assert_trace(rig, quiet_s ? "302s migrate b h1>h2\n" : "310s migrate b h1>h2\n");
    }
}
END_TEST

static void assert_one_alarm(Rig *rig, const char *part)
{
    g_autoptr(Status) status = controller_status(rig->controller, rig->now);

    ck_assert_int_eq(status->alarms->len, 1);
    assert_contains(status->alarms->pdata[0], part);
    ck_assert_int_eq(rig_count(rig->log, "#1 needs attention"), 1);
}

START_TEST(a_move_that_outlives_its_abort_raises_an_alarm_and_is_abandoned_only_for_a_lost_host)
{
    g_autoptr(Rig) rig = rig_in_mid_move();

    rig_run(rig, 140 * SECOND_MS);
    ck_assert_int_eq(rig_count(rig->log, "needs attention"), 0);
    rig_run(rig, HOUR_MS);
    assert_one_alarm(rig,
                     "still under way; it should have ended by now; check that libvirt answers");
    rig_do(rig, (Event){.type = EVENT_CANCEL, .id = 1});
    ck_assert_int_eq(rig_first_open_id(rig), 1);

    rig->hosts[1].unreachable = rig->hosts[1].silent = true;
    rig_vm(rig, "b")->state = VM_PAUSED;
    rig_run(rig, MINUTE_MS);
    rig_do(rig, (Event){.type = EVENT_CANCEL, .id = 1});
    assert_contains(rig->log->str, "abandoned by the operator");
    assert_one_alarm(rig, "#1 left b paused on h1");
}
END_TEST

START_TEST(failover_is_not_reported_short_while_a_first_report_may_be_on_its_way)
{
    g_autoptr(Rig) rig =
        rig_new(MODE_DRY_RUN,
                "settings: {failover: 1, interval: 10s}\n"
                "hosts: [{name: h1, cpus: 8, memory: 8GiB}, {name: h2, cpus: 8, memory: 8GiB}]\n"
                "vms: [{name: a, host: h1, vcpus: 1, memory: 1GiB}]\n");

    rig->hosts[1].silent = true;
    rig_run(rig, 50 * SECOND_MS);
    ck_assert_int_eq(rig_count(rig->log, "unresolved failover"), 0);
    rig_run(rig, MINUTE_MS);
    ck_assert_int_eq(rig_count(rig->log, "unresolved failover"), 1);
}
END_TEST

START_TEST(a_cancel_that_has_no_effect_raises_an_alarm_long_before_the_deadline)
{
    g_autoptr(Rig) rig = rig_in_mid_move();

    rig_do(rig, (Event){.type = EVENT_CANCEL, .id = 1});
    rig_run(rig, 31 * SECOND_MS);
    assert_one_alarm(rig, "as it was cancelled");
    rig_end_call(rig, false, RESULT_FAILED);
    rig_run(rig, 10 * SECOND_MS);

    g_autoptr(Status) status = controller_status(rig->controller, rig->now);

    ck_assert_int_eq(status->alarms->len, 0);
}
END_TEST

START_TEST(a_vm_that_stays_paused_at_the_switch_over_raises_an_alarm)
{
    g_autoptr(Rig) rig = rig_in_mid_move();

    rig_vm(rig, "b")->state = VM_PAUSED;
    rig_run(rig, 30 * SECOND_MS);
    assert_one_alarm(rig, "the guest has been paused on h1 for over 15s");
}
END_TEST

START_TEST(a_damaged_record_is_named)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, busy);
    g_autoptr(GArray) records = record_array_new();
    Record record = {g_strdup("host/h1"),
                     g_variant_parse(NULL, "{'power': <'dozing'>}", NULL, NULL, NULL), false};

    g_array_append_val(records, record);
    rig_assert_refused(rig, (Event){.type = EVENT_RESTORE, .records = records},
                       "host/h1 is damaged: its \"power\" is not understood");
}
END_TEST

SUITE(control_moves, overload_is_relieved_once_the_window_is_full, one_spike_is_no_overload,
      a_new_vms_first_sample_is_no_overload, the_hosts_own_load_counts_unless_told_not_to,
      a_silent_host_is_no_target_until_its_window_has_filled_again, a_vm_in_mid_move_counts_once,
      an_error_does_not_prove_failure, a_failed_pair_backs_off_for_longer_each_time,
      a_move_past_its_deadline_is_aborted, a_restart_finishes_an_open_move_and_keeps_the_cooldown,
      a_clock_set_back_does_not_lengthen_a_cooldown, an_unknown_outcome_is_never_guessed,
      dry_run_does_not_tidy_up_after_an_active_run,
      a_vm_on_two_hosts_raises_an_alarm_and_is_left_alone,
      a_vm_that_somebody_else_moved_is_not_moved_straight_back,
      nothing_begins_while_state_cannot_be_stored,
      a_new_leader_waits_for_reports_of_what_the_last_one_did,
      a_move_that_outlives_its_abort_raises_an_alarm_and_is_abandoned_only_for_a_lost_host,
      failover_is_not_reported_short_while_a_first_report_may_be_on_its_way,
      a_cancel_that_has_no_effect_raises_an_alarm_long_before_the_deadline,
      a_vm_that_stays_paused_at_the_switch_over_raises_an_alarm, a_damaged_record_is_named)
