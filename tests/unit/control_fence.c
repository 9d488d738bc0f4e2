/* What counts as proof that a host is off, and the test of a fence device. */
#include "tests/unit/control_rig_recovery.h"

#define RESTARTED "start a h2, finish a h2"

START_TEST(devices_are_tried_in_order_until_one_reads_off)
{
    static const struct {
        RigDevice first;
        const char *steps;
    } cases[] = {
        {DEVICE_WORKS, "fence h1/1, " RESTARTED},
        {DEVICE_SILENT, "fence h1/1, fence h1/2, " RESTARTED},
        {DEVICE_IGNORES, "fence h1/1, fence h1/2, " RESTARTED},
        {DEVICE_SWAPPED, "fence h1/1, fence h1/2, " RESTARTED},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Rig) rig = rig_new_protected(RECOVERY_MANUAL);

        rig->hosts[H1].devices[0] = cases[i].first;
        rig_freeze(rig, H1);
        rig_do(rig, RECOVER("h1"));
        rig_settle(rig, MINUTE_MS);
        assert_steps(rig, cases[i].steps);
        assert_copies(rig, "a", "h1 stopped, h2 running");
        assert_verdict(rig, "a", "h1", "protected");
        assert_no_alarm(rig);
    }
}

START_TEST(with_no_proof_nothing_restarts_until_the_operator_confirms)
{
    g_autoptr(Rig) rig = rig_new_protected(RECOVERY_MANUAL);

    rig->hosts[H1].devices[0] = rig->hosts[H1].devices[1] = DEVICE_SILENT;
    rig_kill(rig, H1);
    rig_do(rig, RECOVER("h1"));
    rig_settle(rig, 2 * MINUTE_MS);
    rig_restart(rig);
    rig_settle(rig, 2 * MINUTE_MS);
    assert_steps(rig, "fence h1/1, fence h1/2");
    assert_alarm(rig, "device 1: it is not off; device 2: it is not off; no guest is restarted");
    assert_alarm(rig, "`placerctl recover h1 --confirm-down`");
    rig_do(rig, RECOVER("h1", .confirm_down = true));
    rig_settle(rig, MINUTE_MS);
    assert_steps(rig, RESTARTED);
    assert_no_alarm(rig);
}

START_TEST(a_host_that_answers_is_neither_fenced_nor_taken_to_be_down)
{
    static const struct {
        bool silent, unreachable, stale;
        const char *why;
    } cases[] = {
        {false, false, false, "its libvirt answers"},
        {true, false, false, "its libvirt answers"},
        {false, true, false, "its agent answers"},
        {true, true, true, "its agent answers"},
    };

    for (size_t i = 0; i < 2 * G_N_ELEMENTS(cases); i++) {
        g_autoptr(Rig) rig = rig_new_protected(RECOVERY_MANUAL);

        rig->hosts[H1].silent = cases[i / 2].silent;
        rig->hosts[H1].unreachable = cases[i / 2].unreachable;
        for (int report = 0; report < 12; report++) {
            if (cases[i / 2].stale)
                rig_do(rig, (Event){.type = EVENT_STALE, .reported.host = "h1"});
            if (report == 5)
                rig_do(rig, RECOVER("h1", .confirm_down = i % 2));
            rig_run(rig, RIG_REPORT_MS);
        }
        assert_contains(rig->log->str, cases[i / 2].why);
        assert_steps(rig, "");
        ck_assert_int_eq(rig_first_open_id(rig), 0);
    }
}

START_TEST(a_device_must_have_read_on_during_the_boot_that_is_fenced)
{
    g_autoptr(Rig) rig = rig_new_protected(RECOVERY_MANUAL);

    rig_kill(rig, H1);
    rig_reboot(rig, H1);
    rig_run(rig, RIG_REPORT_MS);
    rig_freeze(rig, H1);
    rig_assert_refused(rig, RECOVER("h1"), "has not read on during this boot");
}

START_TEST(a_device_that_misleads_while_the_host_runs_is_no_longer_used)
{
    static const struct {
        RigDevice device;
        const char *alarm;
    } cases[] = {
        {DEVICE_READS_OFF, "a fence device of h1 reads off while the host runs"},
        {DEVICE_SWAPPED, "a fence device of h1 gives another system UUID"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Rig) rig = rig_new_protected(RECOVERY_MANUAL);

        rig->hosts[H1].devices[0] = cases[i].device;
        rig_run(rig, 6 * MINUTE_MS);
        assert_alarm(rig, cases[i].alarm);
        rig_freeze(rig, H1);
        rig_recover_until_start(rig, "h1");
        assert_steps(rig, "fence h1/2, start a h2");
    }
}

