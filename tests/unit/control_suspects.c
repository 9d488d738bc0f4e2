/* When `recovery.mode: auto` fences a host, and when it holds back. */
#include "tests/unit/control_rig_recovery.h"

#define RECOVERED "fence h1/1, start a h2, finish a h2"

/* Its start delay has passed. */
static Rig *rig_new_watching(Mode mode)
{
    Rig *rig = rig_new_protected(RECOVERY_AUTO);

    rig->config->mode = mode;
    rig->config->recovery.start_delay_ms = MINUTE_MS;
    return rig;
}

START_TEST(a_host_is_fenced_once_its_agent_and_libvirt_have_both_been_silent_long_enough)
{
    g_autoptr(Rig) rig = rig_new_watching(MODE_ACTIVE);

    rig_freeze(rig, H1);
    rig_settle(rig, 3 * MINUTE_MS);
    assert_steps(rig, "");
    rig_settle(rig, MINUTE_MS);
    assert_steps(rig, RECOVERED);
    assert_contains(rig->log->str, "neither the agent nor libvirt on h1 has answered for 3m");
    assert_no_alarm(rig);
}

START_TEST(silence_of_one_alone_or_in_manual_mode_is_no_cause)
{
    static const struct {
        RecoveryMode mode;
        bool silent, unreachable, stale;
    } cases[] = {
        {RECOVERY_AUTO, true, false, false},
        {RECOVERY_AUTO, false, true, false},
        {RECOVERY_AUTO, true, true, true},
        {RECOVERY_MANUAL, true, true, false},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Rig) rig = rig_new_watching(MODE_ACTIVE);

        rig->config->recovery.mode = cases[i].mode;
        rig->hosts[H1].silent = cases[i].silent;
        rig->hosts[H1].unreachable = cases[i].unreachable;
        for (int report = 0; report < 36; report++) {
            if (cases[i].stale)
                rig_do(rig, (Event){.type = EVENT_STALE, .reported.host = "h1"});
            rig_run(rig, RIG_REPORT_MS);
        }
        assert_steps(rig, "");
        ck_assert_int_eq(rig_count(rig->log, "neither the agent nor libvirt"), 0);
    }
}

static void cut_off_another(Rig *rig)
{
    rig_freeze(rig, H2);
}

static void silence_the_others_in_turn(Rig *rig)
{
    for (int host = H2; host <= H4; host++) {
        rig->hosts[host].silent = true;
        rig_run(rig, 3 * MINUTE_MS);
    }
}

static void restart_placerd(Rig *rig)
{
    rig->config->recovery.start_delay_ms = 10 * MINUTE_MS;
    rig_restart(rig);
}

static void pause_placerd(Rig *rig)
{
    rig_do(rig, (Event){.type = EVENT_PAUSE});
}

static void start_maintenance(Rig *rig)
{
    rig_freeze(rig, H1);
    rig_run(rig, MINUTE_MS);
    rig_do(rig, (Event){.type = EVENT_DRAIN, .request.hosts = HOSTS("h1")});
}

static void lose_two_hosts_in_turn(Rig *rig)
{
    for (int host = H3; host <= H4; host++) {
        rig_kill(rig, host);
        rig_settle(rig, 4 * MINUTE_MS);
    }
    ck_assert_int_eq(rig->sent[COMMAND_FENCE], 2);
    g_string_truncate(rig->trace, 0);
}

static void block_libvirt(Rig *rig)
{
    rig->hosts[H1].unreachable = true;
    rig_run(rig, 6 * MINUTE_MS);
}

static void unprotect(Rig *rig)
{
    strings_add(&rig_edit(rig_vm(rig, "a"))->tags, "tpm");
    rig_run(rig, RIG_REPORT_MS);
}

START_TEST(each_hold_keeps_the_power_on_and_raises_an_alarm)
{
    static const struct {
        void (*prepare)(Rig *rig);
        const char *alarm;
    } cases[] = {
        {cut_off_another, "2 of 4 hosts fell silent together"},
        {silence_the_others_in_turn, "is not fenced: no other host reports"},
        {restart_placerd, "is not fenced: placerd started less than 10m ago"},
        {pause_placerd, "is not fenced: placerd is paused; if it is dead, run `placerctl recover"},
        {start_maintenance, "is not fenced: it is in maintenance"},
        {lose_two_hosts_in_turn, "is not fenced: 2 hosts have been fenced within an hour"},
        {block_libvirt, "could not reach its libvirt while it still reported"},
        {unprotect, "is not fenced: none of its guests is protected"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Rig) rig = rig_new_watching(MODE_ACTIVE);

        cases[i].prepare(rig);
        rig_freeze(rig, H1);
        rig_settle(rig, 5 * MINUTE_MS);
        assert_steps(rig, "");
        assert_contains(rig->log->str, cases[i].alarm);
        if (cases[i].prepare != cut_off_another)
            assert_alarm(rig, cases[i].alarm);
    }
}

