/*
 * A proposal that a plan leaves out is hidden at once, but keeps its id for one window, so that
 * load which hovers at a threshold does not fill the log. When noise makes a plan pick another VM
 * or target for the same purpose, the existing proposal is kept in its place for that long, if it
 * is still safe.
 */
#include "control/scheduler/proposals.h"

#include <inttypes.h>

#include "control/inventory/power_limits.h"
#include "control/inventory/vm.h"
#include "control/queue/batch.h"
#include "control/scheduler/executor.h"

/* Each proposal is logged and stored, and a plan for a large cluster can have many thousands. */
#define MAX_PROPOSALS 200

/* A proposal that is kept in place of a newer one references its old plan, and so a snapshot. */
#define MAX_OLD_PLANS 4

static char *signature(const Batch *batch)
{
    GString *text = g_string_new(NULL);

    for (guint i = 0; i < batch->operations->len; i++) {
        const Operation *op = batch->operations->pdata[i];

        g_string_append_printf(text, "%d %d %p %p %p;", op->info.type, op->offline, (void *)op->vm,
                               (void *)op->from, (void *)op->to);
    }
    return g_string_free(text, false);
}

static char *purpose(const Batch *batch)
{
    const Operation *goal = batch_goal(batch);
    const void *subject = operation_kind(goal)->has_source ? (void *)goal->from : goal->vm;

    return g_strdup_printf("%d %d %p", goal->info.type, goal->info.cause, subject);
}

static int64_t grace_ms(const Controller *controller)
{
    return MAX(controller->settings->window_ms, 3 * controller->settings->interval_ms);
}

static void renew(const Controller *controller, Batch *existing, const Batch *fresh)
{
    for (guint i = 0; i < existing->operations->len; i++) {
        Operation *op = existing->operations->pdata[i];
        const Operation *again = fresh->operations->pdata[i];

        replace_text(&op->info.reason, again->info.reason);
        op->info.cause = again->info.cause;
        op->waivers = again->waivers;
        op->restored = false;
    }
    batch_set_source_plan(existing, fresh->source_plan);
    existing->wanted = true;
    existing->expires_ms = controller->now.ms + grace_ms(controller);
}

static void propose(Controller *controller, Batch *batch)
{
    bool dry_run = !gate_check(controller, GATE_COMMAND, NULL);

    batch->wanted = true;
    batch->expires_ms = controller->now.ms + grace_ms(controller);
    batch_publish(controller, batch, STAGE_PROPOSED);
    for (guint i = 0; i < batch->operations->len; i++) {
        const Operation *op = batch->operations->pdata[i];

        operation_notice(controller, op, LEVEL_INFO, "proposed",
                         dry_run ? "proposed (dry-run)" : "proposed, awaiting approval",
                         op->info.reason);
    }
    g_ptr_array_add(controller->batches, batch);
}

/* Renews the proposals that the plan repeats, and removes the repeats from `fresh`. */
static void renew_repeated(Controller *controller, GPtrArray *fresh, GPtrArray *were_wanted)
{
    g_autoptr(GHashTable) existing = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (guint i = 0; i < controller->batches->len; i++) {
        Batch *batch = controller->batches->pdata[i];

        if (!batch_is_proposal(batch))
            continue;
        if (batch->wanted && controller->now.ms < batch->expires_ms)
            g_ptr_array_add(were_wanted, batch);
        batch->wanted = false;
        g_hash_table_insert(existing, signature(batch), batch);
    }
    for (guint i = 0; i < fresh->len; i++) {
        g_autofree char *key = signature(fresh->pdata[i]);
        Batch *same = g_hash_table_lookup(existing, key);

        if (same) {
            renew(controller, same, fresh->pdata[i]);
            batch_free(g_steal_pointer(&fresh->pdata[i]));
        }
    }
}

static bool may_keep(GHashTable *old_plans, SourcePlan *source_plan)
{
    if (source_plan && g_hash_table_size(old_plans) < MAX_OLD_PLANS)
        g_hash_table_add(old_plans, source_plan);
    return !source_plan || g_hash_table_contains(old_plans, source_plan);
}

static void propose_the_rest(Controller *controller, GPtrArray *fresh, const GPtrArray *were_wanted,
                             const Event *event)
{
    g_autoptr(GHashTable) left_out = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Snapshot *snapshot = event->planned.plan->snapshot;
    Recheck *recheck = event->planned.recheck;
    g_autoptr(Recheck) own_recheck = NULL;
    g_autoptr(GHashTable) old_plans = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < were_wanted->len; i++) {
        Batch *batch = were_wanted->pdata[i];

        if (!batch->wanted)
            g_hash_table_insert(left_out, purpose(batch), batch);
    }
    for (guint i = 0; i < fresh->len; i++) {
        if (!fresh->pdata[i])
            continue;

        g_autofree char *key = purpose(fresh->pdata[i]);
        Batch *earlier = g_hash_table_lookup(left_out, key);

        g_hash_table_remove(left_out, key);
        if (earlier && !recheck)
            recheck = own_recheck = recheck_new(snapshot);
        if (earlier && may_keep(old_plans, earlier->source_plan) &&
            executor_would_admit_on(controller, earlier, snapshot, recheck, NULL))
            earlier->wanted = true;
        else
            propose(controller, g_steal_pointer(&fresh->pdata[i]));
    }
}

