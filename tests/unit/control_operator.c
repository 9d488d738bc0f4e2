#include "tests/unit/control_rig.h"

/* h1 is at 90 %, and moving either a or b would do. */
static const char busy[] = "settings: {failover: 0, window: 1m, interval: 10s, tolerance: 1}\n"
                           "hosts: [{name: h1, cpus: 10, memory: 64GiB},\n"
                           "        {name: h2, cpus: 10, memory: 64GiB}]\n"
                           "vms: [{name: a, host: h1, vcpus: 8, memory: 1GiB, cpu_used: 4.4},\n"
                           "      {name: b, host: h1, vcpus: 8, memory: 1GiB, cpu_used: 4.6}]\n";

static const char idle[] = "settings: {failover: 0, window: 1m, interval: 10s, tolerance: 1}\n"
                           "hosts: [{name: h1, cpus: 10, memory: 64GiB},\n"
                           "        {name: h2, cpus: 10, memory: 64GiB},\n"
                           "        {name: h3, cpus: 10, memory: 2GiB},\n"
                           "        {name: h4, cpus: 10, memory: 2GiB}]\n"
                           "vms: [{name: a, host: h1, vcpus: 1, memory: 6GiB},\n"
                           "      {name: b, host: h1, vcpus: 1, memory: 5GiB},\n"
                           "      {name: c, host: h1, vcpus: 1, memory: 4GiB}]\n";

static Rig *warm_rig(Mode mode, const char *cluster)
{
    Rig *rig = rig_new(mode, cluster);

    rig_run(rig, 65 * SECOND_MS);
    return rig;
}

START_TEST(dry_run_proposes_once_and_does_nothing)
{
    g_autoptr(Rig) rig = warm_rig(MODE_DRY_RUN, busy);

    rig_run(rig, HOUR_MS);
    ck_assert_int_eq(rig_count(rig->log, "proposed (dry-run): migrate b from h1 to h2"), 1);
    rig_assert_refused(rig, (Event){.type = EVENT_APPROVE, .id = 1}, "dry-run");
    rig_assert_refused(rig, (Event){.type = EVENT_MIGRATE, .request.vm = "a"}, "dry-run");
    assert_trace(rig, "");
}
END_TEST

START_TEST(noise_does_not_change_a_proposal)
{
    g_autoptr(Rig) rig = warm_rig(MODE_APPROVE, busy);

    for (int i = 0; i < 40; i++) {
        rig_vm(rig, "a")->cpu_used = i % 5 < 2 ? 4.9 : 4.2;
        rig_vm(rig, "b")->cpu_used = 9 - rig_vm(rig, "a")->cpu_used;
        rig_run(rig, RIG_REPORT_MS);
        ck_assert_int_eq(rig_first_open_id(rig), 1);
    }
    ck_assert_int_eq(rig_count(rig->log, "proposed"), 1);
}
END_TEST

START_TEST(a_proposal_that_is_no_longer_safe_is_replaced)
{
    g_autoptr(Rig) rig = warm_rig(MODE_APPROVE, busy);
    VmSpec *wider = vm_spec_copy(rig_vm(rig, "b")->spec);

    wider->vcpus = 12;
    vm_spec_unref(rig_vm(rig, "b")->spec);
    rig_vm(rig, "b")->spec = wider;
    rig_run(rig, 2 * RIG_REPORT_MS);
    assert_contains(rig->log->str, "#2 proposed, awaiting approval: migrate a from h1 to h2");
    ck_assert_int_eq(rig_first_open_id(rig), 2);
}
END_TEST