START_TEST(the_fence_follows_when_a_hold_ends)
{
    for (int paused = 0; paused < 2; paused++) {
        g_autoptr(Rig) rig = rig_new_watching(MODE_ACTIVE);

        rig_freeze(rig, H1);
        (paused ? pause_placerd : restart_placerd)(rig);
        rig_settle(rig, 10 * MINUTE_MS - RIG_REPORT_MS);
        assert_steps(rig, "");
        rig_do(rig, (Event){.type = EVENT_RESUME});
        rig_settle(rig, MINUTE_MS);
        assert_steps(rig, RECOVERED);
        assert_no_alarm(rig);
    }
}

START_TEST(a_pause_stops_neither_the_operators_recovery_nor_its_restarts)
{
    g_autoptr(Rig) rig = rig_new_watching(MODE_APPROVE);

    pause_placerd(rig);
    rig_freeze(rig, H1);
    rig_do(rig, RECOVER("h1"));
    rig_settle(rig, MINUTE_MS);
    assert_steps(rig, RECOVERED);
}

START_TEST(a_failed_fence_is_tried_again_later)
{
    g_autoptr(Rig) rig = rig_new_watching(MODE_ACTIVE);

    rig->hosts[H1].devices[0] = rig->hosts[H1].devices[1] = DEVICE_SILENT;
    rig_freeze(rig, H1);
    rig_settle(rig, 5 * MINUTE_MS);
    assert_steps(rig, "fence h1/1, fence h1/2");
    assert_alarm(rig, "h1 could not be fenced");
    rig->hosts[H1].devices[0] = DEVICE_WORKS;
    rig_settle(rig, 3 * MINUTE_MS);
    assert_steps(rig, RECOVERED);
}

START_TEST(dry_run_only_says_what_it_would_do)
{
    g_autoptr(Rig) rig = rig_new_untested(MODE_DRY_RUN, RECOVERY_AUTO);

    rig_freeze(rig, H1);
    rig_settle(rig, 6 * MINUTE_MS);
    assert_steps(rig, "");
    ck_assert_msg(rig_count(rig->log, "fence h1") == 1, "%s", rig->log->str);
    rig_assert_refused(rig, (Event){.type = EVENT_APPROVE, .id = rig_first_open_id(rig)},
                       "dry-run");
}

START_TEST(approve_mode_waits_for_the_operator)
{
    static const struct {
        EventType answer;
        const char *steps;
    } cases[] = {{EVENT_APPROVE, RECOVERED}, {EVENT_REJECT, ""}};

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Rig) rig = rig_new_watching(MODE_APPROVE);

        rig_freeze(rig, H1);
        rig_settle(rig, 5 * MINUTE_MS);
        assert_steps(rig, "");
        rig_do(rig, (Event){.type = cases[i].answer, .id = rig_first_open_id(rig)});
        rig_settle(rig, 5 * MINUTE_MS);
        assert_steps(rig, cases[i].steps);
        ck_assert_int_eq(rig_first_open_id(rig), 0);
    }
}

START_TEST(a_proposed_fence_is_withdrawn_when_the_host_reports_again)
{
    g_autoptr(Rig) rig = rig_new_watching(MODE_APPROVE);

    rig_freeze(rig, H1);
    rig_settle(rig, 5 * MINUTE_MS);
    ck_assert_int_ne(rig_first_open_id(rig), 0);
    rig->hosts[H1].silent = rig->hosts[H1].unreachable = false;
    rig_settle(rig, 2 * MINUTE_MS);
    ck_assert_int_eq(rig_first_open_id(rig), 0);
    assert_steps(rig, "");
}

START_TEST(the_limit_on_fences_holds_for_hosts_that_are_suspect_together)
{
    g_autoptr(Rig) rig = rig_new_watching(MODE_ACTIVE);

    pause_placerd(rig);
    for (int host = H1; host <= H3; host++) {
        rig_freeze(rig, host);
        rig_run(rig, 4 * MINUTE_MS);
    }
    rig_do(rig, (Event){.type = EVENT_RESUME});
    rig_settle(rig, MINUTE_MS);
    ck_assert_int_eq(rig->sent[COMMAND_FENCE], 2);
}

SUITE(control_suspects,
      a_host_is_fenced_once_its_agent_and_libvirt_have_both_been_silent_long_enough,
      silence_of_one_alone_or_in_manual_mode_is_no_cause,
      each_hold_keeps_the_power_on_and_raises_an_alarm, the_fence_follows_when_a_hold_ends,
      a_pause_stops_neither_the_operators_recovery_nor_its_restarts,
      a_failed_fence_is_tried_again_later, dry_run_only_says_what_it_would_do,
      approve_mode_waits_for_the_operator,
      a_proposed_fence_is_withdrawn_when_the_host_reports_again,
      the_limit_on_fences_holds_for_hosts_that_are_suspect_together)
