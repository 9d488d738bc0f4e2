#include "control/state/gate.h"

enum {
    BY_STANDBY = 1 << 0,
    BY_STORE = 1 << 1,
    BY_ANY_HOLD = 1 << 2,
    BY_PAUSE = 1 << 3,
    BY_DRY_RUN = 1 << 4,
    BY_APPROVE_MODE = 1 << 5,
    BY_QUIET_HOURS = 1 << 6,
};

static const unsigned blocked[GATE_PURPOSE_COUNT] = {
    [GATE_LEAD] = BY_STANDBY,
    [GATE_SUBMIT] = BY_STANDBY | BY_STORE,
    [GATE_COMMAND] = BY_DRY_RUN,
    [GATE_PROTECT] = BY_STANDBY | BY_STORE | BY_DRY_RUN,
    [GATE_ADOPT_PLAN] = BY_ANY_HOLD | BY_PAUSE,
    [GATE_SKIP_APPROVAL] = BY_DRY_RUN | BY_APPROVE_MODE,
    [GATE_BEGIN_REQUESTED] = BY_ANY_HOLD | BY_DRY_RUN,
    [GATE_BEGIN_PLANNED] = BY_ANY_HOLD | BY_DRY_RUN | BY_PAUSE,
    [GATE_BEGIN_OPTIONAL] = BY_ANY_HOLD | BY_DRY_RUN | BY_PAUSE | BY_QUIET_HOURS,
};

const char *gate_hold(const Controller *controller)
{
    for (Hold hold = 0; hold < HOLD_COUNT; hold++) {
        if (controller->holds[hold])
            return controller->holds[hold];
    }
    return controller->partition;
}

static const char *find_reason(const Controller *controller, unsigned by)
{
    const ControlConfig *config = controller->config;

    if (by & BY_STANDBY && controller->holds[HOLD_STANDBY])
        return controller->holds[HOLD_STANDBY];
    if (by & BY_STORE && controller->holds[HOLD_STORE])
        return controller->holds[HOLD_STORE];
    if (by & BY_ANY_HOLD && gate_hold(controller))
        return gate_hold(controller);
    if (by & BY_PAUSE && controller->paused)
        return "placerd is paused";
    if (by & BY_DRY_RUN && config->mode == MODE_DRY_RUN)
        return "the mode is dry-run, which changes nothing";
    if (by & BY_APPROVE_MODE && config->mode == MODE_APPROVE)
        return "it awaits approval";
    if (by & BY_QUIET_HOURS &&
        control_config_is_quiet(config, controller->now.wall_ms, controller->now.utc_offset_s))
        return "these are quiet hours, in which only drains run";
    return NULL;
}

bool gate_check(const Controller *controller, GatePurpose purpose, GError **error)
{
    const char *reason = find_reason(controller, blocked[purpose]);

    return !reason || error_set(error, ERROR_REFUSED, "%s", reason);
}
