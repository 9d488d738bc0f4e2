#include "control/requests.h"

#include <inttypes.h>

#include "control/inventory/host.h"
#include "control/inventory/pools.h"
#include "control/inventory/power_limits.h"
#include "control/inventory/protection.h"
#include "control/inventory/snapshot.h"
#include "control/inventory/vm.h"
#include "control/monitor/heartbeat.h"
#include "control/monitor/vm_checks.h"
#include "control/ops/power.h"
#include "control/queue/batch.h"
#include "control/scheduler/executor.h"
#include "control/scheduler/proposals.h"

static bool is_automatic(const Operation *op)
{
    const Operation *goal = batch_goal(op->batch);

    return goal->info.cause != CAUSE_OPERATOR && !operation_is_restart(goal);
}

static void set_paused(Controller *controller, bool paused, const char *why)
{
    const char *state = paused ? "paused" : "resumed";

    if (paused != controller->paused) {
        effects_notice(controller->effects, LEVEL_INFO, state, NULL, NULL, "%s by the operator%s%s",
                       state, why ? ": " : "", why ? why : "");
    }
    controller->paused = paused;
    replace_text(&controller->pause_reason, paused ? why : NULL);
    controller->unsaved = true;
    discard_plan(controller);
}

bool request_pause(Controller *controller, const Event *event, G_GNUC_UNUSED GError **error)
{
    const char *reason = event->request.reason;

    if (controller->paused && (!reason || g_strcmp0(reason, controller->pause_reason) == 0))
        return effects_unchanged(controller->effects, "placerd is already paused");
    set_paused(controller, true, reason);
    batch_drop_where(controller, is_automatic, "placerd was paused");
    return true;
}

bool request_resume(Controller *controller, const Event *event, G_GNUC_UNUSED GError **error)
{
    bool accepted = event->request.accept_silence && heartbeat_accept_silence(controller);

    if (!controller->paused && !accepted)
        return effects_unchanged(controller->effects, "placerd is not paused");
    set_paused(controller, false, event->request.reason);
    return true;
}

const Operation *request_find_pending(const Controller *controller, const InventoryVm *vm,
                                      const InventoryHost *host)
{
    const Operation *last = NULL;

    for (guint i = 0; i < controller->batches->len; i++) {
        const Batch *batch = controller->batches->pdata[i];

        for (guint j = 0; batch->committed && j < batch->operations->len; j++) {
            const Operation *op = batch->operations->pdata[j];

            if (!stage_is_final(op->info.stage) && op->vm == vm && (vm || op->to == host))
                last = op;
        }
    }
    return last;
}

bool request_join(Controller *controller, const Operation *op)
{
    g_autofree char *what = operation_info_describe(&op->info);

    controller->effects->id = op->info.batch_id;
    return effects_unchanged(controller->effects, "placerd is already about to %s", what);
}

static bool has_ended(Controller *controller, const OperationInfo *ended)
{
    controller->effects->id = ended->batch_id;
    return effects_unchanged(controller->effects, "%" PRId64 " is already %s", ended->id,
                             stage_names[ended->stage]);
}

bool request_approve(Controller *controller, const Event *event, GError **error)
{
    const Operation *op = batch_find_operation(controller, event->id);
    const OperationInfo *ended = event->request.ended;

    if (op && op->batch->committed)
        return request_join(controller, op);
    if (ended && ended->stage == STAGE_DONE)
        return has_ended(controller, ended);
    return gate_check(controller, GATE_BEGIN_REQUESTED, error) &&
           proposals_approve(controller, event->id, error);
}

bool request_reject(Controller *controller, const Event *event, GError **error)
{
    const OperationInfo *ended = event->request.ended;

    if (ended && (ended->stage == STAGE_REJECTED || ended->stage == STAGE_EXPIRED))
        return has_ended(controller, ended);
    return proposals_reject(controller, event->id, error);
}