START_TEST(only_the_beginning_of_a_long_plan_is_proposed)
{
    g_autoptr(GString) cluster =
        g_string_new("settings: {failover: 0, window: 1m, interval: 10s}\n"
                     "hosts: [{name: h1, cpus: 64, memory: 1TiB},\n"
                     "        {name: h2, cpus: 64, memory: 1TiB}]\n"
                     "rules: [{name: r, type: never-on, vms: ['*'], hosts: [h1]}]\n"
                     "vms:\n");

    for (int i = 0; i < 210; i++)
        g_string_append_printf(cluster, "- {name: v%d, host: h1, vcpus: 1, memory: 1GiB}\n", i);

    g_autoptr(Rig) rig = warm_rig(MODE_DRY_RUN, cluster->str);

    ck_assert_int_eq(rig_count(rig->log, "proposed (dry-run)"), 200);
    ck_assert_int_eq(rig_count(rig->log, "only the first 200 of 210 proposals are made"), 1);
}
END_TEST

START_TEST(a_proposal_keeps_its_id_over_a_restart_and_runs_when_approved)
{
    g_autoptr(Rig) rig = warm_rig(MODE_APPROVE, busy);

    rig_restart(rig);
    rig_run(rig, 2 * MINUTE_MS);
    assert_trace(rig, "");
    rig_do(rig, (Event){.type = EVENT_APPROVE, .id = 1});
    assert_trace(rig, "185s migrate b h1>h2\n");
}
END_TEST

START_TEST(a_stale_proposal_cannot_be_approved_and_expires)
{
    g_autoptr(Rig) rig = warm_rig(MODE_APPROVE, busy);

    rig_vm(rig, "a")->cpu_used = 0;
    rig_run(rig, 30 * SECOND_MS);
    ck_assert_int_eq(rig_first_open_id(rig), 0);
    rig_assert_refused(rig, (Event){.type = EVENT_APPROVE, .id = 1}, "no longer includes");
    rig_run(rig, MINUTE_MS);
    assert_contains(rig->log->str, "#1 expired");
    rig_assert_refused(rig, (Event){.type = EVENT_APPROVE, .id = 1}, "there is no proposal 1");
}
END_TEST

START_TEST(approval_checks_again)
{
    g_autoptr(Rig) rig = warm_rig(MODE_APPROVE, busy);

    rig_run(rig, 5 * SECOND_MS);
    rig_do(rig, (Event){.type = EVENT_DRAIN, .request.hosts = HOSTS("h2")});
    rig_assert_refused(rig, (Event){.type = EVENT_APPROVE, .id = 1}, "no longer safe");
    assert_trace(rig, "");
}
END_TEST

START_TEST(after_a_rejection_another_way_is_proposed)
{
    g_autoptr(Rig) rig = warm_rig(MODE_APPROVE, busy);

    rig_do(rig, (Event){.type = EVENT_REJECT, .id = 1});
    rig_run(rig, MINUTE_MS);
    assert_contains(rig->log->str, "#2 proposed, awaiting approval: migrate a from h1 to h2");
    ck_assert_int_eq(rig_count(rig->log, "proposed"), 2);
}
END_TEST

START_TEST(a_drain_keeps_to_the_limit_and_survives_a_restart)
{
    g_autoptr(Rig) rig = warm_rig(MODE_ACTIVE, idle);

    rig_do(rig, (Event){.type = EVENT_DRAIN, .request.hosts = HOSTS("h1")});
    assert_trace(rig, "65s migrate a h1>h2\n65s migrate b h1>h2\n");
    rig_restart(rig);
    rig_run(rig, 20 * SECOND_MS);
    assert_trace(rig, "");
    rig_end_call(rig, true, RESULT_DONE);
    rig_run(rig, 2 * SECOND_MS);
    assert_trace(rig, "86s finish a h1>h2\n86s migrate c h1>h2\n");
}
END_TEST

