/* The driver that powers a host on. power.c decides when the host is back. */
#include "control/inventory/power_limits.h"
#include "control/ops/power.h"
#include "control/queue/operation.h"

static bool ready(const QueueScan *scan, const Operation *op)
{
    return !scan->hosts[op->to->index].changing_power;
}

static bool check(const Controller *controller, const Operation *op, GError **error)
{
    char *why = power_limits_why_stay_off(controller, op->to, op->info.cause, controller->now.ms);

    return power_check_limits(controller, op, why, error);
}

static void begin(Controller *controller, Operation *op)
{
    Power *power = &op->to->power;
    int64_t now_ms = controller->now.ms;
    int64_t earliest_ms = MAX(now_ms, power->off_requested_ms + op->to_config->timer_wake_ms);

    power_begin(controller, op, POWER_STARTING);
    power->timeout_ms = earliest_ms + controller->settings->power.wake_timeout_ms;
    power->resend_ms = now_ms + power_resend_gap_ms(controller);
    controller_wake_at(controller, power->timeout_ms);
    operation_ask(controller, op, COMMAND_POWER_ON)->fence_path = g_strdup(op->to->recovery.cut_by);
}

static void on_result(Controller *controller, Operation *op, const Event *event)
{
    if (event->result == RESULT_DONE)
        power_probe_in(controller, op->to, 0);
    else
        power_fail_to_start(controller, op->to,
                            event->error ? event->error : "no reason was given");
}

static const StageHandler stages[STAGE_COUNT] = {[STAGE_RUNNING] = {EVENT_RESULT, on_result, NULL}};

/* It survives a restart, so that a power test does not leave its host off. */
const OperationDriver power_on_driver = {
    POWER_OPERATION_HOOKS, .ready = ready,   .check = check,
    .begin = begin,        .stages = stages, .survives_restart = true,
};