bool request_carry_out(Controller *controller, Batch *batch, GError **error)
{
    if (!gate_check(controller, GATE_BEGIN_REQUESTED, error)) {
        g_autofree char *what = operation_info_describe(&batch_goal(batch)->info);

        g_prefix_error(error, "placerd could %s, but ", what);
        batch_free(batch);
        return false;
    }
    discard_plan(controller);
    batch_commit(controller, batch);
    executor_enqueue(controller, batch);
    controller->effects->id = batch_goal(batch)->info.batch_id;
    return true;
}

static Batch *sole_batch(Controller *controller, Plan *plan)
{
    g_autoptr(GPtrArray) batches = batch_split_plan(controller, plan, false);

    g_assert(batches->len == 1);
    return g_ptr_array_steal_index(batches, 0);
}

/* Only a host that still reports the VM proves that it is there. */
static bool is_settled_on(const Controller *controller, const InventoryVm *vm,
                          const InventoryHost *host)
{
    Location location = vm_locate(vm, controller->now.ms);

    return location.host == host && !location.towards && !location.doubt &&
           host_is_reporting(host, controller->now.ms);
}

bool request_migrate(Controller *controller, const Event *event, GError **error)
{
    InventoryVm *vm = inventory_find_vm(controller, event->request.vm, error);
    const InventoryHost *target = vm && event->request.host
                                      ? inventory_find_host(controller, event->request.host, error)
                                      : NULL;

    if (!vm || (event->request.host && !target))
        return false;

    const Operation *pending = request_find_pending(controller, vm, NULL);

    if (pending && pending->info.type == ACTION_MIGRATE && pending->to == target &&
        pending->info.stage != STAGE_ABORTING && !pending->stalled)
        return request_join(controller, pending);
    if (target && !pending && is_settled_on(controller, vm, target))
        return effects_unchanged(controller->effects, "%s is already on %s", vm->spec->name,
                                 target->name);

    g_autoptr(Snapshot) snapshot = snapshot_for_request(controller, vm);

    if (vm->slot == NO_VM)
        return error_set(error, ERROR_REFUSED, "no host reports %s just now", vm->spec->name);
    if (event->request.copy_storage) {
        snapshot_allow_copies(snapshot);
        pools_refresh_all(controller);
    }

    g_autoptr(Plan) plan = planner_move(snapshot, controller->config->policy, vm->slot,
                                        target ? target->index : NO_HOST, error);

    if (!plan)
        return false;

    Batch *batch = sole_batch(controller, plan);

    batch_goal(batch)->any_target = !target;
    if (!request_carry_out(controller, batch, error))
        return false;
    vm_clear_backoffs(controller, vm);
    vm_checks_note_request(controller, vm);
    return true;
}

static Operation *find_vm_operation(const Controller *controller, const InventoryVm *vm)
{
    if (vm->operation)
        return vm->operation;
    for (guint i = 0; i < controller->batches->len; i++) {
        const Batch *batch = controller->batches->pdata[i];

        for (guint j = 0; j < batch->operations->len; j++) {
            Operation *op = batch->operations->pdata[j];

            if (op->vm == vm && op->info.stage == STAGE_QUEUED)
                return op;
        }
    }
    return NULL;
}

/* Returns whether the VM was down and waiting to be started. */
static bool cancel_restart(Controller *controller, InventoryVm *vm)
{
    if (vm->operation || !vm->protection || !(vm->protection->lost || vm->protection->due))
        return false;
    effects_notice(controller->effects, LEVEL_INFO, "cancelled", NULL, vm->spec->name,
                   "%s is left stopped: the operator cancelled its restart", vm->spec->name);
    protection_give_up(controller, vm);
    discard_plan(controller);
    return true;
}

