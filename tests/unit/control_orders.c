/* What the history says of orders and of moves by hand, and which orders change nothing. */
#include "tests/unit/control_rig.h"

#define SETTINGS_AND_HOSTS                                                                         \
    "settings: {failover: 0, window: 1m, interval: 10s, tolerance: 1,\n"                           \
    "           power: {require_test: false}}\n"                                                   \
    "hosts: [{name: h1, cpus: 10, memory: 64GiB}, {name: h2, cpus: 10, memory: 64GiB},\n"          \
    "        {name: h3, cpus: 10, memory: 64GiB, can_power: true}]\n"
#define IDLE SETTINGS_AND_HOSTS "vms: [{name: a, host: h1, vcpus: 1, memory: 1GiB}]\n"

#define MIGRATE(target)                                                                            \
    ((Event){.type = EVENT_MIGRATE, .request.vm = "a", .request.host = (target)})
#define POWER(event) ((Event){.type = (event), .request.host = "h3"})

static Rig *warm_rig(Mode mode)
{
    Rig *rig = rig_new(mode, IDLE);

    rig_run(rig, 65 * SECOND_MS);
    return rig;
}

static void assert_rows(Rig *rig, const char *expected)
{
    ck_assert_str_eq(rig->other_rows->str, expected);
    g_string_truncate(rig->other_rows, 0);
}

/* Gives the order, and compares its row, after the summary. */
static void assert_order(Rig *rig, Event event, const char *expected)
{
    g_autofree char *row = g_strconcat("it: ", expected, "\n", NULL);

    event.order = &(Order){.kind = "it", .summary = "it"};
    g_free(rig_send(rig, event));
    assert_rows(rig, row);
}

START_TEST(a_repeated_drain_or_pause_changes_nothing)
{
    g_autoptr(Rig) rig = warm_rig(MODE_ACTIVE);
    Event drain = {.type = EVENT_DRAIN, .request.hosts = HOSTS("h2")};
    Event undrain = {.type = EVENT_UNDRAIN, .request.hosts = HOSTS("h2", "h3")};
    Event pause = {.type = EVENT_PAUSE, .request.reason = "disks"};

    assert_order(rig, undrain, "unchanged: h2, h3 are already in service");
    assert_order(rig, drain, "accepted");
    assert_order(rig, drain, "unchanged: h2 is already drained");
    drain.request.with_stopped = true;
    assert_order(rig, drain, "accepted");
    assert_order(rig, undrain, "accepted");

    assert_order(rig, (Event){.type = EVENT_RESUME}, "unchanged: placerd is not paused");
    assert_order(rig, pause, "accepted");
    assert_order(rig, pause, "unchanged: placerd is already paused");
    assert_order(rig, (Event){.type = EVENT_PAUSE}, "unchanged: placerd is already paused");
    pause.request.reason = "cables";
    assert_order(rig, pause, "accepted");
    assert_order(rig, (Event){.type = EVENT_RESUME}, "accepted");
}
END_TEST

START_TEST(an_order_lists_every_move_that_it_makes)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, SETTINGS_AND_HOSTS
                                 "vms: [{name: a, host: h1, vcpus: 1, memory: 2GiB},\n"
                                 "      {name: b, host: h1, vcpus: 1, memory: 1GiB}]\n");
    Event undrain = {.type = EVENT_UNDRAIN, .request.hosts = HOSTS("h1"), .request.restore = true};

    rig_run(rig, 65 * SECOND_MS);
    rig_do(rig, (Event){.type = EVENT_DRAIN, .request.hosts = HOSTS("h1", "h3")});
    for (int i = 0; i < 2; i++) {
        rig_run(rig, 20 * SECOND_MS);
        rig_end_call(rig, true, RESULT_DONE);
    }
    rig_run(rig, 20 * SECOND_MS);
    assert_order(rig, undrain, "accepted: migrate a from h2 to h1; migrate b from h2 to h1");
}
END_TEST