START_TEST(undrain_stops_what_has_not_begun)
{
    g_autoptr(Rig) rig = warm_rig(MODE_ACTIVE, idle);

    rig_do(rig, (Event){.type = EVENT_DRAIN, .request.hosts = HOSTS("h1")});
    rig_do(rig, (Event){.type = EVENT_UNDRAIN, .request.hosts = HOSTS("h1")});
    rig_end_call(rig, true, RESULT_DONE);
    rig_end_call(rig, true, RESULT_DONE);
    rig_run(rig, MINUTE_MS);
    ck_assert_int_eq(rig_count(rig->trace, "migrate"), 2);
}
END_TEST

START_TEST(a_typo_in_one_name_drains_nothing)
{
    g_autoptr(Rig) rig = warm_rig(MODE_ACTIVE, idle);

    rig_assert_refused(rig, (Event){.type = EVENT_DRAIN, .request.hosts = HOSTS("h1", "h22")},
                       "did you mean \"h2\"");
    rig_run(rig, MINUTE_MS);
    assert_trace(rig, "");
}
END_TEST

START_TEST(a_queued_move_is_checked_again_when_its_turn_comes)
{
    g_autoptr(Rig) rig = warm_rig(MODE_ACTIVE, idle);

    rig_do(rig, (Event){.type = EVENT_DRAIN, .request.hosts = HOSTS("h1")});
    rig_vm(rig, "c")->state = VM_STOPPED;
    rig_end_call(rig, true, RESULT_DONE);
    rig_run(rig, MINUTE_MS);
    ck_assert_int_eq(rig_count(rig->trace, "migrate"), 2);
    assert_contains(rig->log->str, "it is no longer running on h1");
}
END_TEST

START_TEST(a_pause_survives_a_restart_and_leaves_the_operator_free)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, busy);

    rig_do(rig, (Event){.type = EVENT_PAUSE});
    rig_restart(rig);
    rig_run(rig, 5 * MINUTE_MS);
    assert_trace(rig, "");
    rig_do(rig, (Event){.type = EVENT_MIGRATE, .request.vm = "a", .request.host = "h2"});
    assert_trace(rig, "300s migrate a h1>h2\n");
}
END_TEST

START_TEST(the_operators_move_passes_the_same_checks)
{
    g_autoptr(Rig) rig = warm_rig(MODE_ACTIVE, idle);

    rig_assert_refused(rig, (Event){.type = EVENT_MIGRATE, .request.vm = "a", .request.host = "h3"},
                       "6 GiB");
    assert_trace(rig, "");
}
END_TEST

START_TEST(a_cancelled_move_is_aborted_and_not_tried_again_at_once)
{
    g_autoptr(Rig) rig = warm_rig(MODE_ACTIVE, busy);

    rig_do(rig, (Event){.type = EVENT_CANCEL, .request.vm = "b"});
    rig_end_call(rig, false, RESULT_FAILED);
    rig_run(rig, MINUTE_MS);
    assert_trace(rig, "60s migrate b h1>h2\n65s abort b h1>h2\n65s migrate a h1>h2\n");
    assert_contains(rig->log->str, "#1 cancelled");
}
END_TEST

START_TEST(in_quiet_hours_only_drains_run)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, busy);
    QuietHours sunday_night = {.days = 1 << 6, .from_minute = 22 * 60, .to_minute = 30};

    g_array_append_val(rig->config->quiet_hours, sunday_night);
    rig_run(rig, 31 * MINUTE_MS);
    assert_trace(rig, "1800s migrate b h1>h2\n");

    g_autoptr(Rig) draining = rig_new(MODE_ACTIVE, idle);

    g_array_append_val(draining->config->quiet_hours, sunday_night);
    rig_do(draining, (Event){.type = EVENT_DRAIN, .request.hosts = HOSTS("h1")});
    rig_run(draining, 5 * SECOND_MS);
    ck_assert_int_eq(rig_count(draining->trace, "migrate"), 2);
}
END_TEST

