#include "control/scheduler/executor.h"

#include "control/inventory/power_limits.h"
#include "control/inventory/snapshot.h"
#include "control/ops/power.h"
#include "control/ops/transfer.h"
#include "control/queue/operation.h"

/* What the unfinished tasks that come earlier in the order have to do with one host. */
typedef struct {
    bool left;     /* a guest is to leave it, which makes room that later tasks count on */
    bool involved; /* in anything */
    bool switched;
    int migrations; /* under way, wherever they stand in the order */
} HostUse;

/* One walk along the queue. */
typedef struct {
    Controller *controller;
    HostUse *hosts;
    GHashTable *guests; /* those that have an earlier task and a later one */
    bool waking;        /* some earlier task wakes a host */
    int migrations;
    Snapshot *snapshot; /* these two are made when first needed */
    Recheck *recheck;
} Walk;

bool executor_takes_plans(const Controller *controller)
{
    return !controller->paused && !controller_hold(controller);
}

bool executor_is_hushed(const Controller *controller, const Batch *batch)
{
    const OperationInfo *goal = &batch_goal(batch)->op;
    bool plain_start = goal->type == ACTION_START && batch->tasks->len == 1;

    return goal->cause != CAUSE_DRAIN && goal->cause != CAUSE_OPERATOR && !plain_start &&
           control_config_is_quiet(controller->config, controller->now.wall_ms,
                                   controller->now.utc_offset_s);
}

void executor_enqueue(Controller *controller, Batch *batch)
{
    g_ptr_array_add(controller->batches, batch);
    controller->executor_due = true;
    controller_wake_at(controller, controller->now.ms);
}

void executor_drop_uncommitted(Controller *controller)
{
    for (guint i = 0; i < controller->batches->len; i++) {
        Batch *batch = controller->batches->pdata[i];

        if (!batch->committed && !batch_is_proposal(batch))
            batch_drop(controller, batch, STAGE_DROPPED, NULL);
    }
}

static bool names_lost_host(const Operation *task)
{
    return !task->to->config || (task->from && !task->from->config);
}

static bool admit_switch(const Controller *controller, const Operation *task, GError **error)
{
    bool off = task->op.type == ACTION_POWER_OFF;
    int64_t now_ms = controller->now.ms;
    g_autofree char *why =
        off ? power_limits_why_stay_on(controller, task->to, task->op.cause, task->test, now_ms)
            : power_limits_why_stay_off(controller, task->to, task->op.cause, now_ms);

    if (task->op.cause != CAUSE_OPERATOR && !controller->settings->power.enabled)
        return error_set(error, ERROR_REFUSED, "power.enabled is false");
    return !why || error_set(error, ERROR_REFUSED, "%s stays %s: %s", task->to->name,
                             off ? "on" : "off", why);
}

/* The guest's `slot` is good for the latest snapshot, and as a rule for the one before. */
static int find_vm(const Snapshot *snapshot, const InventoryVm *guest)
{
    if (guest->slot != NO_VM && guest->slot < snapshot->vm_count &&
        snapshot->vms[guest->slot].spec == guest->spec)
        return guest->slot;
    for (int vm = 0; vm < snapshot->vm_count; vm++) {
        if (snapshot->vms[vm].spec == guest->spec)
            return vm;
    }
    return NO_VM;
}

static bool admit(const Controller *controller, Recheck *recheck, const Snapshot *snapshot,
                  const Operation *task, RecheckEffect effect, GError **error)
{
    if (names_lost_host(task))
        return error_set(error, ERROR_REFUSED, "one of its hosts is no longer configured");
    if (!task->guest && !admit_switch(controller, task, error))
        return false;
    if (task->op.type == ACTION_POWER_ON && effect == RECHECK_AS_BEGUN)
        return true;

    Action action = {
        .type = task->op.type,
        .cause = task->op.cause,
        .vm = task->guest ? find_vm(snapshot, task->guest) : NO_VM,
        .from = task->from ? task->from->index : NO_HOST,
        .to = task->to->index,
        .waivers = task->waivers,
    };

    if (task->guest &&
        (action.vm == NO_VM || (action.type == ACTION_START && !task->guest->ticket)))
        return error_set(error, ERROR_REFUSED, "%s is gone", task->op.vm);
    if (task->guest && task->offline != (snapshot->vms[action.vm].state == VM_STOPPED)) {
        return error_set(error, ERROR_REFUSED, "%s has been %s", task->op.vm,
                         task->offline ? "started" : "stopped");
    }
    return recheck_admit(recheck, &action, effect, error);
}

bool executor_rehearse_on(const Controller *controller, const Batch *batch,
                          const Snapshot *snapshot, Recheck *recheck, GError **error)
{
    bool safe = true;

    for (guint i = 0; safe && i < batch->tasks->len; i++)
        safe = admit(controller, recheck, snapshot, batch->tasks->pdata[i], RECHECK_AS_DONE, error);
    recheck_reset(recheck);
    return safe;
}

bool executor_rehearse(const Controller *controller, const Batch *batch, GError **error)
{
    g_autoptr(Snapshot) snapshot = capture_for_planning(controller, controller->now);
    g_autoptr(Recheck) recheck = recheck_new(snapshot);

    return executor_rehearse_on(controller, batch, snapshot, recheck, error);
}

static bool is_migration(const Operation *task)
{
    return task->op.type == ACTION_MIGRATE;
}

/* Hosts that have left the configuration share a spare entry, which nothing reads. */
static HostUse *use_of(const Walk *walk, const InventoryHost *node)
{
    return &walk->hosts[node->config ? (guint)node->index : walk->controller->nodes->len];
}

