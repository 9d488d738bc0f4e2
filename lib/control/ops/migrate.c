/* The driver that migrates a running or paused VM, or moves the definition of a stopped one. */
#include "control/inventory/protection.h"
#include "control/inventory/rates.h"
#include "control/inventory/vm.h"
#include "control/monitor/vm_checks.h"
#include "control/ops/migrate_storage.h"
#include "control/ops/transfer.h"

static bool is_active(const DomainStatus *domain)
{
    return domain->state == DOMAIN_RUNNING || domain->state == DOMAIN_PAUSED;
}

static bool check_inspection(const Operation *op, const InspectionResult *inspected, GError **error)
{
    const DomainStatus *source = &inspected->source;
    const DomainStatus *target = &inspected->target;

    /* A persistent VM replaces a definition on the target, and a transient one takes it up. */
    if (is_active(target) || (target->state == DOMAIN_STOPPED && op->offline))
        return error_set(error, ERROR_FAILED, "%s already has a guest with this UUID",
                         op->to->name);
    if (op->offline ? source->state != DOMAIN_STOPPED : !is_active(source)) {
        return error_set(error, ERROR_FAILED, "it is no longer %s on %s",
                         op->offline ? "stopped" : "running", op->from->name);
    }
    return !source->busy ||
           error_set(error, ERROR_FAILED, "libvirt on %s is busy with another job on it",
                     op->from->name);
}

static void send_migrate(Controller *controller, Operation *op)
{
    migrate_storage_ask(controller, op, COMMAND_MIGRATE);
}

/* A definition on the target does not prove that the disks were sent: somebody may have made it. */
static Outcome offline_outcome(const Operation *op, const DomainStatus *source,
                               const DomainStatus *target)
{
    bool unproved = op->copies && !transfer_of(op)->succeeded && source->state != DOMAIN_ABSENT;

    if (target->state == DOMAIN_ABSENT)
        return source->state == DOMAIN_ABSENT ? OUTCOME_ON_NEITHER : OUTCOME_STAYED;
    return is_active(source) || unproved ? OUTCOME_ON_BOTH : OUTCOME_ARRIVED;
}

static Outcome outcome(const Operation *op, const InspectionResult *inspected)
{
    const DomainStatus *source = &inspected->source;
    const DomainStatus *target = &inspected->target;

    if (op->offline)
        return offline_outcome(op, source, target);
    if (is_active(source))
        return is_active(target) ? OUTCOME_ON_BOTH : OUTCOME_STAYED;
    if (is_active(target))
        return OUTCOME_ARRIVED;

    /*
     * The VM has been shut down. If only the target defines it, that happened after it arrived. A
     * fenced source cannot say, but a target that disks are copied to had no definition before.
     */
    bool left_source =
        source->state == DOMAIN_ABSENT || (op->copies && transfer_of(op)->source_fenced);
    bool shut_down_there = op->before.persistent && left_source && target->state == DOMAIN_STOPPED;

    return shut_down_there ? OUTCOME_ARRIVED : OUTCOME_ON_NEITHER;
}

static const TransferKind kind = {
    .check_inspection = check_inspection,
    .prepare = migrate_storage_prepare,
    .settle = migrate_storage_settle,
    .is_busy = migrate_storage_is_busy,
    .send = send_migrate,
    .outcome = outcome,
    .abortable = true,
};

static bool ready(const QueueScan *scan, const Operation *op)
{
    return !vm_is_being_checked(op->vm) && transfer_ready(scan, op) &&
           migrate_storage_ready(scan, op) && scan->migrations < scan->limits->per_cluster &&
           scan->hosts[op->from->index].migrations < scan->limits->per_host &&
           scan->hosts[op->to->index].migrations < scan->limits->per_host;
}

static void begin(Controller *controller, Operation *op)
{
    transfer_begin(controller, op, &kind);
}

static void resume(Controller *controller, Operation *op)
{
    transfer_resume(controller, op, &kind);
}

static void ended(Controller *controller, const Operation *op)
{
    transfer_ended(controller, op);
    migrate_storage_ended(controller, op);
    rates_learn(controller, op);
    if (op->info.stage == STAGE_DONE && !op->offline)
        vm_note_move(controller, op->vm, op->from);
    if (op->info.stage != STAGE_DONE && op->info.started_wall_ms != 0)
        protection_note_failed_move(controller, op, !op->stalled);
    /* `error` is set only if the migration itself was refused, failed or was aborted. */
    if (op->info.stage == STAGE_FAILED && op->error && !op->offline && !transfer_of(op)->overdue)
        vm_checks_note_failure(op->vm, op->to);
}

const OperationDriver migrate_driver = {
    TRANSFER_OPERATION_HOOKS, .ready = ready, .begin = begin,
    .resume = resume,         .ended = ended, .is_migration = true,
};