/*
 * A batch relies only on those before it, so it is safe to keep just the first batches of a plan.
 */
static void keep_the_first(Controller *controller, GPtrArray *batches)
{
    guint wanted = 0;

    if (batches->len <= MAX_PROPOSALS)
        return;
    for (guint i = 0; i < controller->batches->len; i++) {
        const Batch *batch = controller->batches->pdata[i];

        wanted += batch_is_proposal(batch) && batch->wanted;
    }
    if (wanted < MAX_PROPOSALS) {
        effects_notice(controller->effects, LEVEL_WARNING, "warning", NULL, NULL,
                       "only the first %d of %u proposals are made; `placerctl plan` shows all",
                       MAX_PROPOSALS, batches->len);
    }
    g_ptr_array_set_size(batches, MAX_PROPOSALS);
}

void proposals_update(Controller *controller, GPtrArray *batches, const Event *event)
{
    g_autoptr(GPtrArray) were_wanted = g_ptr_array_new();

    keep_the_first(controller, batches);
    renew_repeated(controller, batches, were_wanted);
    propose_the_rest(controller, batches, were_wanted, event);
    for (guint i = 0; i < controller->batches->len; i++) {
        Batch *batch = controller->batches->pdata[i];

        if (!batch_is_proposal(batch) || batch->wanted)
            continue;
        batch_set_source_plan(batch, NULL); /* a plan that repeats it brings its own */
        if (controller->now.ms >= batch->expires_ms)
            batch_drop(controller, batch, STAGE_EXPIRED, "no plan asks for it any more");
    }
}

void proposals_expire_all(Controller *controller, const char *why)
{
    for (guint i = 0; i < controller->batches->len; i++) {
        if (batch_is_proposal(controller->batches->pdata[i]))
            batch_drop(controller, controller->batches->pdata[i], STAGE_EXPIRED, why);
    }
}

void proposals_restore(const Controller *controller, Batch *batch)
{
    batch->expires_ms = controller->now.ms + controller->settings->window_ms + grace_ms(controller);
}

void proposals_veto(Controller *controller, const Batch *batch, const char *why)
{
    const Operation *goal = batch_goal(batch);
    const Settings *settings = controller->settings;

    if (goal->info.type == ACTION_FENCE)
        goal->to->recovery.retry_ms = goal->to->recovery.suspect ? NEVER : LONG_AGO;
    else if (operation_kind(goal)->power != POWER_CHANGE_NONE)
        power_limits_back_off(controller, goal->to, why);
    for (guint i = 0; operation_kind(goal)->has_vm && i < batch->operations->len; i++) {
        const Operation *op = batch->operations->pdata[i];

        if (!operation_kind(op)->has_vm || operation_has_begun(op))
            continue;
        vm_back_off(controller, op->vm, op->to,
                    MAX(settings->cooldown_ms, settings->migration.backoff_ms), why);
        if (operation_kind(op)->has_source)
            vm_start_cooldown(controller, op->vm);
    }
    controller->planning.outdated = true;
    replan_soon(controller);
}

static Batch *find_proposal(Controller *controller, int64_t id, GError **error)
{
    const Operation *op = batch_find_operation(controller, id);

    if (!op) {
        error_set(error, ERROR_NOT_FOUND,
                  "there is no proposal %" PRId64 "; it may have expired or been decided", id);
        return NULL;
    }
    if (op->info.stage != STAGE_PROPOSED) {
        error_set(error, ERROR_REFUSED, "%" PRId64 " is already %s", id,
                  stage_names[op->info.stage]);
        return NULL;
    }
    controller->effects->id = op->info.batch_id;
    return op->batch;
}

bool proposals_approve(Controller *controller, int64_t id, GError **error)
{
    Batch *batch = find_proposal(controller, id, error);
    guint place = 0;

    if (!batch || !gate_check(controller, batch_gate_purpose(batch), error))
        return false;
    if (!batch->wanted)
        return error_set(error, ERROR_REFUSED, "the latest plan no longer includes %" PRId64, id);
    if (!executor_would_admit(controller, batch, error)) {
        g_prefix_error(error, "%" PRId64 " is no longer safe: ", id);
        replan_soon(controller);
        return false;
    }
    batch_commit(controller, batch);
    g_ptr_array_find(controller->batches, batch, &place);
    executor_enqueue(controller, g_ptr_array_steal_index(controller->batches, place));
    discard_plan(controller);
    return true;
}

bool proposals_reject(Controller *controller, int64_t id, GError **error)
{
    static const char why[] = "the operator rejected it";
    Batch *batch = find_proposal(controller, id, error);

    if (!batch)
        return false;
    proposals_veto(controller, batch, why);
    batch_drop(controller, batch, STAGE_REJECTED, why);
    return true;
}