static void count_migration(Walk *walk, const Operation *task)
{
    use_of(walk, task->from)->migrations++;
    use_of(walk, task->to)->migrations++;

    /* A few dead hosts must not use up the whole cluster's allowance. */
    walk->migrations += !task->stuck;
}

static void note_unfinished(Walk *walk, const Operation *task)
{
    use_of(walk, task->to)->involved = true;
    use_of(walk, task->to)->switched |= !task->guest;
    walk->waking |= task->op.type == ACTION_POWER_ON;
    if (task->from) {
        use_of(walk, task->from)->involved = true;
        use_of(walk, task->from)->left = true;
    }
    if (task->guest && task->guest->task_count > 1)
        g_hash_table_add(walk->guests, task->guest);
}

static bool has_slot(const Walk *walk, const Operation *task)
{
    const MigrationSettings *limits = &walk->controller->settings->migration;

    return walk->migrations < limits->per_cluster &&
           walk->hosts[task->from->index].migrations < limits->per_host &&
           walk->hosts[task->to->index].migrations < limits->per_host;
}

static bool has_its_turn(const Walk *walk, const Operation *task)
{
    if (names_lost_host(task))
        return true; /* to be refused */

    const HostUse *target = &walk->hosts[task->to->index];

    if (task->op.type == ACTION_POWER_ON)
        return !target->switched;
    if (task->op.type == ACTION_POWER_OFF)
        return !target->involved && !walk->waking;
    if (target->switched || target->left || g_hash_table_contains(walk->guests, task->guest))
        return false;
    return task->op.type == ACTION_START || has_slot(walk, task);
}

static void begin(Walk *walk, Operation *task)
{
    if (!task->batch->committed)
        batch_commit(walk->controller, task->batch);
    if (!task->guest) {
        switching_begin(walk->controller, task);
        return;
    }
    move_begin(walk->controller, task);
    if (is_migration(task))
        count_migration(walk, task);
}

/* `follows` is whether an earlier task of its batch is unfinished, and so may yet clear its way. */
static void try_task(Walk *walk, Operation *task, bool follows)
{
    Controller *controller = walk->controller;
    g_autoptr(GError) error = NULL;

    if (task->inherited && task->op.type != ACTION_POWER_ON) {
        error_set(&error, ERROR_REFUSED, "placerd restarted before it began");
    } else if (task->config && names_lost_host(task)) {
        /* It is the second half of a power test, and no other task can involve that host. */
        if (!follows)
            begin(walk, task);
        return;
    } else if (!has_its_turn(walk, task)) {
        return;
    } else {
        if (!walk->recheck) {
            walk->snapshot = capture_for_recheck(controller, controller->now);
            walk->recheck = recheck_new(walk->snapshot);
        }
        if (admit(controller, walk->recheck, walk->snapshot, task, RECHECK_AS_BEGUN, &error)) {
            begin(walk, task);
            return;
        }
        if (follows)
            return;
    }
    batch_drop(controller, task->batch, STAGE_DROPPED, error->message);
    controller->planning.news = true;
}

static bool may_begin(const Controller *controller, const Batch *batch)
{
    if (controller->config->mode == MODE_DRY_RUN || controller_hold(controller))
        return false;
    if (batch->committed)
        return true;

    /* The plan that is being made would not know of it. */
    return controller->planning.awaited_id == 0 && !executor_is_hushed(controller, batch);
}

static void walk_batch(Walk *walk, Batch *batch)
{
    bool open = may_begin(walk->controller, batch);
    bool follows = false;

    for (guint i = 0; i < batch->tasks->len; i++) {
        Operation *task = batch->tasks->pdata[i];

        if (task->stuck && !stage_is_final(task->op.stage)) {
            batch_drop(walk->controller, batch, STAGE_DROPPED,
                       "it followed a move whose outcome is not known");
            continue;
        }
        if (open && task->op.stage == STAGE_QUEUED)
            try_task(walk, task, follows);
        if (!stage_is_final(task->op.stage)) {
            note_unfinished(walk, task);
            follows = true;
        }
    }
}

static void walk_queue(Controller *controller)
{
    g_autofree HostUse *hosts = g_new0(HostUse, controller->nodes->len + 1);
    g_autoptr(GHashTable) guests = g_hash_table_new(NULL, NULL);
    Walk walk = {.controller = controller, .hosts = hosts, .guests = guests};

    for (guint i = 0; i < controller->active->len; i++) {
        if (is_migration(controller->active->pdata[i]))
            count_migration(&walk, controller->active->pdata[i]);
    }
    for (guint i = 0; i < controller->batches->len; i++) {
        Batch *batch = controller->batches->pdata[i];

        if (!batch_is_proposal(batch))
            walk_batch(&walk, batch);
    }
    g_clear_pointer(&walk.recheck, recheck_free);
    g_clear_pointer(&walk.snapshot, snapshot_unref);
}

static void reap(GPtrArray *batches)
{
    guint kept = 0;

    for (guint i = 0; i < batches->len; i++) {
        Batch *batch = g_steal_pointer(&batches->pdata[i]);

        if (batch_is_over(batch))
            batch_free(batch);
        else
            batches->pdata[kept++] = batch;
    }
    g_ptr_array_set_size(batches, (int)kept);
}

void executor_tick(Controller *controller)
{
    if (controller->executor_due && controller->batches->len > 0)
        walk_queue(controller);
    controller->executor_due = false;
    reap(controller->batches);
}
