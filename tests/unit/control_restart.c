/* Restarting the guests of a fenced host exactly once, and that host's return. */
#include "tests/unit/control_rig_recovery.h"

/* h1 is fenced, and the start of `a` on h2 is under way. */
static Rig *rig_new_starting(void)
{
    Rig *rig = rig_new_protected(RECOVERY_MANUAL);

    rig->autostart = true;
    rig_run(rig, RIG_REPORT_MS);
    rig_freeze(rig, H1);
    rig_recover_until_start(rig, "h1");
    assert_steps(rig, "fence h1/1, start a h2");
    return rig;
}

static void power_on(Rig *rig, const char *host)
{
    rig_do(rig, (Event){.type = EVENT_POWER_ON, .request.host = host});
}

START_TEST(a_returning_host_starts_nothing_and_loses_its_stale_definition)
{
    g_autoptr(Rig) rig = rig_new_starting();

    rig_settle(rig, MINUTE_MS);
    assert_no_alarm(rig);
    power_on(rig, "h1");
    assert_copies(rig, "a", "h1 stopped, h2 running");
    rig_restart(rig);
    rig_settle(rig, 2 * MINUTE_MS);
    assert_steps(rig, "finish a h2, on h1, undefine a h1, give back idle h1");
    assert_copies(rig, "a", "h2 running");
    assert_no_alarm(rig);
}

START_TEST(a_guest_that_was_shut_down_on_its_new_host_is_not_taken_back)
{
    g_autoptr(Rig) rig = rig_new_starting();

    rig_settle(rig, MINUTE_MS);
    rig_copy(rig, "a", H2)->state = VM_STOPPED;
    rig_run(rig, MINUTE_MS);
    power_on(rig, "h1");
    rig_settle(rig, 2 * MINUTE_MS);
    assert_copies(rig, "a", "h2 stopped");
}

START_TEST(a_fenced_host_stays_off_though_it_is_needed)
{
    g_autoptr(Rig) rig = rig_new_starting();

    rig_settle(rig, MINUTE_MS);
    assert_steps(rig, "finish a h2");
    rig->config->settings->power.enabled = true;
    rig->config->settings->power.min_hosts_on = 4;
    rig->config->settings->power.min_off_ms = 0;
    rig_host_config(rig, H1)->spec->can_power = true;
    rig_restart(rig);
    rig_settle(rig, 5 * MINUTE_MS);
    assert_steps(rig, "");

    g_autoptr(Status) status = controller_status(rig->controller, rig->now);
    const HostStatus *h1 = &g_array_index(status->hosts, HostStatus, H1);

    ck_assert(h1->fenced && h1->state == HOST_OFF && status->saved_watts == 0);
    assert_contains(h1->stay_note, "only `placerctl power on`");
}

START_TEST(a_locked_disk_is_waited_for_on_the_same_host)
{
    g_autoptr(Rig) rig = rig_new_starting();

    rig->start_error = DISK_LOCKED ": Failed to get \"write\" lock";
    for (int second = 0; second < 90; second++) {
        if (rig->calls->len > 0)
            rig_end_call(rig, false, RESULT_FAILED);
        rig_run(rig, SECOND_MS);
    }
    assert_verdict(rig, "a", "h1", "waiting: " DISK_LOCKED);
    ck_assert_int_ge(rig_count(rig->trace, "start a h2"), 5);
    ck_assert_int_le(rig_count(rig->trace, "start a"), 30);
    rig_settle(rig, 20 * SECOND_MS);
    assert_copies(rig, "a", "h1 stopped, h2 running");
}

START_TEST(a_lock_that_stays_is_an_alarm_and_is_tried_ever_less_often)
{
    g_autoptr(Rig) rig = rig_new_starting();

    rig->start_error = DISK_LOCKED;
    for (int report = 0; report < 180; report++) {
        if (rig->calls->len > 0)
            rig_end_call(rig, false, RESULT_FAILED);
        rig_run(rig, RIG_REPORT_MS);
    }
    ck_assert_int_lt(rig_count(rig->trace, "start a"), 45);
    assert_alarm(rig, DISK_LOCKED);
}