bool request_cancel(Controller *controller, const Event *event, GError **error)
{
    static const char why[] = "the operator cancelled it";
    bool by_name = event->id == 0 && event->request.vm;
    InventoryVm *vm = by_name ? inventory_find_vm(controller, event->request.vm, error) : NULL;

    if (by_name && !vm)
        return false;
    if (vm && cancel_restart(controller, vm))
        return true;

    Operation *op =
        vm ? find_vm_operation(controller, vm) : batch_find_operation(controller, event->id);

    if (!op && vm)
        return effects_unchanged(controller->effects, "%s is not being moved", vm->spec->name);
    if (!op && event->request.ended)
        return has_ended(controller, event->request.ended);
    if (!op)
        return error_set(error, ERROR_NOT_FOUND, "no operation %" PRId64 " is open", event->id);
    if (op->info.stage == STAGE_PROPOSED)
        return error_set(error, ERROR_REFUSED, "%" PRId64 " is only proposed; reject it",
                         event->id);
    if (operation_has_begun(op) && !op->driver->cancel)
        return error_set(error, ERROR_REFUSED, "%" PRId64 " has begun, and cannot be cancelled",
                         op->info.id);
    if (operation_has_begun(op) && !op->driver->cancel(controller, op, error))
        return false;

    if (!op->batch->committed)
        batch_commit(controller, op->batch);
    controller->effects->id = op->info.batch_id;
    proposals_veto(controller, op->batch, why);
    batch_drop(controller, op->batch, STAGE_CANCELLED, why);
    discard_plan(controller);
    return true;
}

static Operation *add_power_on(Controller *controller, Batch *batch, const InventoryHost *host,
                               const char *reason)
{
    Action action = {ACTION_POWER_ON, CAUSE_OPERATOR, .to = host->index, .reason = (char *)reason};

    return batch_add_action(controller, batch, &action, NULL);
}

bool request_power_on(Controller *controller, const Event *event, GError **error)
{
    InventoryHost *host = inventory_find_host(controller, event->request.host, error);

    if (!host)
        return false;

    const Operation *pending = request_find_pending(controller, NULL, host);

    if (pending && pending->info.type == ACTION_POWER_ON)
        return request_join(controller, pending);
    if (!pending && host->power.state == POWER_ON && host_is_reporting(host, controller->now.ms))
        return effects_unchanged(controller->effects, "%s is already on", host->name);

    g_autofree char *why =
        power_limits_why_stay_off(controller, host, CAUSE_OPERATOR, controller->now.ms);

    if (why)
        return error_set(error, ERROR_REFUSED, "%s cannot be powered on: %s", host->name, why);

    Batch *batch = batch_new();

    add_power_on(controller, batch, host, "the operator asked for it");
    return request_carry_out(controller, batch, error);
}

bool request_power_off(Controller *controller, const Event *event, GError **error)
{
    InventoryHost *host = inventory_find_host(controller, event->request.host, error);
    bool test = event->type == EVENT_POWER_TEST;

    if (!host)
        return false;

    const Operation *pending = request_find_pending(controller, NULL, host);

    if (!test && pending && pending->info.type == ACTION_POWER_OFF)
        return request_join(controller, pending);
    if (!test && !pending && host->power.state == POWER_OFF)
        return effects_unchanged(controller->effects, "%s is already off", host->name);

    g_autofree char *why =
        power_limits_why_stay_on(controller, host, CAUSE_OPERATOR, test, controller->now.ms);

    if (why)
        return error_set(error, ERROR_REFUSED, "%s cannot be powered off: %s", host->name, why);

    g_autoptr(Snapshot) snapshot = snapshot_for_planning(controller, controller->now);

    g_clear_pointer(&snapshot->hosts[host->index].stay_on, g_free);

    g_autoptr(Plan) plan =
        planner_power_off(snapshot, controller->config->policy, host->index, error);

    if (!plan)
        return false;

    Batch *batch = sole_batch(controller, plan);

    if (test) {
        static const char reason[] = "to test its power driver";
        Operation *off = batch_goal(batch);

        *power_test_of(off) = (PowerTest){.test = true, .force = event->request.force};
        replace_text(&off->info.reason, reason);
        power_test_of(add_power_on(controller, batch, host, reason))->test = true;
    }
    return request_carry_out(controller, batch, error);
}
