/* The two tables that every kind of operation relies on: the gate's, and that of the drivers. */
#include "control/ops/table.h"
#include "control/state/gate.h"
#include "tests/unit/control_rig.h"

#define CLUSTER "hosts: [{name: h1, cpus: 8, memory: 64GiB}]\n"

static const char *const purpose_names[GATE_PURPOSE_COUNT] = {
    [GATE_LEAD] = "lead",
    [GATE_SUBMIT] = "submit",
    [GATE_COMMAND] = "command",
    [GATE_PROTECT] = "protect",
    [GATE_ADOPT_PLAN] = "adopt",
    [GATE_SKIP_APPROVAL] = "unapproved",
    [GATE_BEGIN_REQUESTED] = "requested",
    [GATE_BEGIN_PLANNED] = "planned",
    [GATE_BEGIN_OPTIONAL] = "optional",
};

static void assert_refuses(const Rig *rig, const char *expected, const char *reason)
{
    g_autoptr(GString) refused = g_string_new(NULL);

    for (GatePurpose purpose = 0; purpose < GATE_PURPOSE_COUNT; purpose++) {
        g_autoptr(GError) error = NULL;

        if (gate_check(rig->controller, purpose, &error))
            continue;
        assert_contains(error->message, reason);
        g_string_append_printf(refused, "%s%s", refused->len ? " " : "", purpose_names[purpose]);
    }
    ck_assert_str_eq(refused->str, expected);
}

START_TEST(the_gate_follows_the_mode)
{
    g_autoptr(Rig) active = rig_new(MODE_ACTIVE, CLUSTER);
    g_autoptr(Rig) approve = rig_new(MODE_APPROVE, CLUSTER);
    g_autoptr(Rig) dry_run = rig_new(MODE_DRY_RUN, CLUSTER);

    assert_refuses(active, "", "");
    assert_refuses(approve, "unapproved", "approval");
    assert_refuses(dry_run, "command protect unapproved requested planned optional", "dry-run");
}

START_TEST(the_gate_follows_holds)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, CLUSTER);

    rig_do(rig, (Event){.type = EVENT_HOLD, .hold.kind = HOLD_STORE, .hold.reason = "full"});
    assert_refuses(rig, "submit protect adopt requested planned optional", "full");
    rig_do(rig, (Event){.type = EVENT_HOLD, .hold.kind = HOLD_STORE});
    rig_do(rig, (Event){.type = EVENT_HOLD, .hold.kind = HOLD_STANDBY, .hold.reason = "standby"});
    assert_refuses(rig, "lead submit protect adopt requested planned optional", "standby");
}

START_TEST(a_pause_and_quiet_hours_leave_the_operator_free)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, CLUSTER);
    QuietHours always = {.days = 0x7f, .to_minute = 24 * 60};

    rig_do(rig, (Event){.type = EVENT_PAUSE});
    assert_refuses(rig, "adopt planned optional", "paused");
    rig_do(rig, (Event){.type = EVENT_RESUME});
    g_array_append_val(rig->config->quiet_hours, always);
    assert_refuses(rig, "optional", "quiet hours");
}

START_TEST(every_kind_of_action_has_a_name_and_a_whole_driver)
{
    for (ActionType type = 0; type < ACTION_COUNT; type++) {
        const ActionKind *kind = &action_kinds[type];
        const OperationDriver *driver = operation_drivers[type];
        ActionType parsed = ACTION_COUNT;

        ck_assert(kind->verb && action_type_parse(kind->name, &parsed) && parsed == type);
        ck_assert_msg(kind->has_vm || !kind->has_source, "%s has a source but no VM", kind->name);
        ck_assert_msg(driver && driver->ready && driver->begin && driver->resume && driver->ended &&
                          driver->fields && driver->stages &&
                          driver->stages[STAGE_RUNNING].on_answer,
                      "the driver of %s is incomplete", kind->name);
    }
}

SUITE(control_tables, the_gate_follows_the_mode, the_gate_follows_holds,
      a_pause_and_quiet_hours_leave_the_operator_free,
      every_kind_of_action_has_a_name_and_a_whole_driver)
