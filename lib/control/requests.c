#include "control/requests.h"

#include <inttypes.h>

#include "control/inventory/host.h"
#include "control/inventory/power_limits.h"
#include "control/inventory/snapshot.h"
#include "control/inventory/vm.h"
#include "control/monitor/watch.h"
#include "control/ops/transfer.h"
#include "control/queue/operation.h"
#include "control/scheduler/executor.h"
#include "control/scheduler/planning.h"
#include "control/state/persist.h"

/* All or none: a slip in the last name must not leave the first host drained. */
static GPtrArray *find_nodes(const Controller *controller, const char *const *names, GError **error)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();

    for (; *names; names++) {
        InventoryHost *node = node_find(controller, *names, error);

        if (!node)
            return NULL;
        g_ptr_array_add(nodes, node);
    }
    return g_steal_pointer(&nodes);
}

static void set_drained(Controller *controller, InventoryHost *node, bool drained,
                        bool with_stopped)
{
    if (drained != node->drained) {
        effects_notice(controller->effects, LEVEL_INFO, drained ? "drain" : "undrain", node->name,
                       NULL, "%s is %s", node->name, drained ? "to be drained" : "back in service");
    }
    node->drained = drained;
    node->drain_stopped = with_stopped;
    durable_mark_node(controller, node);
}

/* Drops the committed batches for which `doomed` holds of a task that has not begun. */
static void drop_where(Controller *controller, bool (*doomed)(const Operation *task),
                       const char *why)
{
    for (guint i = 0; i < controller->batches->len; i++) {
        Batch *batch = controller->batches->pdata[i];

        for (guint j = 0; batch->committed && j < batch->tasks->len; j++) {
            const Operation *task = batch->tasks->pdata[j];

            if (!task_has_begun(task) && doomed(task))
                batch_drop(controller, batch, STAGE_DROPPED, why);
        }
    }
}

bool operator_drain(Controller *controller, const Event *event, GError **error)
{
    g_autoptr(GPtrArray) nodes = find_nodes(controller, event->hosts, error);

    if (!nodes)
        return false;
    for (guint i = 0; i < nodes->len; i++) {
        const InventoryHost *node = nodes->pdata[i];

        if (node->config->state == HOST_EXCLUDED) {
            return error_set(error, ERROR_REFUSED,
                             "%s is excluded in the configuration, so placerd "
                             "leaves it alone",
                             node->name);
        }
    }
    for (guint i = 0; i < nodes->len; i++)
        set_drained(controller, nodes->pdata[i], true, event->with_stopped);
    planning_start_over(controller);
    return true;
}

static bool serves_no_drain(const Operation *task)
{
    const Operation *goal = batch_goal(task->batch);

    return goal->op.cause == CAUSE_DRAIN && goal->from && !node_is_drained(goal->from);
}

bool operator_undrain(Controller *controller, const Event *event, GError **error)
{
    g_autoptr(GPtrArray) nodes = find_nodes(controller, event->hosts, error);

    if (!nodes)
        return false;
    for (guint i = 0; i < nodes->len; i++) {
        const InventoryHost *node = nodes->pdata[i];

        if (node->config->state == HOST_MAINTENANCE) {
            return error_set(error, ERROR_REFUSED,
                             "%s is in maintenance by the configuration; "
                             "change it there and reload",
                             node->name);
        }
    }
    for (guint i = 0; i < nodes->len; i++)
        set_drained(controller, nodes->pdata[i], false, false);
    drop_where(controller, serves_no_drain, "the drain was called off");
    planning_start_over(controller);
    return true;
}

static bool is_automatic(const Operation *task)
{
    return batch_goal(task->batch)->op.cause != CAUSE_OPERATOR;
}

static void set_paused(Controller *controller, bool paused, const char *why)
{
    const char *state = paused ? "paused" : "resumed";

    if (paused != controller->paused) {
        effects_notice(controller->effects, LEVEL_INFO, state, NULL, NULL, "%s by the operator%s%s",
                       state, why ? ": " : "", why ? why : "");
    }
    controller->paused = paused;
    replace_text(&controller->pause_reason, why);
    controller->unsaved = true;
    planning_start_over(controller);
}

bool operator_pause(Controller *controller, const Event *event, G_GNUC_UNUSED GError **error)
{
    set_paused(controller, true, event->text);
    drop_where(controller, is_automatic, "placerd was paused");
    return true;
}

bool operator_resume(Controller *controller, const Event *event, G_GNUC_UNUSED GError **error)
{
    set_paused(controller, false, NULL);
    if (event->accept_silence)
        watch_accept_silence(controller);
    return true;
}

/* Takes over the batch. */
static bool carry_out(Controller *controller, Batch *batch, GError **error)
{
    const char *hold = controller_hold(controller);

    if (controller->config->mode == MODE_DRY_RUN || hold) {
        g_autofree char *what = operation_info_describe(&batch_goal(batch)->op);

        batch_free(batch);
        return error_set(error, ERROR_REFUSED, "placerd could %s, but %s", what,
                         hold ? hold : "the mode is dry-run, which changes nothing");
    }
    planning_start_over(controller);
    batch_commit(controller, batch);
    executor_enqueue(controller, batch);
    controller->effects->id = batch_goal(batch)->op.batch_id;
    return true;
}

