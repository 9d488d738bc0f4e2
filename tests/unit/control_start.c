/* The operator's requests to start a stopped VM, and to bring a drained host's VMs back. */
#include "policies/policies.h"
#include "tests/unit/control_rig_recovery.h"
#include "tests/unit/policy_rig.h"

#define CLUSTER(settings, vms)                                                                     \
    "settings: {failover: 0, window: 1m, interval: 10s, tolerance: 1" settings "}\n"               \
    "hosts: [{name: h1, cpus: 10, memory: 10GiB},\n"                                               \
    "        {name: h2, cpus: 10, memory: 10GiB, can_power: true},\n"                              \
    "        {name: h3, cpus: 10, memory: 2GiB}]\n"                                                \
    "vms:\n" vms
#define IDLE(more) "- {name: idle, host: h1, vcpus: 1, memory: 4GiB, state: stopped" more "}\n"
#define RUNS(name, host, gib) "- {name: " name ", host: " host ", vcpus: 1, memory: " #gib "GiB}\n"

#define START(...) ((Event){.type = EVENT_START, .request = {.vm = __VA_ARGS__}})
#define DRAIN(host) ((Event){.type = EVENT_DRAIN, .request.hosts = HOSTS(host)})
#define RESTORE(host)                                                                              \
    ((Event){.type = EVENT_UNDRAIN, .request = {.hosts = HOSTS(host), .restore = true}})

static Rig *warm_rig(Mode mode, const char *cluster)
{
    Rig *rig = rig_new(mode, cluster);

    rig_run(rig, 65 * SECOND_MS);
    return rig;
}

START_TEST(a_guest_starts_where_it_is_unless_another_host_is_better)
{
    static const char *const cases[][2] = {
        {CLUSTER("", IDLE("")), "start idle h1"},
        {CLUSTER("", IDLE("") RUNS("a", "h1", 4)),
         "migrate idle h1>h2, finish idle h1>h2, start idle h2"},
        {CLUSTER("", IDLE(", movable: never") RUNS("a", "h1", 4)), "start idle h1"},
        {CLUSTER("", IDLE(", needs: {disks: [/local/idle.img]}") RUNS("a", "h1", 4)),
         "start idle h1"},
        {CLUSTER("", IDLE("") "rules: [{name: r, type: never-on, vms: [idle], hosts: [h1]}]\n"),
         "migrate idle h1>h2, finish idle h1>h2, start idle h2"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Rig) rig = warm_rig(MODE_ACTIVE, cases[i][0]);

        rig_do(rig, START("idle"));
        rig_do(rig, START("idle"));
        rig_settle(rig, 20 * SECOND_MS);
        rig_do(rig, START("idle"));
        assert_steps(rig, cases[i][1]);
        ck_assert_int_eq(rig_vm(rig, "idle")->state, VM_RUNNING);
    }
}
END_TEST

START_TEST(no_disk_is_copied_to_start_a_guest_elsewhere)
{
    g_autoptr(Snapshot) snapshot = policy_rig_parse(
        "settings: {failover: 0, migration: {copy_storage: always}}\n"
        "hosts: [{name: h1, cpus: 8, memory: 10GiB}, {name: h2, cpus: 8, memory: 10GiB,\n"
        "         local_pools: [{name: a, path: /a, size: 1TiB, free: 1TiB}]}]\n"
        "vms:\n" IDLE(", local_disks: [{path: /a/idle.img, data: 1GiB}]") RUNS("a", "h1", 4));
    const Policy *policy = policies_find("balance", NULL);
    g_autoptr(Plan) move = planner_move(snapshot, policy, 0, NO_HOST, NULL);
    g_autoptr(Plan) start = planner_start(snapshot, policy, 0, NO_HOST, NULL);

    assert_actions(move, "idle>h2");
    assert_actions(start, "idle>h1");
}
END_TEST