START_TEST(when_many_hosts_fall_silent_it_suspects_a_partition)
{
    g_autoptr(Rig) rig = warm_rig(MODE_ACTIVE, idle);

    rig->hosts[2].silent = true;
    rig->hosts[3].silent = true;
    rig_run(rig, MINUTE_MS);
    rig_do(rig, (Event){.type = EVENT_DRAIN, .request.hosts = HOSTS("h1")});
    rig_run(rig, 10 * MINUTE_MS);
    assert_trace(rig, "");
    assert_contains(rig->log->str, "2 of 4 hosts fell silent together");
    rig_do(rig, (Event){.type = EVENT_RESUME, .request.accept_silence = true});
    rig_run(rig, SECOND_MS);
    ck_assert_int_eq(rig_count(rig->trace, "migrate"), 2);
}
END_TEST

START_TEST(guests_that_declare_one_rule_are_its_members)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, idle);

    for (int i = 1; i < 3; i++) {
        rig->world->vms[i].spec->rules = rule_array_new();
        g_ptr_array_add(rig->world->vms[i].spec->rules, rule_new("pair", RULE_APART));
    }
    rig_run(rig, 5 * SECOND_MS);
    ck_assert_int_eq(rig_count(rig->trace, "migrate"), 1);
    assert_contains(rig->log->str, "pair");
}
END_TEST

/* Only h4 differs from h1 in both rack and room, and the others are the emptier. */
START_TEST(members_that_disagree_on_across_are_kept_apart_by_both)
{
    g_autoptr(Rig) rig = rig_new(
        MODE_ACTIVE, "settings: {failover: 0, window: 1m, interval: 10s, policy: none}\n"
                     "hosts: [{name: h1, cpus: 8, memory: 8GiB, labels: {rack: a, room: x}},\n"
                     "        {name: h2, cpus: 8, memory: 8GiB, labels: {rack: b, room: x}},\n"
                     "        {name: h3, cpus: 8, memory: 8GiB, labels: {rack: a, room: y}},\n"
                     "        {name: h4, cpus: 8, memory: 8GiB, labels: {rack: b, room: y}}]\n"
                     "vms: [{name: a, host: h1, vcpus: 1, memory: 1GiB, movable: never,\n"
                     "       metadata_rules: [{name: db, type: apart, across: rack}]},\n"
                     "      {name: b, host: h2, vcpus: 1, memory: 1GiB,\n"
                     "       metadata_rules: [{name: db, type: apart, across: room}]},\n"
                     "      {name: c, host: h4, vcpus: 1, memory: 4GiB}]\n");

    rig_run(rig, 5 * SECOND_MS);
    assert_contains(rig->trace->str, "migrate b h2>h4");

    const GPtrArray *warnings = controller_plan(rig->controller)->warnings;

    ck_assert_int_eq(warnings->len, 1);
    ck_assert_str_eq(warnings->pdata[0], "the members of rule db disagree on \"across\", so all "
                                         "are kept apart both by rack and by room; tag them alike");
}
END_TEST

SUITE(control_operator, members_that_disagree_on_across_are_kept_apart_by_both,
      dry_run_proposes_once_and_does_nothing, noise_does_not_change_a_proposal,
      a_proposal_that_is_no_longer_safe_is_replaced, only_the_beginning_of_a_long_plan_is_proposed,
      a_proposal_keeps_its_id_over_a_restart_and_runs_when_approved,
      a_stale_proposal_cannot_be_approved_and_expires, approval_checks_again,
      after_a_rejection_another_way_is_proposed, a_drain_keeps_to_the_limit_and_survives_a_restart,
      undrain_stops_what_has_not_begun, a_typo_in_one_name_drains_nothing,
      a_queued_move_is_checked_again_when_its_turn_comes,
      a_pause_survives_a_restart_and_leaves_the_operator_free,
      the_operators_move_passes_the_same_checks,
      a_cancelled_move_is_aborted_and_not_tried_again_at_once, in_quiet_hours_only_drains_run,
      when_many_hosts_fall_silent_it_suspects_a_partition,
      guests_that_declare_one_rule_are_its_members)
