/* Asking a VM's own host whether it can migrate. */
#include "base/strings.h"
#include "tests/unit/control_rig.h"

#define REFUSAL "libvirt: domain has active block job"

static const char cluster[] =
    "settings: {failover: 0, window: 1m, interval: 10s, tolerance: 1}\n"
    "hosts: [{name: h1, cpus: 10, memory: 10GiB}, {name: h2, cpus: 10, memory: 10GiB},\n"
    "        {name: h3, cpus: 10, memory: 10GiB}, {name: h4, cpus: 10, memory: 10GiB}]\n"
    "vms: [{name: a, host: h1, vcpus: 1, memory: 1GiB},\n"
    "      {name: fs, host: h4, vcpus: 1, memory: 1GiB, needs: {likely_blockers: [has a "
    "share]}}]\n";

static Rig *warm_rig(Mode mode, const char *refusal)
{
    Rig *rig = rig_new(mode, cluster);

    rig->refusal = refusal;
    rig_run(rig, 65 * SECOND_MS);
    return rig;
}

static void drain(Rig *rig, const char *host)
{
    rig_do(rig, (Event){.type = EVENT_DRAIN, .request.hosts = HOSTS(host)});
    rig_run(rig, 5 * SECOND_MS);
}

START_TEST(a_refusal_that_lies_with_the_vm_bars_no_target_and_ends_with_its_cause)
{
    g_autoptr(Rig) rig = warm_rig(MODE_ACTIVE, NULL);

    drain(rig, "h1");
    rig->refusal = REFUSAL;
    rig_end_call(rig, false, RESULT_FAILED);
    rig_run(rig, MINUTE_MS);
    ck_assert_int_eq(rig_count(rig->trace, "migrate a h1>"), 1);
    assert_contains(rig->log->str, "a cannot migrate (" REFUSAL ")");

    rig->refusal = NULL;
    rig_run(rig, 2 * MINUTE_MS);
    ck_assert_int_eq(rig_count(rig->trace, "migrate a h1>h2"), 2);
}
END_TEST

START_TEST(a_failed_move_is_checked_though_the_targets_copy_had_a_blocker)
{
    g_autoptr(Rig) rig = warm_rig(MODE_ACTIVE, REFUSAL);
    VmSpec *arrived = vm_spec_copy(rig_vm(rig, "a")->spec);

    rig_do(rig, (Event){.type = EVENT_MIGRATE, .request.vm = "a", .request.host = "h2"});
    strings_add(&arrived->needs.blockers, "has not run here");

    Vm *copy = snapshot_add_vm(rig->world, vm_make(arrived, 1));

    copy->state = VM_PAUSED;
    rig_run(rig, RIG_REPORT_MS);

    copy->host = NO_HOST;
    rig_end_call(rig, false, RESULT_FAILED);
    rig_run(rig, MINUTE_MS);
    assert_contains(rig->log->str, "a cannot migrate (" REFUSAL ")");
}
END_TEST

START_TEST(any_other_failure_bars_only_its_target)
{
    g_autoptr(Rig) rig = warm_rig(MODE_ACTIVE, NULL);

    drain(rig, "h1");
    rig_end_call(rig, false, RESULT_FAILED);
    rig_run(rig, 10 * SECOND_MS);
    ck_assert_int_eq(rig_count(rig->trace, "migrate a h1>h2"), 1);
    ck_assert_int_eq(rig_count(rig->trace, "migrate a h1>h3"), 1);
}
END_TEST

START_TEST(a_likely_blocker_ends_when_libvirt_allows_the_vm)
{
    g_autoptr(Rig) rig = warm_rig(MODE_ACTIVE, NULL);

    rig_run(rig, DAY_MS / 8);
    ck_assert_int_eq(rig->checks, 1);
    drain(rig, "h4");
    ck_assert_int_eq(rig_count(rig->trace, "migrate fs h4>"), 1);
}
END_TEST

START_TEST(a_lasting_refusal_is_checked_seldom_but_again_for_a_drain)
{
    g_autoptr(Rig) rig = warm_rig(MODE_ACTIVE, REFUSAL);

    rig_run(rig, 4 * HOUR_MS);
    ck_assert_int_le(rig->checks, 15);
    rig_assert_refused(rig, (Event){.type = EVENT_MIGRATE, .request.vm = "fs"},
                       "fs has a share, and cannot migrate (" REFUSAL ")");
    rig->refusal = NULL;
    drain(rig, "h4");
    ck_assert_int_eq(rig_count(rig->trace, "migrate fs h4>"), 1);
}
END_TEST

START_TEST(a_likely_blocker_stands_while_libvirt_cannot_be_asked)
{
    g_autoptr(Rig) dry = warm_rig(MODE_DRY_RUN, NULL);
    g_autoptr(Rig) cut_off = rig_new(MODE_ACTIVE, cluster);

    drain(dry, "h4");
    ck_assert_int_eq(dry->checks, 0);
    assert_contains(dry->log->str, "fs has a share, and dry-run cannot ask libvirt");

    cut_off->hosts[3].unreachable = true;
    rig_run(cut_off, 30 * SECOND_MS);
    drain(cut_off, "h4");
    assert_contains(cut_off->log->str, "fs has a share, and libvirt has not said");
}
END_TEST