START_TEST(a_host_is_powered_on_for_it)
{
    g_autoptr(Rig) rig = warm_rig(
        MODE_ACTIVE, CLUSTER(", power: {enabled: true, require_test: false, min_off_time: 0s}",
                             IDLE("") RUNS("a", "h1", 7)));

    rig_do(rig, (Event){.type = EVENT_POWER_OFF, .request.host = "h2"});
    rig_settle(rig, MINUTE_MS);
    rig_do(rig, START("idle"));
    rig_settle(rig, MINUTE_MS);
    assert_steps(rig, "off h2, on h2, migrate idle h1>h2, finish idle h1>h2, start idle h2");
}
END_TEST

START_TEST(its_room_is_kept_while_its_definition_moves)
{
    g_autoptr(Rig) rig = warm_rig(MODE_ACTIVE, CLUSTER("", IDLE("") RUNS("a", "h1", 7)));

    rig_do(rig, START("idle"));
    rig_assert_refused(rig, (Event){.type = EVENT_MIGRATE, .request = {.vm = "a", .host = "h2"}},
                       "h2 has 6 GiB");
    rig_assert_refused(rig, START("idle", .host = "h1"), "is being started on h2");
}
END_TEST

START_TEST(a_start_that_cannot_be_safe_is_refused_with_the_reason)
{
    g_autoptr(Rig) dry = warm_rig(MODE_DRY_RUN, CLUSTER("", IDLE("")));
    g_autoptr(Rig) full =
        warm_rig(MODE_ACTIVE, CLUSTER("", IDLE(", movable: never") RUNS("a", "h1", 7)));
    g_autoptr(Rig) rig = warm_rig(MODE_ACTIVE, CLUSTER("", IDLE("") RUNS("a", "h1", 1)));

    rig_assert_refused(dry, START("idle"), "dry-run");
    rig_assert_refused(full, START("idle"), "movable: never, and h1 has 3 GiB");
    rig_assert_refused(full, START("idle", .host = "h2"), "movable: never");
    rig_assert_refused(rig, START("idle", .host = "h3"), "h3 has 2 GiB");
    rig_assert_refused(rig, START("a", .host = "h2"), "a already runs on h1");

    rig->hosts[H3].silent = true;
    rig_run(rig, MINUTE_MS);
    rig_assert_refused(rig, START("idle"), "h3 is silent, and could be running it");
    rig->hosts[H3].silent = false;
    rig_add_copy(rig, "idle", H2, VM_STOPPED);
    rig_vm(rig, "a")->state = VM_PAUSED;
    rig_run(rig, RIG_REPORT_MS);
    rig_assert_refused(rig, START("idle"), "both h1 and h2 define it");
    rig_assert_refused(rig, START("a"), "it is paused on h1");
    assert_steps(rig, "");
}
END_TEST

/* `virsh migrate` leaves a stopped definition behind, which its source may report first. */
START_TEST(a_guest_that_was_just_migrated_by_hand_is_not_started_again)
{
    g_autoptr(Rig) rig = warm_rig(MODE_ACTIVE, CLUSTER("", RUNS("a", "h1", 4)));

    rig_vm(rig, "a")->state = VM_STOPPED;
    rig_add_copy(rig, "a", H2, VM_RUNNING);
    rig->hosts[H2].silent = true;
    rig_run(rig, RIG_REPORT_MS);
    rig_do(rig, START("a", .host = "h1"));
    rig->hosts[H2].silent = false;
    rig_settle(rig, RIG_REPORT_MS);
    assert_contains(rig->log->str, "dropped: start a on h1: it is running on h2");
    assert_steps(rig, "");
}
END_TEST

START_TEST(a_failed_start_leaves_the_guest_stopped_and_is_not_repeated)
{
    g_autoptr(Rig) rig = warm_rig(MODE_ACTIVE, CLUSTER("", IDLE("")));

    rig_do(rig, START("idle"));
    rig_end_call(rig, false, RESULT_FAILED);
    rig_settle(rig, MINUTE_MS);
    assert_contains(rig->log->str, "failed: start idle on h1: libvirt said no");
    assert_steps(rig, "start idle h1");

    /* A restart of the daemon loses the answer, and not the outcome. */
    rig_do(rig, START("idle"));
    rig_restart(rig);
    rig_settle(rig, MINUTE_MS);
    assert_steps(rig, "start idle h1");
    assert_copies(rig, "idle", "h1 running");
    ck_assert_int_eq(rig_count(rig->log, "done in"), 1);
}
END_TEST