START_TEST(another_host_is_tried_only_once_the_failed_start_is_known_not_to_run)
{
    for (int runs = 0; runs < 2; runs++) {
        g_autoptr(Rig) rig = rig_new_starting();

        rig->hosts[H2].unreachable = true;
        rig_end_call(rig, runs, RESULT_FAILED);
        rig_settle(rig, 3 * MINUTE_MS);
        assert_steps(rig, "");
        rig_assert_refused(rig, (Event){.type = EVENT_CANCEL, .request.vm = "a"},
                           "may be running on h2");
        rig->hosts[H2].unreachable = false;
        rig_settle(rig, MINUTE_MS);
        assert_steps(rig, runs ? "finish a h2" : "start a h3, finish a h3");
    }
}

START_TEST(a_target_that_dies_during_the_start_must_be_fenced_too)
{
    g_autoptr(Rig) rig = rig_new_starting();

    rig_freeze(rig, H2);
    rig_end_call(rig, true, RESULT_FAILED);
    rig_settle(rig, 3 * MINUTE_MS);
    assert_steps(rig, "");
    rig_do(rig, RECOVER("h2"));
    rig_settle(rig, MINUTE_MS);
    assert_verdict(rig, "a", "h1", "protected");
    assert_verdict(rig, "b", "h2", "protected");
}

START_TEST(a_restart_waits_for_a_silent_host_that_could_be_running_the_guest)
{
    g_autoptr(Rig) rig = rig_new_protected(RECOVERY_MANUAL);

    rig->hosts[H4].silent = true;
    rig_run(rig, 3 * MINUTE_MS);
    rig_kill(rig, H1);
    rig_do(rig, RECOVER("h1"));
    rig_settle(rig, 2 * MINUTE_MS);
    assert_steps(rig, "fence h1/1");
    assert_verdict(rig, "a", "h1", "blocked: h4 is silent too");
    rig_do(rig, (Event){.type = EVENT_RESUME, .request.accept_silence = true});
    rig_settle(rig, MINUTE_MS);
    assert_steps(rig, "start a h2, finish a h2");
}

START_TEST(a_restart_waits_while_another_guest_writes_to_the_disk)
{
    g_autoptr(Rig) rig = rig_new_protected(RECOVERY_MANUAL);

    strings_add(&rig_edit(rig_vm(rig, "a"))->exclusive_disks, "nbd://store/a");
    rig_run(rig, RIG_REPORT_MS);
    rig_kill(rig, H1);
    strings_add(&rig_edit(rig_vm(rig, "d"))->exclusive_disks, "nbd://store/a");
    rig_do(rig, RECOVER("h1"));
    rig_settle(rig, 2 * MINUTE_MS);
    assert_steps(rig, "fence h1/1");
    assert_verdict(rig, "a", "h1", "blocked: d is active, and writes to its disk");
    rig_vm(rig, "d")->state = VM_STOPPED;
    rig_settle(rig, MINUTE_MS);
    assert_verdict(rig, "a", "h1", "protected");
}

START_TEST(a_guest_that_starts_nowhere_is_unresolved_until_it_is_cancelled)
{
    g_autoptr(Rig) rig = rig_new_protected(RECOVERY_MANUAL);

    rig_edit(rig_vm(rig, "a"))->memory_bytes = 62 * GIB;
    rig_host_config(rig, H1)->spec->memory_bytes = 128 * GIB;
    for (int host = H2; host <= H4; host++)
        rig_host_config(rig, host)->spec->memory_bytes = 32 * GIB;
    rig_restart(rig);
    rig_run(rig, 20 * SECOND_MS);
    rig_kill(rig, H1);
    rig_do(rig, RECOVER("h1"));
    rig_settle(rig, MINUTE_MS);
    assert_verdict(rig, "a", "h1", "blocked: a is not restarted");
    ck_assert_int_eq(controller_plan(rig->controller)->unresolved->len, 1);
    rig_do(rig, (Event){.type = EVENT_CANCEL, .request.vm = "a"});
    rig_settle(rig, MINUTE_MS);
    ck_assert_int_eq(controller_plan(rig->controller)->unresolved->len, 0);
    assert_steps(rig, "fence h1/1");
}