START_TEST(a_proof_ends_when_the_host_boots_again)
{
    g_autoptr(Rig) rig = rig_new_protected(RECOVERY_MANUAL);

    rig_kill(rig, H1);
    rig_run(rig, MINUTE_MS + SECOND_MS);
    rig_do(rig, RECOVER("h1"));
    rig_reboot(rig, H1);
    rig_settle(rig, MINUTE_MS);
    assert_steps(rig, "fence h1/1, give back a h1");
    rig_freeze(rig, H1);
    rig_settle(rig, MINUTE_MS);
    assert_steps(rig, "");
    rig_recover_until_start(rig, "h1");
    assert_steps(rig, "fence h1/1, start a h2");
}

START_TEST(a_host_that_reports_from_the_boot_that_was_confirmed_down_is_an_alarm)
{
    g_autoptr(Rig) rig = rig_new_protected(RECOVERY_MANUAL);

    rig_freeze(rig, H1);
    rig_run(rig, MINUTE_MS + SECOND_MS);
    rig_do(rig, RECOVER("h1", .confirm_down = true));
    rig->hosts[H1].silent = rig->hosts[H1].unreachable = false;
    rig_settle(rig, MINUTE_MS);
    assert_steps(rig, "");
    assert_alarm(rig, "h1 was taken to be off, but it reports from the same boot");
}

START_TEST(the_machines_of_placerd_and_etcd_are_never_fenced)
{
    static const char *const reasons[] = {"placerd runs on it", "a standby placerd runs on it",
                                          "a member of etcd runs on it",
                                          "its guest a runs placerd or etcd"};

    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++) {
        g_autoptr(Rig) rig = rig_new_protected(RECOVERY_AUTO);
        const char *ids[] = {i == 1 ? "h1" : "elsewhere", i == 3 ? "a" : NULL, NULL};

        rig->config->boot_id = g_strdup(i == 0 ? "h1" : "here");
        rig_host_config(rig, H1)->runs_etcd = i == 2;
        rig_restart(rig);
        rig_do(rig, (Event){.type = EVENT_HOLD, .hold = {HOLD_STANDBY, .machine_ids = (GStrv)ids}});
        rig_run(rig, MINUTE_MS);
        if (i < 3)
            rig_assert_refused(rig, FENCE_TEST("h1", .force = true), reasons[i]);
        rig_freeze(rig, H1);
        rig_run(rig, 5 * MINUTE_MS);
        rig_assert_refused(rig, RECOVER("h1"), reasons[i]);
        assert_alarm(rig, reasons[i]);
        assert_steps(rig, "");
    }
}

START_TEST(a_fence_test_cuts_only_an_empty_host_and_stops_at_a_failure)
{
    static const struct {
        bool empty, force;
        RigDevice first;
        const char *steps;
        const char *failure;
    } cases[] = {
        {false, false, DEVICE_WORKS, "", NULL},
        {false, true, DEVICE_ANONYMOUS, "", "drain h1 first"},
        {false, false, DEVICE_READS_OFF, "", "it reads off, though the host runs"},
        {true, false, DEVICE_WORKS, "fence h1/1, on h1, fence h1/2, on h1", NULL},
        {true, false, DEVICE_ANONYMOUS, "", "add --force"},
        {true, true, DEVICE_ANONYMOUS, "fence h1/1, on h1, fence h1/2, on h1", NULL},
        {true, false, DEVICE_IGNORES, "fence h1/1", "it is not off"},
        {true, false, DEVICE_SILENT, "", "it does not answer"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Rig) rig = rig_new_untested(MODE_ACTIVE, RECOVERY_MANUAL);

        rig->hosts[H1].devices[0] = cases[i].first;
        rig_vm(rig, "a")->state = cases[i].empty ? VM_STOPPED : VM_RUNNING;
        rig_run(rig, RIG_REPORT_MS + SECOND_MS);
        rig_do(rig, FENCE_TEST("h1", .force = cases[i].force));
        rig_run(rig, MINUTE_MS);
        assert_steps(rig, cases[i].steps);
        if (cases[i].failure)
            assert_contains(rig->log->str, cases[i].failure);

        g_auto(HostRecoveryStatus) status = controller_host_recovery(rig->controller, "h1");

        ck_assert_int_eq(status.all_devices_tested, !cases[i].failure);
        ck_assert_int_eq(!status.why_not_fence, !cases[i].failure);
        assert_no_alarm(rig);
    }
}

SUITE(control_fence, devices_are_tried_in_order_until_one_reads_off,
      with_no_proof_nothing_restarts_until_the_operator_confirms,
      a_host_that_answers_is_neither_fenced_nor_taken_to_be_down,
      a_device_must_have_read_on_during_the_boot_that_is_fenced,
      a_device_that_misleads_while_the_host_runs_is_no_longer_used,
      a_proof_ends_when_the_host_boots_again,
      a_host_that_reports_from_the_boot_that_was_confirmed_down_is_an_alarm,
      the_machines_of_placerd_and_etcd_are_never_fenced,
      a_fence_test_cuts_only_an_empty_host_and_stops_at_a_failure)
