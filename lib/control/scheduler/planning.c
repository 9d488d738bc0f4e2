#include "control/scheduler/planning.h"

#include "control/inventory/power_limits.h"
#include "control/inventory/snapshot.h"
#include "control/inventory/vm.h"
#include "control/monitor/watch.h"
#include "control/ops/power.h"
#include "control/queue/admission.h"
#include "control/queue/operation.h"
#include "control/scheduler/executor.h"
#include "control/scheduler/problems.h"
#include "control/scheduler/proposals.h"

/* However much happens, a larger cluster gets a longer rest between plans. */
#define MIN_GAP_MS (SECOND_MS / 2)
#define GUESTS_PER_GAP_MS 20

#define MAX_MEASURES_PER_PLAN 8
#define MEASURE_AGAIN_MS (15 * MINUTE_MS)

void planning_hurry(Controller *controller)
{
    Planning *planning = &controller->planning;
    int64_t gap_ms = MIN_GAP_MS + controller->guests->len / GUESTS_PER_GAP_MS;

    planning->news = true;
    planning->due_ms = MIN(planning->due_ms, MAX(controller->now.ms, planning->began_ms + gap_ms));
    controller_wake_at(controller, planning->due_ms);
}

void planning_start_over(Controller *controller)
{
    executor_drop_uncommitted(controller);
    controller->planning.outdated = true;
    controller->executor_due = true;
    controller_wake_at(controller, controller->now.ms);
    planning_hurry(controller);
}

void planning_after_task(Controller *controller, const Operation *task)
{
    Cause cause = task->op.cause;
    bool awaited = cause == CAUSE_DRAIN || cause == CAUSE_PLACEMENT || cause == CAUSE_OPERATOR;

    controller->planning.news = true;
    if (awaited || task->op.stage == STAGE_FAILED || task->op.stage == STAGE_CANCELLED)
        planning_hurry(controller);
}

void planning_veto(Controller *controller, const Batch *batch, const char *why)
{
    const Operation *goal = batch_goal(batch);
    const Settings *settings = controller->settings;

    if (!goal->guest)
        power_limits_bar(controller, goal->to, why);
    for (guint i = 0; goal->guest && i < batch->tasks->len; i++) {
        const Operation *task = batch->tasks->pdata[i];

        if (!task->guest || task_has_begun(task))
            continue;
        guest_back_off(controller, task->guest, task->to,
                       MAX(settings->cooldown_ms, settings->migration.backoff_ms), why);
        if (task->op.type == ACTION_MIGRATE)
            guest_start_cooldown(controller, task->guest);
    }
    controller->planning.outdated = true;
    planning_hurry(controller);
}

void planning_tick(Controller *controller)
{
    Planning *planning = &controller->planning;

    if (planning->awaited_id != 0 || !controller_is_due(controller, planning->due_ms))
        return;
    planning->due_ms = controller->now.ms + controller->settings->interval_ms;
    controller_wake_at(controller, planning->due_ms);
    if (!planning->news)
        return;
    watch_hosts(controller);
    watch_guests(controller);
    admission_review(controller);

    Command *command = controller_command(controller, COMMAND_PLAN);

    command->snapshot = capture_for_planning(controller, controller->now);
    command->policy = controller->config->policy;
    planning->awaited_id = command->id;
    planning->began_ms = controller->now.ms;
    planning->due_ms = controller->now.ms + controller->settings->interval_ms;
    planning->news = false;
    planning->outdated = false;
}

/* A host is surplus for as long as plan after plan wants it off. Until the hold is over, it stays.
 */
static void hold_back_switching_off(Controller *controller, GPtrArray *batches)
{
    g_autofree bool *wanted_off = g_new0(bool, controller->nodes->len + 1);
    int64_t now_ms = controller->now.ms;

    for (guint i = batches->len; i-- > 0;) {
        const Batch *batch = batches->pdata[i];
        bool held = false;

        for (guint j = 0; j < batch->tasks->len; j++) {
            const Operation *task = batch->tasks->pdata[j];

            if (task->op.type != ACTION_POWER_OFF)
                continue;
            wanted_off[task->to->index] = true;
            task->to->surplus_since_ms = MIN(task->to->surplus_since_ms, now_ms);
            held |= now_ms - task->to->surplus_since_ms < controller->settings->power.hold_ms;
        }
        if (held)
            g_ptr_array_remove_index(batches, i);
    }
    for (guint i = 0; i < controller->nodes->len; i++) {
        if (!wanted_off[i])
            ((InventoryHost *)controller->nodes->pdata[i])->surplus_since_ms = NEVER;
    }
}

static void measure_dirty_rates(Controller *controller, const Plan *plan)
{
    int asked = 0;

    for (guint i = 0; i < plan->dirty_wanted->len && asked < MAX_MEASURES_PER_PLAN; i++) {
        const Vm *vm = &plan->snapshot->vms[g_array_index(plan->dirty_wanted, int, i)];
        InventoryVm *guest = guest_obtain(controller, vm_spec_key(vm->spec));

        if (vm->host == NO_HOST || guest->task ||
            controller->now.ms < guest->measured_ms + MEASURE_AGAIN_MS)
            continue;

        Command *command = controller_command(controller, COMMAND_MEASURE);

        command->vm = g_strdup(guest->key);
        command->vm_name = g_strdup(vm->spec->name);
        command->from = g_strdup(plan->snapshot->hosts[vm->host].spec->name);
        guest->measured_ms = controller->now.ms;
        asked++;
    }
}

static void adopt(Controller *controller, const Event *planned)
{
    Plan *plan = planned->plan;
    const ControlConfig *config = controller->config;
    bool may_be_kept = !config->ephemeral && config->mode != MODE_DRY_RUN;
    g_autoptr(GPtrArray) batches = batch_split_plan(controller, plan, may_be_kept);

    executor_drop_uncommitted(controller);
    hold_back_switching_off(controller, batches);
    if (!executor_takes_plans(controller))
        g_ptr_array_set_size(batches, 0);
    else if (config->mode != MODE_DRY_RUN)
        measure_dirty_rates(controller, plan);

    if (controller->holds[HOLD_STANDBY])
        return;
    if (config->mode != MODE_ACTIVE) {
        proposals_update(controller, batches, planned);
        return;
    }
    proposals_expire_all(controller, "the mode is now active");
    for (guint i = 0; i < batches->len; i++)
        executor_enqueue(controller, g_steal_pointer(&batches->pdata[i]));
}

void planning_take(Controller *controller, const Event *planned)
{
    Planning *planning = &controller->planning;
    Plan *plan = planned->plan;

    if (planning->awaited_id == 0 || planned->id != planning->awaited_id)
        return;
    planning->awaited_id = 0;
    controller->executor_due = true;
    controller_wake_at(controller, controller->now.ms);
    if (planning->outdated)
        return;

    g_clear_pointer(&planning->latest, plan_unref);
    planning->latest = plan_ref(plan);
    if (plan->made_pass) {
        planning->pass_ms = planning->began_ms;
        planning->departures -= plan->snapshot->since_pass.departures;
    }
    findings_take(controller, plan);
    admission_take_reasons(controller, plan);
    adopt(controller, planned);
}
