#include "control/scheduler/planning.h"

#include "control/inventory/snapshot.h"
#include "control/inventory/vm.h"
#include "control/monitor/heartbeat.h"
#include "control/monitor/vm_events.h"
#include "control/queue/admission.h"
#include "control/queue/batch.h"
#include "control/scheduler/executor.h"
#include "control/scheduler/problems.h"
#include "control/scheduler/proposals.h"
#include "control/scheduler/recoveries.h"

#define PREPARING_GAP_MS 40 /* leaves time for reports and clients */
#define MAX_MEASURES_PER_PLAN 8
#define MEASURE_AGAIN_MS (15 * MINUTE_MS)

/* Does the checks that come before a plan and begins its snapshot, unless they need more ticks. */
static void prepare_plan(Controller *controller)
{
    Planning *planning = &controller->planning;

    if (planning->checked_vms == 0)
        heartbeat_check(controller);
    if (!vm_events_check(controller))
        return;
    admission_review(controller);
    planning->capture = capture_begin(controller);
    planning->began_ms = controller->now.ms;
    /* The checks above may have asked for a plan soon, and this is that plan. */
    planning->due_ms = controller->now.ms + controller->settings->interval_ms;
    planning->dirty = false;
    planning->outdated = false;
}

static void continue_snapshot(Controller *controller)
{
    Planning *planning = &controller->planning;
    Snapshot *snapshot = capture_continue(planning->capture, VMS_PER_TICK);

    if (!snapshot)
        return;

    Command *command = controller_command(controller, COMMAND_PLAN);

    command->plan.snapshot = snapshot;
    command->plan.policy = controller->config->policy;
    planning->awaited_id = command->id;
    g_clear_pointer(&planning->capture, capture_free);
}

static bool is_preparing(const Planning *planning)
{
    return planning->capture || planning->checked_vms > 0;
}

static bool is_plan_due(Controller *controller)
{
    Planning *planning = &controller->planning;

    if (planning->awaited_id != 0 || !controller_is_due(controller, planning->due_ms))
        return false;
    planning->due_ms = controller->now.ms + controller->settings->interval_ms;
    controller_wake_at(controller, planning->due_ms);
    return planning->dirty;
}

void planning_tick(Controller *controller)
{
    Planning *planning = &controller->planning;

    if (planning->capture && planning->outdated) {
        g_clear_pointer(&planning->capture, capture_free);
        controller_wake_at(controller, controller->now.ms); /* for the executor */
        return;
    }
    if (is_preparing(planning) ? !controller_is_due(controller, planning->continue_ms)
                               : !is_plan_due(controller))
        return;
    if (!planning->capture)
        prepare_plan(controller);
    if (planning->capture)
        continue_snapshot(controller);
    planning->continue_ms = controller->now.ms + PREPARING_GAP_MS;
    if (is_preparing(planning))
        controller_wake_at(controller, planning->continue_ms);
}

/*
 * A host is surplus while successive plans want it off. Removes the batches that would power off a
 * host before it has been surplus for `power.hold`.
 */
static void delay_power_offs(Controller *controller, GPtrArray *batches)
{
    g_autofree bool *wanted_off = g_new0(bool, controller->hosts->len + 1);
    int64_t now_ms = controller->now.ms;

    for (guint i = batches->len; i-- > 0;) {
        const Batch *batch = batches->pdata[i];
        bool held = false;

        for (guint j = 0; j < batch->operations->len; j++) {
            const Operation *op = batch->operations->pdata[j];

            if (op->info.type != ACTION_POWER_OFF)
                continue;
            wanted_off[op->to->index] = true;
            op->to->surplus_since_ms = MIN(op->to->surplus_since_ms, now_ms);
            held |= now_ms - op->to->surplus_since_ms < controller->settings->power.hold_ms;
        }
        if (held)
            g_ptr_array_remove_index(batches, i);
    }
    for (guint i = 0; i < controller->hosts->len; i++) {
        if (!wanted_off[i])
            ((InventoryHost *)controller->hosts->pdata[i])->surplus_since_ms = NEVER;
    }
}

static void measure_dirty_rates(Controller *controller, const Plan *plan)
{
    int asked = 0;

    for (guint i = 0; i < plan->dirty_wanted->len && asked < MAX_MEASURES_PER_PLAN; i++) {
        const Vm *planned = &plan->snapshot->vms[g_array_index(plan->dirty_wanted, int, i)];
        InventoryVm *vm = inventory_obtain_vm(controller, vm_spec_key(planned->spec));

        if (planned->host == NO_HOST || vm->operation ||
            controller->now.ms < vm->measured_ms + MEASURE_AGAIN_MS)
            continue;

        Command *command = controller_command(controller, COMMAND_MEASURE);

        command->vm = g_strdup(vm->key);
        command->vm_name = g_strdup(planned->spec->name);
        command->from = g_strdup(plan->snapshot->hosts[planned->host].spec->name);
        vm->measured_ms = controller->now.ms;
        asked++;
    }
}

static void adopt(Controller *controller, const Event *event)
{
    Plan *plan = event->planned.plan;
    bool may_act = gate_check(controller, GATE_COMMAND, NULL);
    bool save_plan = may_act && !controller->config->ephemeral;
    g_autoptr(GPtrArray) batches = batch_split_plan(controller, plan, save_plan);

    batch_drop_uncommitted(controller);
    delay_power_offs(controller, batches);
    recoveries_take_restarts(controller, plan, batches);
    recoveries_add_fences(controller, batches);
    if (!gate_check(controller, GATE_ADOPT_PLAN, NULL))
        g_ptr_array_set_size(batches, 0);
    else if (may_act)
        measure_dirty_rates(controller, plan);

    if (!gate_check(controller, GATE_LEAD, NULL))
        return;
    if (!gate_check(controller, GATE_SKIP_APPROVAL, NULL)) {
        proposals_update(controller, batches, event);
        return;
    }
    proposals_expire_all(controller, "the mode is now active");
    for (guint i = 0; i < batches->len; i++)
        executor_enqueue(controller, g_steal_pointer(&batches->pdata[i]));
}

void planning_take(Controller *controller, const Event *event)
{
    Planning *planning = &controller->planning;
    Plan *plan = event->planned.plan;

    if (planning->awaited_id == 0 || event->id != planning->awaited_id)
        return;
    planning->awaited_id = 0;
    controller->executor_due = true;
    controller_wake_at(controller, controller->now.ms);
    if (planning->outdated)
        return;

    g_clear_pointer(&planning->latest, plan_summary_free);
    planning->latest = plan_summary_new(plan);
    if (plan->made_pass) {
        planning->pass_ms = planning->began_ms;
        planning->departures -= plan->snapshot->since_pass.departures;
    }
    problems_take(controller, plan);
    admission_take_reasons(controller, plan);
    adopt(controller, event);
}