START_TEST(a_stamped_guest_gets_the_stamp_of_the_host_that_starts_it)
{
    g_autoptr(Rig) rig = rig_new_protected(RECOVERY_MANUAL);

    ck_assert_str_eq(rig_vm(rig, "idle")->spec->boot_stamp, "h1");
    rig_do(rig, START("idle", .host = "h2"));
    rig_settle(rig, MINUTE_MS);
    assert_steps(rig, "migrate idle h1>h2, finish idle h1>h2, start idle h2");
    assert_verdict(rig, "idle", "h2", "protected");
}
END_TEST

START_TEST(a_submitted_guest_gets_autostart_only_on_request)
{
    for (int wanted = 0; wanted < 2; wanted++) {
        g_autoptr(Rig) rig =
            warm_rig(MODE_ACTIVE, CLUSTER("", "- {name: new, vcpus: 1, memory: 1GiB}\n"));
        Submission submission = {.spec = rig_vm(rig, "new")->spec,
                                 .xml = "<domain/>",
                                 .autostart = wanted,
                                 .max_wait_ms = HOUR_MS};

        rig_do_without_tick(rig, (Event){.type = EVENT_SUBMIT, .submission = &submission});
        rig_restart(rig);
        rig_settle(rig, MINUTE_MS);
        ck_assert_int_eq(rig->sent[COMMAND_FINISH], 1);
        ck_assert_int_eq(rig->finish_autostart, wanted);
    }
}
END_TEST

START_TEST(the_guests_that_a_host_had_return_if_they_can)
{
    g_autoptr(Rig) rig = warm_rig(MODE_ACTIVE, CLUSTER("", RUNS("a", "h1", 3) RUNS("b", "h1", 3)
                                                               RUNS("c", "h2", 1) IDLE("")));

    rig_do(rig, DRAIN("h1"));
    rig_settle(rig, MINUTE_MS);
    rig_do(rig, DRAIN("h1"));
    rig_edit(rig_vm(rig, "b"))->movable = MOVABLE_NEVER;
    rig_restart(rig);
    rig_assert_refused(rig, RESTORE("h1"), "no VM can return to h1 while it is unknown");
    rig_settle(rig, MINUTE_MS);
    g_string_truncate(rig->trace, 0);

    rig_do(rig, RESTORE("h1"));
    rig_settle(rig, MINUTE_MS);
    assert_steps(rig, "migrate a h2>h1, finish a h2>h1");
    assert_contains(rig->log->str, "dropped: migrate b from h2 to h1: b is marked movable: never");

    /* They return once, so repeating the order undoes no later move. */
    rig_do(rig, (Event){.type = EVENT_MIGRATE, .request = {.vm = "a", .host = "h2"}});
    rig_settle(rig, MINUTE_MS);
    rig_do(rig, RESTORE("h1"));
    assert_steps(rig, "migrate a h1>h2, finish a h1>h2");
}
END_TEST

SUITE(control_start, a_guest_starts_where_it_is_unless_another_host_is_better,
      no_disk_is_copied_to_start_a_guest_elsewhere, a_host_is_powered_on_for_it,
      its_room_is_kept_while_its_definition_moves,
      a_start_that_cannot_be_safe_is_refused_with_the_reason,
      a_guest_that_was_just_migrated_by_hand_is_not_started_again,
      a_failed_start_leaves_the_guest_stopped_and_is_not_repeated,
      a_stamped_guest_gets_the_stamp_of_the_host_that_starts_it,
      a_submitted_guest_gets_autostart_only_on_request,
      the_guests_that_a_host_had_return_if_they_can)
