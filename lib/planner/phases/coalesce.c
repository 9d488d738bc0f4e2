/*
 * A later phase may move a VM again, or reverse a power action. Such detours are removed by
 * replaying the steps without them. The cluster's final state is the same either way.
 */
#include "planner/phases/phases.h"

/* A batch that does not fit yet is retried after the others, up to this many times. */
#define PASSES 8

/* If the detours cannot all be removed, they are tried one by one in plans up to this long. */
#define MOST_STEPS_ONE_BY_ONE 256

#define EVERY_VM (-2)

static GArray *steps_copy(const GArray *steps)
{
    GArray *copy = g_array_sized_new(false, false, sizeof(Step), steps->len);

    g_array_set_clear_func(copy, ledger_step_clear);
    g_array_append_vals(copy, steps->data, steps->len);
    for (guint n = 0; n < copy->len; n++) {
        Action *action = &g_array_index(copy, Step, n).action;
        action->reason = g_strdup(action->reason);
    }
    return copy;
}

/* Folds a VM's later step into its earlier one, keeping the more urgent cause and reason. */
static void fold(Step *earlier, const Step *later)
{
    earlier->action.to = later->action.to;
    if (earlier->action.waivers & WAIVE_STOPOVER) {
        earlier->action.waivers &= ~(unsigned)WAIVE_STOPOVER;
        earlier->broken_rule = -1;
    }
    earlier->action.waivers |= later->action.waivers;
    earlier->broken_rule = MAX(earlier->broken_rule, later->broken_rule);
    if (earlier->action.from == earlier->action.to)
        earlier->leader = later->leader;
    if (earlier->action.type == ACTION_START || earlier->action.cause <= later->action.cause)
        return;
    earlier->action.cause = later->action.cause;
    earlier->action.reason = later->action.reason;
    earlier->serves = later->serves;
    earlier->leader = later->leader;
}

/* If a VM joined its group and then returned with it, the others' moves are the rule's repair. */
static void pass_on_reasons(GArray *merged)
{
    Step *steps = (Step *)(void *)merged->data;

    for (guint n = 0; n < merged->len; n++) {
        const Action *gone = &steps[n].action;

        for (guint i = 0; gone->from == gone->to && gone->cause == CAUSE_RULE && i < merged->len;
             i++) {
            Action *other = &steps[i].action;

            if (other->to == gone->to && other->cause > CAUSE_RULE &&
                other->type == ACTION_MIGRATE &&
                (steps[i].leader == gone->vm || steps[n].leader == other->vm)) {
                other->cause = gone->cause;
                other->reason = gone->reason;
            }
        }
    }
}

/*
 * Returns the steps with each VM's moves merged into its first, or with `late` its last, and with
 * opposite power actions cancelled. Reasons are borrowed, and each step's batch is numbered.
 */
static GArray *merge(const Ledger *ledger, const GArray *steps, int only_vm, bool late)
{
    GArray *merged = g_array_sized_new(false, false, sizeof(Step), steps->len);
    g_autofree guint *latest = g_new0(guint, ledger->vm_count + ledger->host_count);
    int batch = 0;

    for (guint n = 0; n < steps->len; n++) {
        Step step = g_array_index(steps, Step, n);
        bool has_vm = action_kinds[step.action.type].has_vm;
        guint *slot = &latest[has_vm ? step.action.vm : ledger->vm_count + step.action.to];
        Step *earlier = *slot ? &g_array_index(merged, Step, *slot - 1) : NULL;

        step.action.batch = batch += step.opens_batch;
        if (earlier && !has_vm) {
            earlier->action.from = earlier->action.to;
            *slot = 0;
            continue;
        }
        if (earlier && (only_vm == EVERY_VM || only_vm == step.action.vm)) {
            fold(earlier, &step);
            if (!late)
                continue;
            step = *earlier;
            step.action.batch = batch;
            earlier->action.from = earlier->action.to = NO_HOST;
        }
        g_array_append_val(merged, step);
        *slot = merged->len;
    }
    pass_on_reasons(merged);
    return merged;
}