START_TEST(a_requested_move_waits_for_libvirts_answer)
{
    for (int refused = 0; refused < 2; refused++) {
        g_autoptr(Rig) rig = warm_rig(MODE_ACTIVE, refused ? REFUSAL : NULL);

        strings_add(&rig_vm(rig, "a")->spec->needs.likely_blockers, "has a share");
        rig_do(rig, (Event){.type = EVENT_MIGRATE, .request.vm = "a"});
        rig_run(rig, 5 * SECOND_MS);
        ck_assert_int_eq(rig_count(rig->trace, "migrate a h1>"), !refused);
        if (refused)
            assert_contains(rig->log->str, "a has a share, and cannot migrate (" REFUSAL ")");
    }
}
END_TEST

START_TEST(a_requested_move_waits_for_a_question_that_is_already_open)
{
    g_autoptr(Rig) rig = warm_rig(MODE_ACTIVE, NULL);
    Event order = {.type = EVENT_MIGRATE, .request.vm = "a"};

    rig_do(rig, order);
    rig->refusal = REFUSAL;
    rig_end_call(rig, false, RESULT_FAILED);
    rig_run(rig, 5 * SECOND_MS);
    rig->holds_checks = true;
    rig_run(rig, 20 * SECOND_MS);
    ck_assert_ptr_nonnull(rig->held);

    rig->refusal = NULL;
    rig_do(rig, order);
    rig_run(rig, 5 * SECOND_MS);
    ck_assert_int_eq(rig_count(rig->trace, "migrate a h1>"), 1);
    rig_release_held(rig);
    rig_run(rig, 5 * SECOND_MS);
    ck_assert_int_eq(rig_count(rig->trace, "migrate a h1>"), 2);
}
END_TEST

START_TEST(a_question_stays_open_while_its_vm_is_pinned_for_a_moment)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, cluster);
    VmSpec *spec = rig_vm(rig, "fs")->spec;
    Movable movable = spec->movable;

    rig->holds_checks = true;
    rig_run(rig, 30 * SECOND_MS);
    spec->movable = MOVABLE_NEVER;
    rig_run(rig, 10 * SECOND_MS);
    spec->movable = movable;
    rig_run(rig, 10 * SECOND_MS);
    rig_release_held(rig);
    ck_assert_int_eq(rig->checks, 1);
}
END_TEST

START_TEST(a_standby_asks_nothing)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, cluster);

    rig_do(rig, (Event){.type = EVENT_HOLD, .hold = {HOLD_STANDBY, "another daemon leads"}});
    rig_run(rig, 5 * MINUTE_MS);
    ck_assert_int_eq(rig->checks, 0);
}
END_TEST

START_TEST(a_failure_that_a_warning_foresaw_is_not_repeated_on_each_target)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, cluster);

    strings_add(&rig_vm(rig, "a")->spec->needs.warnings, "may not arrive");
    rig_run(rig, 65 * SECOND_MS);
    drain(rig, "h1");
    rig_end_call(rig, false, RESULT_FAILED);
    rig_run(rig, 9 * MINUTE_MS);
    ck_assert_int_eq(rig_count(rig->trace, "migrate a h1>"), 1);
    rig_run(rig, 2 * MINUTE_MS);
    ck_assert_int_eq(rig_count(rig->trace, "migrate a h1>"), 2);
}
END_TEST

START_TEST(a_migration_is_aborted_if_its_call_fails_and_then_its_target_is_lost)
{
    g_autoptr(Rig) rig = warm_rig(MODE_ACTIVE, NULL);

    drain(rig, "h1");

    const Command *call = rig->calls->pdata[0];

    rig->hosts[1].unreachable = true;
    rig_do(rig, (Event){.type = EVENT_RESULT,
                        .id = call->id,
                        .result = RESULT_FAILED,
                        .error = "end of file"});
    ck_assert_int_eq(rig_count(rig->trace, "abort a h1>h2"), 1);
}
END_TEST

SUITE(control_checks, a_refusal_that_lies_with_the_vm_bars_no_target_and_ends_with_its_cause,
      a_failed_move_is_checked_though_the_targets_copy_had_a_blocker,
      any_other_failure_bars_only_its_target, a_likely_blocker_ends_when_libvirt_allows_the_vm,
      a_lasting_refusal_is_checked_seldom_but_again_for_a_drain,
      a_likely_blocker_stands_while_libvirt_cannot_be_asked,
      a_requested_move_waits_for_libvirts_answer,
      a_requested_move_waits_for_a_question_that_is_already_open,
      a_question_stays_open_while_its_vm_is_pinned_for_a_moment, a_standby_asks_nothing,
      a_failure_that_a_warning_foresaw_is_not_repeated_on_each_target,
      a_migration_is_aborted_if_its_call_fails_and_then_its_target_is_lost)
