#include "model/action.h"

#include <glib.h>

const ActionKind action_kinds[ACTION_COUNT] = {
    [ACTION_MIGRATE] = {"migrate", "migrate", .has_vm = true, .has_source = true},
    [ACTION_START] = {"start", "start", .has_vm = true},
    [ACTION_POWER_ON] = {"power_on", "power on", .power = POWER_CHANGE_ON},
    [ACTION_POWER_OFF] = {"power_off", "power off", .power = POWER_CHANGE_OFF},
    [ACTION_FENCE] = {"fence", "fence", .power = POWER_CHANGE_OFF},
    [ACTION_FENCE_TEST] = {"fence_test", "test a fence device of", .power = POWER_CHANGE_OFF},
};

const char *const cause_names[CAUSE_COUNT + 1] = {
    [CAUSE_DRAIN] = "drain",         [CAUSE_RULE] = "rule",         [CAUSE_OVERLOAD] = "overload",
    [CAUSE_PLACEMENT] = "placement", [CAUSE_FAILOVER] = "failover", [CAUSE_BALANCE] = "balance",
    [CAUSE_ENERGY] = "energy",       [CAUSE_OPERATOR] = "operator", [CAUSE_RECOVERY] = "recovery",
};

bool action_type_parse(const char *name, ActionType *type)
{
    for (ActionType t = 0; t < ACTION_COUNT; t++) {
        if (g_strcmp0(action_kinds[t].name, name) == 0) {
            *type = t;
            return true;
        }
    }
    return false;
}

char *action_describe(ActionType type, const char *vm, const char *from, const char *to)
{
    const ActionKind *kind = &action_kinds[type];

    if (kind->has_source)
        return g_strdup_printf("%s %s from %s to %s", kind->verb, vm, from, to);
    if (kind->has_vm)
        return g_strdup_printf("%s %s on %s", kind->verb, vm, to);
    return g_strdup_printf("%s %s", kind->verb, to);
}