START_TEST(accepting_a_silence_is_a_change_once)
{
    g_autoptr(Rig) rig = warm_rig(MODE_ACTIVE);
    Event accept = {.type = EVENT_RESUME, .request.accept_silence = true};

    assert_order(rig, accept, "unchanged: placerd is not paused");
    rig->hosts[1].silent = true;
    rig_run(rig, 2 * MINUTE_MS);
    assert_order(rig, accept, "accepted");
    assert_order(rig, accept, "unchanged: placerd is not paused");
}
END_TEST

START_TEST(a_migration_is_unchanged_only_if_the_vm_is_there_or_on_its_way)
{
    g_autoptr(Rig) rig = warm_rig(MODE_ACTIVE);
    Event cancel = {.type = EVENT_CANCEL, .request.vm = "a"};

    assert_order(rig, MIGRATE("h1"), "unchanged: a is already on h1");
    assert_order(rig, cancel, "unchanged: a is not being moved");
    assert_order(rig, MIGRATE("h2"), "accepted: migrate a from h1 to h2");

    int64_t id = rig->id;
    rig->id = 0;
    assert_order(rig, MIGRATE("h2"),
                 "unchanged: placerd is already about to migrate a from h1 to h2");
    ck_assert_int_eq(rig->id, id);
    rig_assert_refused(rig, MIGRATE("h1"), "a ");
    rig_end_call(rig, true, RESULT_DONE);
    assert_order(rig, MIGRATE("h2"), "unchanged: a is already on h2");
    assert_trace(rig, "65s migrate a h1>h2\n65s finish a h1>h2\n");

    rig->hosts[1].silent = true;
    rig_run(rig, 2 * MINUTE_MS);
    rig_assert_refused(rig, MIGRATE("h2"), "h2");
    assert_rows(rig, "");
}
END_TEST

START_TEST(a_host_that_is_as_asked_is_not_powered_again)
{
    g_autoptr(Rig) rig = warm_rig(MODE_ACTIVE);

    assert_order(rig, POWER(EVENT_POWER_ON), "unchanged: h3 is already on");
    rig->hosts[2].ignores_power = true;
    assert_order(rig, POWER(EVENT_POWER_OFF), "accepted: power off h3");
    assert_order(rig, POWER(EVENT_POWER_OFF),
                 "unchanged: placerd is already about to power off h3");
    rig_assert_refused(rig, POWER(EVENT_POWER_ON), "cannot be powered on");
    rig->hosts[2].off = true;
    rig_run(rig, 5 * MINUTE_MS);
    assert_order(rig, POWER(EVENT_POWER_OFF), "unchanged: h3 is already off");
    assert_order(rig, POWER(EVENT_POWER_ON), "accepted: power on h3");
    assert_order(rig, POWER(EVENT_POWER_ON), "unchanged: placerd is already about to power on h3");
    ck_assert_int_eq(rig->sent[COMMAND_POWER_OFF], 1);
    ck_assert_int_eq(rig->sent[COMMAND_POWER_ON], 1);
}
END_TEST

START_TEST(a_decision_names_its_proposal_and_may_be_repeated)
{
    g_autoptr(Rig) rig = warm_rig(MODE_APPROVE);

    rig_do(rig, (Event){.type = EVENT_DRAIN, .request.hosts = HOSTS("h1", "h3")});
    rig_run(rig, 20 * SECOND_MS);

    Event approve = {.type = EVENT_APPROVE, .id = rig_first_open_id(rig)};
    Event reject = {.type = EVENT_REJECT, .id = approve.id};
    OperationInfo ended = {.id = approve.id, .stage = STAGE_DONE};

    assert_order(rig, approve, "accepted: migrate a from h1 to h2");
    assert_order(rig, approve, "unchanged: placerd is already about to migrate a from h1 to h2");
    assert_order(rig, reject, "refused: 1 is already running");
    rig_end_call(rig, true, RESULT_DONE);
    approve.request.ended = reject.request.ended = &ended;
    assert_order(rig, approve, "unchanged: 1 is already done");
    rig_assert_refused(rig, reject, "no proposal");
    ended.stage = STAGE_REJECTED;
    assert_order(rig, reject, "unchanged: 1 is already rejected");
    rig_assert_refused(rig, approve, "no proposal");
}
END_TEST