static Batch *sole_batch(Controller *controller, Plan *plan)
{
    g_autoptr(GPtrArray) batches = batch_split_plan(controller, plan, false);

    g_assert(batches->len == 1);
    return g_ptr_array_steal_index(batches, 0);
}

bool operator_migrate(Controller *controller, const Event *event, GError **error)
{
    InventoryVm *guest = guest_find(controller, event->vm, error);
    const InventoryHost *target =
        guest && event->host ? node_find(controller, event->host, error) : NULL;

    if (!guest || (event->host && !target))
        return false;

    g_autoptr(Snapshot) snapshot = capture_for_planning(controller, controller->now);

    if (guest->slot == NO_VM)
        return error_set(error, ERROR_REFUSED, "no host reports %s just now", guest->spec->name);

    /* The operator may well have mended whatever made the last attempt fail. */
    g_clear_pointer(&snapshot->vms[guest->slot].excluded_hosts, g_array_unref);

    g_autoptr(Plan) plan = planner_move(snapshot, controller->config->policy, guest->slot,
                                        target ? target->index : NO_HOST, error);

    if (!plan || !carry_out(controller, sole_batch(controller, plan), error))
        return false;
    guest_lift_backoffs(controller, guest);
    return true;
}

static Operation *find_guests_task(const Controller *controller, const char *name, GError **error)
{
    const InventoryVm *guest = guest_find(controller, name, error);

    if (!guest || guest->task)
        return guest ? guest->task : NULL;
    for (guint i = 0; i < controller->batches->len; i++) {
        const Batch *batch = controller->batches->pdata[i];

        for (guint j = 0; j < batch->tasks->len; j++) {
            Operation *task = batch->tasks->pdata[j];

            if (task->guest == guest && task->op.stage == STAGE_QUEUED)
                return task;
        }
    }
    error_set(error, ERROR_REFUSED, "%s is not being moved", guest->spec->name);
    return NULL;
}

bool operator_cancel(Controller *controller, const Event *event, GError **error)
{
    static const char why[] = "the operator cancelled it";
    bool by_name = event->id == 0 && event->vm;
    Operation *task =
        by_name ? find_guests_task(controller, event->vm, error) : task_find(controller, event->id);

    if (!task) {
        return !by_name &&
               error_set(error, ERROR_NOT_FOUND, "no operation %" PRId64 " is open", event->id);
    }
    if (task->op.stage == STAGE_PROPOSED)
        return error_set(error, ERROR_REFUSED, "%" PRId64 " is only proposed; reject it",
                         event->id);
    if (task_has_begun(task) && !task->guest)
        return error_set(error, ERROR_REFUSED,
                         "a host that is being switched cannot be called back");
    if (task_has_begun(task) && !move_cancel(controller, task, error))
        return false;

    if (!task->batch->committed)
        batch_commit(controller, task->batch);
    controller->effects->id = task->op.batch_id;
    planning_veto(controller, task->batch, why);
    batch_drop(controller, task->batch, STAGE_CANCELLED, why);
    planning_start_over(controller);
    return true;
}

static void add_power_on(Controller *controller, Batch *batch, InventoryHost *node,
                         const char *reason)
{
    Operation *task = batch_add(controller, batch, ACTION_POWER_ON, NULL, NULL, node);

    task->op.cause = CAUSE_OPERATOR;
    task->op.reason = g_strdup(reason);
}

bool operator_power_on(Controller *controller, const Event *event, GError **error)
{
    InventoryHost *node = node_find(controller, event->host, error);

    if (!node)
        return false;

    g_autofree char *why =
        power_limits_why_stay_off(controller, node, CAUSE_OPERATOR, controller->now.ms);

    if (why)
        return error_set(error, ERROR_REFUSED, "%s cannot be switched on: %s", node->name, why);

    Batch *batch = batch_new();

    add_power_on(controller, batch, node, "the operator asked for it");
    return carry_out(controller, batch, error);
}

bool operator_power_off(Controller *controller, const Event *event, GError **error)
{
    InventoryHost *node = node_find(controller, event->host, error);
    bool test = event->type == EVENT_POWER_TEST;

    if (!node)
        return false;

    g_autofree char *why =
        power_limits_why_stay_on(controller, node, CAUSE_OPERATOR, test, controller->now.ms);

    if (why)
        return error_set(error, ERROR_REFUSED, "%s cannot be switched off: %s", node->name, why);

    g_autoptr(Snapshot) snapshot = capture_for_planning(controller, controller->now);

    g_clear_pointer(&snapshot->hosts[node->index].stay_on, g_free);

    g_autoptr(Plan) plan =
        planner_power_off(snapshot, controller->config->policy, node->index, error);

    if (!plan)
        return false;

    Batch *batch = sole_batch(controller, plan);

    if (test) {
        batch_goal(batch)->test = true;
        batch_goal(batch)->force = event->force;
        replace_text(&batch_goal(batch)->op.reason, "to test that it wakes");
        add_power_on(controller, batch, node, "to test that it wakes");
        batch_goal(batch)->test = true;
    }
    return carry_out(controller, batch, error);
}
