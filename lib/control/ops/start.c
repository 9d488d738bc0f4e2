/* The driver that starts a submitted VM. queue/admission.c keeps the request behind it. */
#include "control/ops/transfer.h"
#include "control/queue/admission.h"

static bool check_inventory(const Controller *controller, const Operation *op, GError **error)
{
    g_autofree char *clash = admission_find_clash(controller, op->vm);

    return !clash || error_set(error, ERROR_REFUSED, "%s", clash);
}

static bool check_inspection(const Operation *op, const InspectionResult *inspected, GError **error)
{
    return inspected->target.state == DOMAIN_ABSENT ||
           error_set(error, ERROR_FAILED, "%s already has a guest with this UUID", op->to->name);
}

static const char *definition(const Operation *op)
{
    return op->vm->request ? op->vm->request->xml : NULL;
}

static void send_start(Controller *controller, Operation *op)
{
    operation_ask(controller, op, COMMAND_START)->start.xml = g_strdup(definition(op));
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
};

static bool check(G_GNUC_UNUSED const Controller *controller, const Operation *op, GError **error)
{
    return op->vm->request || error_set(error, ERROR_REFUSED, "%s is gone", op->info.vm);
}

static void begin(Controller *controller, Operation *op)
{
    transfer_begin(controller, op, &kind);
    admission_start_began(op);
}

static void resume(Controller *controller, Operation *op)
{
    transfer_resume(controller, op, &kind);
    admission_start_began(op);
}

static void ended(Controller *controller, const Operation *op)
{
    transfer_ended(controller, op);
    admission_start_ended(controller, op, transfer_of(op)->inspections > 0);
}

const OperationDriver start_driver = {
    TRANSFER_OPERATION_HOOKS, .ready = transfer_ready, .check = check,
    .begin = begin,           .resume = resume,        .ended = ended,
};