static void copy_annotations(Step *made, const Step *model)
{
    g_free(made->action.reason);
    made->action.reason = g_strdup(model->action.reason);
    made->broken_rule = MAX(made->broken_rule, model->broken_rule);
    made->serves = model->serves;
    made->leader = model->leader;
}

/* Replays and commits steps. One whose source equals its target has been cancelled. */
static bool repeat_batches(Ledger *ledger, const Step *steps, guint count)
{
    for (const Step *step = steps; step < steps + count; step++) {
        if (step > steps && step->action.batch != step[-1].action.batch)
            ledger_end_batch(ledger);
        if (step->action.from == step->action.to)
            continue;
        if (!ledger_repeat(ledger, &step->action, NULL)) {
            ledger_undo(ledger, ledger->committed);
            return false;
        }
        copy_annotations(ledger_step(ledger, ledger_mark(ledger) - 1), step);
    }
    return ledger_commit_steps(ledger);
}

/* The end of the run of batches, from `first` on, that contain only starts. */
static guint end_of_starts(const Step *steps, guint first, guint count)
{
    guint end = first;

    while (end < count && steps[end].action.type == ACTION_START)
        end++;
    while (end > first && end < count && steps[end].action.batch == steps[end - 1].action.batch)
        end--;
    return end;
}

/*
 * Replays the batches that fit, and leaves the rest in `steps`. Starts only use up capacity, so N+1
 * capacity that remains after a run of them held throughout, and is proved only once.
 */
static void repeat_pass(Ledger *ledger, GArray *steps)
{
    Step *all = (Step *)(void *)steps->data;
    guint kept = 0, run_end = 0;

    for (guint first = 0, end = 0; first < steps->len; first = end) {
        if (first >= run_end) {
            run_end = end_of_starts(all, first, steps->len);
            if (run_end > first && repeat_batches(ledger, &all[first], run_end - first)) {
                end = run_end;
                continue;
            }
        }
        while (end < steps->len && all[end].action.batch == all[first].action.batch)
            end++;
        if (!repeat_batches(ledger, &all[first], end - first))
            for (guint n = first; n < end; n++)
                all[kept++] = all[n];
    }
    g_array_set_size(steps, kept);
}

static void reinstate(Ledger *ledger, const GArray *steps)
{
    ledger_rewind(ledger, 0);
    for (guint n = 0; n < steps->len; n++) {
        const Step *model = &g_array_index(steps, Step, n);

        ledger_record(ledger, &model->action);

        Step *made = ledger_step(ledger, (int)n);
        copy_annotations(made, model);
        made->opens_batch = model->opens_batch;
        made->costs_failover = model->costs_failover;
    }
    ledger->committed = ledger_mark(ledger);
    ledger->failover_held = ledger_has_failover(ledger);
}

static bool remove_detours(Ledger *ledger, int only_vm)
{
    g_autoptr(GArray) original = steps_copy(ledger->steps);

    for (int late = 0; late <= 1; late++) {
        g_autoptr(GArray) steps = merge(ledger, original, only_vm, late);

        ledger_rewind(ledger, 0);
        for (guint pass = 0, before = G_MAXUINT; pass < PASSES && steps->len < before; pass++) {
            before = steps->len;
            repeat_pass(ledger, steps);
        }
        if (steps->len == 0)
            return true;
    }
    reinstate(ledger, original);
    return false;
}

static bool has_detour(const Ledger *ledger)
{
    for (int n = 0; n < ledger_mark(ledger); n++) {
        const Action *action = &ledger_step(ledger, n)->action;

        if (action_kinds[action->type].has_vm ? ledger->vms[action->vm].moves > 1
                                              : ledger->hosts[action->to].power_actions > 1)
            return true;
    }
    return false;
}

void coalesce_steps(Ledger *ledger)
{
    if (!has_detour(ledger) || remove_detours(ledger, EVERY_VM))
        return;
    remove_detours(ledger, NO_VM);
    for (int vm = 0; vm < ledger->vm_count && ledger_mark(ledger) <= MOST_STEPS_ONE_BY_ONE; vm++)
        if (ledger->vms[vm].moves > 1)
            remove_detours(ledger, vm);
}
