/*
 * The driver that makes sure that a host is off, after which its VMs are lost and the planner
 * restarts them. Before each device it checks that neither the agent nor libvirt answers.
 *
 *     CHECKING -> RUNNING -> DONE
 *                  ^   |
 *                 UNKNOWN
 */
#include "control/ops/fence.h"

#include "control/inventory/fence_devices.h"
#include "control/inventory/host.h"
#include "control/inventory/protection.h"
#include "control/monitor/heartbeat.h"
#include "control/monitor/suspects.h"
#include "control/ops/power.h"
#include "control/queue/batch.h"
#include "control/queue/running.h"
#include "control/state/persist.h"

#define PING_WAIT_MS MINUTE_MS
#define MIN_RETRY_MS MINUTE_MS

bool fence_check_host(const Controller *controller, const InventoryHost *host, bool confirm_down,
                      GError **error)
{
    if (controller->config->recovery.mode == RECOVERY_OFF)
        return error_set(error, ERROR_REFUSED, "recovery.mode is off");
    if (host->config->state == HOST_EXCLUDED)
        return error_set(error, ERROR_REFUSED, "%s is excluded in the configuration", host->name);
    if (host->recovery.operation)
        return error_set(error, ERROR_REFUSED, "%s is already being fenced", host->name);
    if (host->power.state == POWER_STARTING || host->power.state == POWER_STOPPING)
        return error_set(error, ERROR_REFUSED, "%s is %s; wait until that has ended", host->name,
                         power_state_names[host->power.state]);
    if (host->power.state == POWER_OFF && !host->recovery.fenced && host->vms->len == 0)
        return error_set(error, ERROR_REFUSED, "%s was powered off, and has no guests", host->name);

    g_autofree char *why =
        confirm_down || host->recovery.fenced ? NULL : fence_devices_why_not(controller, host);

    return !why || error_set(error, ERROR_REFUSED,
                             "%s cannot be fenced: %s; make sure that it is off, and then run "
                             "`placerctl recover %s --confirm-down`",
                             host->name, why, host->name);
}

static bool ready(const QueueScan *scan, const Operation *op)
{
    return !scan->hosts[op->to->index].changing_power;
}

static bool check_is_suspect(const Controller *controller, const InventoryHost *host,
                             GError **error)
{
    g_autofree char *why = host->recovery.suspect
                               ? suspects_why_hold_back(controller, host, controller->now.ms)
                               : g_strdup("it is no longer suspect");

    return !why || error_set(error, ERROR_REFUSED, "%s is not fenced: %s", host->name, why);
}

static bool check(const Controller *controller, const Operation *op, GError **error)
{
    return fence_check_host(controller, op->to, fence_of(op)->confirm_down, error) &&
           (op->info.cause == CAUSE_OPERATOR || check_is_suspect(controller, op->to, error));
}

static void resume(Controller *controller, Operation *op)
{
    op->to->recovery.operation = op;
    fence_of(op)->began_ms = controller->now.ms;
    operation_set_timer(controller, op, 0);
}

static void ping(Controller *controller, Operation *op)
{
    operation_set_timer(controller, op, PING_WAIT_MS);
    operation_ask(controller, op, COMMAND_PING);
}

static void begin(Controller *controller, Operation *op)
{
    op->to->recovery.operation = op;
    if (op->info.cause != CAUSE_OPERATOR || op->restored)
        fence_of(op)->began_ms = controller->now.ms;
    operation_enter(controller, op, STAGE_CHECKING, NULL);
    ping(controller, op);
}

static void ended(G_GNUC_UNUSED Controller *controller, const Operation *op)
{
    op->to->recovery.operation = NULL;
}

/* The power may have been cut, but nothing proves it, so no VM is restarted. */
static void fail_without_proof(Controller *controller, Operation *op, const char *why)
{
    InventoryHost *host = op->to;
    g_autofree char *detail = g_strdup_printf(
        "%s; no guest is restarted; make sure that %s is off, and then run `placerctl recover %s "
        "--confirm-down`",
        why, host->name, host->name);

    host->recovery.retry_ms =
        controller->now.ms + MAX(controller->config->recovery.after_ms, MIN_RETRY_MS);
    g_free(host->recovery.failure);
    host->recovery.failure = g_strdup_printf("%s could not be fenced: %s", host->name, detail);
    effects_notice(controller->effects, LEVEL_ERROR, "alarm", host->name, NULL, "%s",
                   host->recovery.failure);
    persist_mark_host(controller, host);
    running_end(controller, op, STAGE_FAILED, detail);
}

static void fail_as_alive(Controller *controller, Operation *op, const char *part)
{
    g_autofree char *detail = g_strdup_printf(
        "%s answers, so the host is not dead; to empty a host that works, drain it", part);

    op->to->recovery.libvirt_quiet_ms = NEVER;
    running_end(controller, op, STAGE_FAILED, detail);
}

static void succeed(Controller *controller, Operation *op, const char *cut_by, const char *proof)
{
    InventoryHost *host = op->to;

    power_note_fenced(controller, host, cut_by);
    host->recovery.fenced_ms = controller->now.ms;
    host->recovery.unguarded |= fence_of(op)->unguarded;
    g_clear_pointer(&host->recovery.testing, g_free);
    g_clear_pointer(&host->recovery.failure, g_free);

    int count = protection_lose_vms(controller, host);
    g_autofree char *detail = g_strdup_printf("%s; %d guest%s to be restarted", proof, count,
                                              count == 1 ? " is" : "s are");

    running_end(controller, op, STAGE_DONE, detail);
    heartbeat_check(controller);
    discard_plan(controller);
}

