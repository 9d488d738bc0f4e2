/*
 * The driver that proves that one fence device leads to its host. On an empty host it cuts the
 * power, and the test is passed when the power-on that follows brings a new boot. While the host
 * has VMs, only a device that gives the host's own unique UUID can pass, and nothing is cut.
 */
#include "control/inventory/fence_devices.h"
#include "control/inventory/host.h"
#include "control/inventory/power_limits.h"
#include "control/inventory/vm.h"
#include "control/ops/fence.h"
#include "control/ops/power.h"
#include "control/queue/batch.h"
#include "control/queue/running.h"

bool fence_test_check_host(const Controller *controller, const InventoryHost *host, bool cuts,
                           GError **error)
{
    const char *service = host_own_service(controller, host);

    if (!host->config->fence_paths)
        return error_set(error, ERROR_REFUSED, "%s has no `fence:` in the configuration",
                         host->name);
    if (service)
        return error_set(error, ERROR_REFUSED, "%s is never fenced, because %s runs on it",
                         host->name, service);
    if (host->power.state != POWER_ON || !host_is_reporting(host, controller->now.ms) ||
        !host->recovery.boot_id || host->recovery.operation)
        return error_set(error, ERROR_REFUSED, "%s must be on and reporting for a test",
                         host->name);
    return !cuts || !host_has_active_vms(host) ||
           error_set(error, ERROR_REFUSED, "a guest has been started on %s", host->name);
}

static bool ready(const QueueScan *scan, const Operation *op)
{
    return !scan->hosts[op->to->index].involved;
}

static bool check(const Controller *controller, const Operation *op, GError **error)
{
    return fence_test_check_host(controller, op->to, fence_test_of(op)->cuts, error);
}

static void resume(Controller *controller, Operation *op)
{
    op->to->recovery.operation = op;
    operation_set_timer(controller, op, 0);
}

static void begin(Controller *controller, Operation *op)
{
    op->to->recovery.operation = op;
    operation_enter(controller, op, STAGE_CHECKING, NULL);
    operation_set_timer(controller, op, op->to_config->fence_ms);

    Command *command = operation_ask(controller, op, COMMAND_READ_FENCE);

    command->fence_path = g_strdup(fence_test_of(op)->path);
    command->read_fence.host_uuid = g_strdup(op->to->uuid);
}

static void ended(G_GNUC_UNUSED Controller *controller, const Operation *op)
{
    op->to->recovery.operation = NULL;
}

static bool check_reading(const Controller *controller, const Operation *op, const Event *event,
                          GError **error)
{
    const FenceTest *test = op->data;
    const char *name = op->to->name;

    if (event->fence_read.reading != POWER_READING_ON)
        return error_set(error, ERROR_FAILED, "%s",
                         event->error ? event->error : "it reads off, though the host runs");
    if (!op->to->config)
        return error_set(error, ERROR_FAILED, "its host is no longer configured");
    if (!gate_check(controller, GATE_BEGIN_REQUESTED, error))
        return false;
    if (event->fence_read.identified)
        return true;
    if (!test->cuts)
        return error_set(error, ERROR_FAILED,
                         "no unique system UUID shows that it leads to %s, so the test must cut "
                         "the power; drain %s first",
                         name, name);
    return test->force || !power_limits_others_may_have_vms(controller, op->to) ||
           error_set(error, ERROR_FAILED,
                     "no unique system UUID shows that it leads to %s, and not to another host "
                     "that has guests; check its settings, and then add --force",
                     name);
}

static void on_read(Controller *controller, Operation *op, const Event *event)
{
    FenceTest *test = op->data;
    g_autoptr(GError) error = NULL;

    if (!check_reading(controller, op, event, &error)) {
        running_end(controller, op, STAGE_FAILED, error->message);
        return;
    }
    replace_text(&test->uuid, event->fence_read.uuid ? event->fence_read.uuid : "");
    operation_enter(controller, op, STAGE_RUNNING, NULL);
    if (!test->cuts) {
        g_autofree char *entry = fence_devices_entry(test->path, test->uuid);

        fence_devices_note_test(controller, op->to, entry);
        running_end(controller, op, STAGE_DONE,
                    "it reads on and gives the host's UUID; the power was not cut, because the "
                    "host has guests");
        return;
    }
    operation_set_timer(controller, op, op->to_config->fence_ms);

    Command *command = operation_ask(controller, op, COMMAND_FENCE);

    command->fence_path = g_strdup(test->path);
    command->fence.uuid = g_strdup(test->uuid);
    command->fence.test = true;
}

static void on_read_overdue(Controller *controller, Operation *op)
{
    running_end(controller, op, STAGE_FAILED,
                op->restored ? "placerd restarted before it began" : "the device did not answer");
}

static void on_cut(Controller *controller, Operation *op, const Event *event)
{
    const FenceTest *test = op->data;

    if (event->result != RESULT_DONE) {
        running_end(controller, op, STAGE_FAILED,
                    event->error ? event->error : "no reason was given");
        return;
    }
    power_note_fenced(controller, op->to, test->path);
    g_free(op->to->recovery.testing);
    op->to->recovery.testing = fence_devices_entry(test->path, test->uuid);
    running_end(controller, op, STAGE_DONE, "it reads off, and the host has stopped answering");
}

/* Nothing says whether the power was cut, so it is restored in any case. */
static void on_cut_overdue(Controller *controller, Operation *op)
{
    if (gate_check(controller, GATE_COMMAND, NULL))
        operation_command(controller, op, COMMAND_POWER_ON)->fence_path =
            g_strdup(fence_test_of(op)->path);
    running_end(controller, op, STAGE_FAILED, "it was interrupted; run the test again");
}

static const StageHandler stages[STAGE_COUNT] = {
    [STAGE_CHECKING] = {EVENT_FENCE_READ, on_read, on_read_overdue},
    [STAGE_RUNNING] = {EVENT_RESULT, on_cut, on_cut_overdue},
};

static const Field fields[] = {
    {FIELD("path", FIELD_STRING, FenceTest, path)},
    {FIELD("uuid", FIELD_STRING, FenceTest, uuid)},
    {0},
};

const OperationDriver fence_test_driver = {
    .ready = ready,
    .check = check,
    .begin = begin,
    .resume = resume,
    .ended = ended,
    .stages = stages,
    .fields = fields,
    .data_size = sizeof(FenceTest),
    .skips_ledger = true,
};