START_TEST(a_guest_in_mid_migration_ends_up_running_once)
{
    static const struct {
        const char *dead;
        bool switched, source_kept;
        const char *copies; /* a pattern; `?` is any host that the planner chooses */
    } cases[] = {
        {"h1", false, true, "h? running"}, {"h1", true, true, "h3 running"},
        {"h3", false, true, "h1 running"}, {"h3", true, true, "h1 running"},
        {"h3", true, false, "h1 running"},
    };

    for (size_t i = 0; i < 2 * G_N_ELEMENTS(cases); i++) {
        g_autoptr(Rig) rig = rig_new_protected(RECOVERY_MANUAL);
        const char *dead = cases[i / 2].dead;

        rig_vm(rig, "c")->state = VM_STOPPED;
        rig_do(rig, (Event){.type = EVENT_MIGRATE, .request = {"a", "h3"}});
        rig_run(rig, RIG_REPORT_MS);
        if (cases[i / 2].switched) {
            rig_vm(rig, "a")->host = H3;
            rig_vm(rig, "a")->migrating_to = NO_HOST;
            if (cases[i / 2].source_kept)
                rig_add_copy(rig, "a", H1, VM_STOPPED);
        }
        rig_kill(rig, snapshot_find_host(rig->world, dead, NULL));
        rig_end_call(rig, false, RESULT_FAILED);
        if (i % 2)
            rig_restart(rig);
        rig_run(rig, RIG_REPORT_MS);
        rig_do(rig, RECOVER(dead));
        rig_settle(rig, 2 * MINUTE_MS);
        power_on(rig, dead);
        rig_settle(rig, 2 * MINUTE_MS);
        assert_text(rig, rig_copies(rig, "a"), g_pattern_match_simple(cases[i / 2].copies, text));
        assert_no_alarm(rig);
    }
}

/* Returns false if the recovery and the host's return store fewer steps than that. */
static bool recover_with_crash(int step, bool loses_commands)
{
    g_autoptr(Rig) rig = rig_new_protected(RECOVERY_MANUAL);

    rig->hosts[H1].devices[0] = DEVICE_SILENT;
    rig->autostart = true;
    rig_run(rig, RIG_REPORT_MS);
    rig_freeze(rig, H1);
    rig->crash_in = step;
    rig->crash_loses_commands = loses_commands;
    rig_do(rig, RECOVER("h1"));
    rig_settle(rig, 2 * MINUTE_MS);
    rig_reboot(rig, H1);
    rig_settle(rig, MINUTE_MS);

    g_autofree char *copies = rig_copies(rig, "a");
    g_autofree char *alarms = rig_alarms(rig);

    ck_assert_msg(g_pattern_match_simple("h? running", copies) && !*alarms &&
                      rig_vm(rig, "idle")->state == VM_RUNNING && rig_first_open_id(rig) == 0,
                  "a crash at step %d left a on %s\n%s%s%.2000s", step, copies, alarms,
                  rig->trace->str, rig->log->str);
    return rig->crash_in == 0;
}

START_TEST(a_recovery_survives_a_crash_of_placerd_at_each_step)
{
    for (int loses_commands = 0; loses_commands < 2; loses_commands++) {
        int step = 1;

        while (recover_with_crash(step, loses_commands))
            step++;
        ck_assert_int_gt(step, 10);
    }
}

SUITE(control_restart, a_returning_host_starts_nothing_and_loses_its_stale_definition,
      a_guest_that_was_shut_down_on_its_new_host_is_not_taken_back,
      a_fenced_host_stays_off_though_it_is_needed, a_locked_disk_is_waited_for_on_the_same_host,
      a_lock_that_stays_is_an_alarm_and_is_tried_ever_less_often,
      another_host_is_tried_only_once_the_failed_start_is_known_not_to_run,
      a_target_that_dies_during_the_start_must_be_fenced_too,
      a_restart_waits_for_a_silent_host_that_could_be_running_the_guest,
      a_restart_waits_while_another_guest_writes_to_the_disk,
      a_guest_that_starts_nowhere_is_unresolved_until_it_is_cancelled,
      a_guest_in_mid_migration_ends_up_running_once,
      a_recovery_survives_a_crash_of_placerd_at_each_step)