START_TEST(a_move_by_hand_is_noted_once_even_if_the_vm_was_stopped_for_it)
{
    g_autoptr(Rig) rig = warm_rig(MODE_DRY_RUN);
    Vm *vm = rig_vm(rig, "a");

    vm->host = 1;
    rig_run(rig, MINUTE_MS);
    assert_rows(rig, "migrate a from h1 to h2: done\n");

    vm->state = VM_STOPPED;
    rig_run(rig, MINUTE_MS);
    vm->host = 2;
    rig_run(rig, MINUTE_MS);
    assert_rows(rig, "");
    vm->state = VM_RUNNING;
    rig_run(rig, MINUTE_MS);
    assert_rows(rig, "migrate a from h2 to h3: done\n");
}
END_TEST

START_TEST(no_move_of_placerd_or_of_another_leader_is_taken_for_one_by_hand)
{
    g_autoptr(Rig) rig = warm_rig(MODE_ACTIVE);

    rig_do(rig, MIGRATE("h2"));
    rig_run(rig, 30 * SECOND_MS);
    rig_end_call(rig, true, RESULT_FAILED);
    rig_run(rig, MINUTE_MS);

    rig_do(rig, (Event){.type = EVENT_HOLD, .hold = {HOLD_STANDBY, "two leads"}});
    rig_vm(rig, "a")->host = 2;
    rig_do(rig, (Event){.type = EVENT_HOLD, .hold = {HOLD_STANDBY, .changed_ms = rig->now.ms}});
    rig_run(rig, MINUTE_MS);
    assert_rows(rig, "");

    rig_vm(rig, "a")->host = 0;
    rig_run(rig, MINUTE_MS);
    assert_rows(rig, "migrate a from h3 to h1: done\n");
}
END_TEST

START_TEST(a_copy_is_no_move_by_hand_while_the_first_host_is_silent)
{
    g_autoptr(Rig) rig = warm_rig(MODE_DRY_RUN);

    rig->hosts[0].silent = true;
    rig_vm(rig, "a")->host = 1;
    rig_run(rig, 2 * MINUTE_MS);
    assert_rows(rig, "");

    rig->hosts[0].silent = false;
    rig_run(rig, MINUTE_MS);
    assert_rows(rig, "migrate a from h1 to h2: done\n");
}
END_TEST

START_TEST(an_abandoned_move_that_arrives_is_no_move_by_hand)
{
    g_autoptr(Rig) rig = warm_rig(MODE_ACTIVE);

    rig_do(rig, MIGRATE("h2"));
    rig->hosts[0].unreachable = rig->hosts[1].unreachable = true;
    rig_end_call(rig, false, RESULT_FAILED);
    rig_run(rig, 2 * MINUTE_MS);
    rig_do(rig, (Event){.type = EVENT_CANCEL, .request.vm = "a"});
    rig_run(rig, MINUTE_MS);
    assert_contains(rig->log->str, "abandoned by the operator");

    rig_vm(rig, "a")->host = 1;
    rig_run(rig, MINUTE_MS);
    assert_rows(rig, "");
}
END_TEST

SUITE(control_orders, a_copy_is_no_move_by_hand_while_the_first_host_is_silent,
      an_abandoned_move_that_arrives_is_no_move_by_hand, a_repeated_drain_or_pause_changes_nothing,
      an_order_lists_every_move_that_it_makes, accepting_a_silence_is_a_change_once,
      a_migration_is_unchanged_only_if_the_vm_is_there_or_on_its_way,
      a_host_that_is_as_asked_is_not_powered_again,
      a_decision_names_its_proposal_and_may_be_repeated,
      a_move_by_hand_is_noted_once_even_if_the_vm_was_stopped_for_it,
      no_move_of_placerd_or_of_another_leader_is_taken_for_one_by_hand)