static const char *current_path(const Operation *op)
{
    GStrv paths = op->to_config ? op->to_config->fence_paths : NULL;
    int device = fence_of(op)->device;

    return paths && device < (int)g_strv_length(paths) ? paths[device] : NULL;
}

static void note_failure(Operation *op, const char *why)
{
    Fence *fence = op->data;
    g_autofree char *before = fence->failures;

    fence->failures = g_strdup_printf("%s%sdevice %d: %s", before ? before : "", before ? "; " : "",
                                      ++fence->device, why);
}

static void try_next_device(Controller *controller, Operation *op)
{
    const Fence *fence = op->data;
    const char *path = NULL;

    while ((path = current_path(op)) && !fence_devices_is_armed(op->to, path)) {
        g_autofree char *problem = fence_devices_problem(op->to, path);

        note_failure(op, problem);
    }
    if (!path) {
        fail_without_proof(controller, op, fence->failures ? fence->failures : "it has no device");
        return;
    }

    g_autofree char *detail =
        g_strdup_printf("cutting the power with device %d", fence->device + 1);

    operation_enter(controller, op, STAGE_RUNNING, detail);
    operation_set_timer(controller, op, op->to_config->fence_ms);

    Command *command = operation_ask(controller, op, COMMAND_FENCE);

    command->fence_path = g_strdup(path);
    command->fence.uuid = g_strdup(fence_devices_tested_uuid(op->to, path));
}

static bool has_booted(const Operation *op)
{
    const char *boot_id = op->to->recovery.boot_id;

    return boot_id && g_strcmp0(op->to_boot_id, boot_id) != 0;
}

/* A hold that passes by itself, as after a takeover, must not lose an order. */
static bool check_may_go_ahead(const Controller *controller, const Operation *op, GError **error)
{
    if (!op->to->config || controller->config->recovery.mode == RECOVERY_OFF)
        return error_set(error, ERROR_REFUSED, "the configuration no longer asks for recovery");
    if (op->info.cause != CAUSE_OPERATOR && controller->paused)
        return error_set(error, ERROR_REFUSED, "placerd is paused");
    return gate_check(controller, GATE_COMMAND, error);
}

static void on_pinged(Controller *controller, Operation *op, const Event *event)
{
    InventoryHost *host = op->to;
    const Fence *fence = op->data;
    int64_t quiet_ms =
        MAX(host->recovery.heard_ms, controller->started_ms) + host_heartbeat_timeout_ms(host);
    g_autoptr(GError) error = NULL;

    if (controller->next_heartbeat_check_ms < controller->now.ms)
        heartbeat_check(controller);
    if (event->probed.libvirt_answers) {
        fail_as_alive(controller, op, "its libvirt");
    } else if (host->recovery.heard_ms > fence->began_ms || has_booted(op)) {
        fail_as_alive(controller, op, "its agent");
    } else if (!check_may_go_ahead(controller, op, &error)) {
        running_end(controller, op, STAGE_FAILED, error->message);
    } else if (controller->now.ms < quiet_ms || gate_hold(controller)) {
        operation_set_timer(controller, op, MAX(quiet_ms - controller->now.ms, SECOND_MS));
    } else if (fence->confirm_down || host->recovery.fenced) {
        g_autofree char *cut_by = g_strdup(host->recovery.cut_by);

        operation_enter(controller, op, STAGE_RUNNING, NULL);
        succeed(controller, op, cut_by,
                fence->confirm_down ? "the operator says that it is off" : "it is still off");
    } else {
        try_next_device(controller, op);
    }
}

static void check_again(Controller *controller, Operation *op)
{
    fence_of(op)->began_ms = controller->now.ms;
    operation_enter(controller, op, STAGE_UNKNOWN, fence_of(op)->failures);
    ping(controller, op);
}

static void on_cut(Controller *controller, Operation *op, const Event *event)
{
    g_autofree char *proof = g_strdup_printf("device %d reads off", fence_of(op)->device + 1);

    if (has_booted(op)) {
        fail_without_proof(controller, op, "it booted again while its power was being cut");
    } else if (event->result == RESULT_DONE) {
        succeed(controller, op, current_path(op), proof);
    } else {
        note_failure(op, event->error ? event->error : "no reason was given");
        check_again(controller, op);
    }
}

/* A restart of placerd has lost the answer, so the same device is asked again. */
static void on_cut_overdue(Controller *controller, Operation *op)
{
    if (op->awaited_id != 0)
        note_failure(op, "no answer");
    check_again(controller, op);
}

static bool cancel(Controller *controller, Operation *op, GError **error)
{
    if (op->info.stage == STAGE_RUNNING)
        return error_set(error, ERROR_REFUSED, "it is too late to cancel that");
    running_end(controller, op, STAGE_CANCELLED, "cancelled by the operator");
    return true;
}

static const StageHandler stages[STAGE_COUNT] = {
    [STAGE_CHECKING] = {EVENT_PINGED, on_pinged, ping},
    [STAGE_RUNNING] = {EVENT_RESULT, on_cut, on_cut_overdue},
    [STAGE_UNKNOWN] = {EVENT_PINGED, on_pinged, ping},
};

static const Field fields[] = {
    {FIELD("confirm_down", FIELD_BOOL, Fence, confirm_down)},
    {FIELD("unguarded", FIELD_BOOL, Fence, unguarded)},
    {FIELD("device", FIELD_INT, Fence, device)},
    {FIELD("failures", FIELD_STRING, Fence, failures)},
    {0},
};

const OperationDriver fence_driver = {
    .ready = ready,
    .check = check,
    .begin = begin,
    .resume = resume,
    .cancel = cancel,
    .ended = ended,
    .stages = stages,
    .fields = fields,
    .data_size = sizeof(Fence),
    .skips_ledger = true,
    .survives_restart = true,
};
