/* The driver that powers an empty host off. power.c decides when the host is really off. */
#include "control/inventory/host.h"
#include "control/inventory/power_limits.h"
#include "control/ops/power.h"
#include "control/queue/batch.h"

/* The plan counted on the hosts that it powers on, so those must be up first. */
static bool ready(const QueueScan *scan, const Operation *op)
{
    return !scan->hosts[op->to->index].involved && !scan->powering_on;
}

static bool check(const Controller *controller, const Operation *op, GError **error)
{
    char *why = power_limits_why_stay_on(controller, op->to, op->info.cause,
                                         power_test_of(op)->test, controller->now.ms);

    return power_check_limits(controller, op, why, error);
}

static void begin(Controller *controller, Operation *op)
{
    InventoryHost *host = op->to;
    Power *power = &host->power;

    /* A test must power the host on again, whatever happens to the configuration. */
    if (power_test_of(op)->test)
        operation_keep_config(controller, batch_goal(op->batch));
    power_begin(controller, op, POWER_STOPPING);
    power->off_requested_ms = controller->now.ms;
    replace_text(&power->boot_id, host_boot_id(host));
    replace_text(&power->off_path, op->to_config->wake_path);
    g_clear_pointer(&power->timeout_alarm, g_free);
    power_start_stop_timeout(controller, host, op->to_config->request_ms);
    controller_wake_at(controller, power->timeout_ms);
    if (op->info.cause != CAUSE_OPERATOR)
        power_limits_note_cycle(power, controller->now.ms);

    Command *command = operation_ask(controller, op, COMMAND_POWER_OFF);

    command->power_off.must_identify =
        !power_test_of(op)->force && power_limits_must_identify(controller, host);
}

static void on_result(Controller *controller, Operation *op, const Event *event)
{
    const char *text = event->error ? event->error : "no reason was given";

    power_start_stop_timeout(controller, op->to, 0);
    if (event->result == RESULT_REFUSED) {
        g_autofree char *failure = g_strdup_printf("it was not powered off: %s", text);

        power_settle(controller, op->to, POWER_ON, failure);
        return;
    }
    /* A request that failed may still have arrived, so the host takes no VM until the time-out. */
    if (event->result == RESULT_FAILED) {
        replace_text(&op->error, text);
        operation_enter(controller, op, STAGE_RUNNING, text);
    }
    power_probe_in(controller, op->to, 0);
}

static const StageHandler stages[STAGE_COUNT] = {[STAGE_RUNNING] = {EVENT_RESULT, on_result, NULL}};

const OperationDriver power_off_driver = {
    POWER_OPERATION_HOOKS, .ready = ready, .check = check, .begin = begin, .stages = stages,
};
