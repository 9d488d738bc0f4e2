/*
 * The driver that starts a VM: one that was submitted (see queue/admission.h), one that was lost
 * with its host (see inventory/protection.h), or one that is stopped (see start_defined.h).
 */
#include "control/inventory/protection.h"
#include "control/inventory/restartable.h"
#include "control/inventory/vm.h"
#include "control/ops/start_defined.h"
#include "control/ops/transfer.h"
#include "control/queue/admission.h"

static char *why_not_restart(const Controller *controller, const InventoryVm *vm)
{
    const Protection *protection = vm->protection;

    if (!protection || !protection->lost || protection->due)
        return g_strdup("it no longer needs to be restarted");

    char *why = restartable_why_wait(controller, vm, &(bool){0});

    return why ? why : restartable_find_writer(controller, vm);
}

static bool check_inventory(const Controller *controller, const Operation *op, GError **error)
{
    g_autofree char *clash = operation_is_restart(op) ? why_not_restart(controller, op->vm)
                                                      : admission_find_clash(controller, op->vm);

    return !clash || error_set(error, ERROR_REFUSED, "%s", clash);
}

static bool check_inspection(const Operation *op, const InspectionResult *inspected, GError **error)
{
    return inspected->target.state == DOMAIN_ABSENT ||
           error_set(error, ERROR_FAILED, "%s already has a guest with this UUID", op->to->name);
}

static const char *definition(const Operation *op)
{
    if (operation_is_restart(op))
        return op->vm->protection->xml;
    return op->vm->request ? op->vm->request->xml : NULL;
}

static bool autostart(const Operation *op)
{
    if (operation_is_restart(op))
        return op->vm->protection->autostart;
    return op->vm->request && op->vm->request->autostart;
}

static void send_start(Controller *controller, Operation *op)
{
    Command *command = operation_ask(controller, op, COMMAND_START);

    command->start.xml = g_strdup(definition(op));
    command->boot_id = operation_is_restart(op) ? g_strdup(op->to_boot_id) : NULL;
}

static Outcome outcome(G_GNUC_UNUSED const Operation *op, const InspectionResult *inspected)
{
    return inspected->target.state == DOMAIN_ABSENT ? OUTCOME_STAYED : OUTCOME_ARRIVED;
}

static const TransferKind kind = {
    .check_inventory = check_inventory,
    .check_inspection = check_inspection,
    .send = send_start,
    .outcome = outcome,
    .definition = definition,
    .autostart = autostart,
};

static const TransferKind *kind_of(const Operation *op)
{
    return operation_starts_defined(op) ? &start_defined_kind : &kind;
}

/* A restart that waits for a lock keeps its place in the plan, so that no other takes its room. */
static bool ready(const QueueScan *scan, const Operation *op)
{
    const Protection *protection = op->vm->protection;

    /* A VM that seems to have stopped may have been migrated by hand to a host yet to report. */
    if (operation_starts_defined(op) && scan->reported_ms < op->vm->inactive_ms)
        return false;
    return transfer_ready(scan, op) &&
           (!operation_is_restart(op) || !protection || scan->now_ms >= protection->retry_ms);
}

static bool check(const Controller *controller, const Operation *op, GError **error)
{
    if (operation_starts_defined(op)) {
        return start_defined_check(controller, op->vm, error) &&
               (vm_observation(op->vm, op->to) ||
                error_set(error, ERROR_REFUSED, "%s does not define it", op->to->name));
    }

    bool wanted = operation_is_restart(op) ? protection_awaits_restart(controller, op->vm)
                                           : op->vm->request != NULL;

    return wanted || error_set(error, ERROR_REFUSED, "%s is gone", op->info.vm);
}

static void begin(Controller *controller, Operation *op)
{
    transfer_begin(controller, op, kind_of(op));
    admission_start_began(op);
}

static void resume(Controller *controller, Operation *op)
{
    transfer_resume(controller, op, kind_of(op));
    admission_start_began(op);
}

static void end_restart(Controller *controller, const Operation *op)
{
    Protection *protection = op->vm->protection;
    const char *detail = op->info.detail;
    bool locked = op->info.stage == STAGE_FAILED && g_str_has_prefix(detail, DISK_LOCKED);
    bool interrupted = op->restored && op->info.stage == STAGE_FAILED && !op->error;

    transfer_of(op)->spares_target = locked || interrupted;
    transfer_ended(controller, op);
    if (op->info.stage == STAGE_DONE || !protection)
        return;
    /* It had arrived, but was gone again before it was defined. */
    if (op->info.started_wall_ms != 0 && protection_is_owned_by(op->vm, op->to)) {
        protection->lost = true;
        protection_save(controller, op->vm);
    }
    /* The call never returned, so somebody may have found the VM running and migrated it. */
    if (transfer_of(op)->inspections > 0)
        protection->down_ms = controller->last_fence_ms = controller->now.ms;
    if (locked || op->info.stage == STAGE_DROPPED)
        protection_retry_later(controller, op->vm, detail);
}

static void ended(Controller *controller, const Operation *op)
{
    if (operation_is_restart(op)) {
        end_restart(controller, op);
        return;
    }
    transfer_ended(controller, op);
    admission_start_ended(controller, op, transfer_of(op)->inspections > 0);
}

const OperationDriver start_driver = {
    TRANSFER_OPERATION_HOOKS, .ready = ready,   .check = check,
    .begin = begin,           .resume = resume, .ended = ended,
};
