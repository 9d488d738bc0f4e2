#include "control/scheduler/executor.h"

#include "control/inventory/power_limits.h"
#include "control/inventory/snapshot.h"
#include "control/ops/power.h"
#include "control/ops/transfer.h"
#include "control/queue/batch.h"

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
    GHashTable *vms; /* those that have an earlier task and a later one */
    bool waking;     /* some earlier task wakes a host */
    int migrations;
    Snapshot *snapshot; /* these two are made when first needed */
    Recheck *recheck;
} QueueScan;

void executor_enqueue(Controller *controller, Batch *batch)
{
    g_ptr_array_add(controller->batches, batch);
    controller->executor_due = true;
    controller_wake_at(controller, controller->now.ms);
}

static bool names_lost_host(const Operation *op)
{
    return !op->to->config || (op->from && !op->from->config);
}

static bool admit_switch(const Controller *controller, const Operation *op, GError **error)
{
    bool off = op->info.type == ACTION_POWER_OFF;
    int64_t now_ms = controller->now.ms;
    g_autofree char *why =
        off ? power_limits_why_stay_on(controller, op->to, op->info.cause, op->test, now_ms)
            : power_limits_why_stay_off(controller, op->to, op->info.cause, now_ms);

    if (op->info.cause != CAUSE_OPERATOR && !controller->settings->power.enabled)
        return error_set(error, ERROR_REFUSED, "power.enabled is false");
    return !why || error_set(error, ERROR_REFUSED, "%s stays %s: %s", op->to->name,
                             off ? "on" : "off", why);
}

/* The guest's `slot` is good for the latest snapshot, and as a rule for the one before. */
static int find_vm(const Snapshot *snapshot, const InventoryVm *vm)
{
    if (vm->slot != NO_VM && vm->slot < snapshot->vm_count &&
        snapshot->vms[vm->slot].spec == vm->spec)
        return vm->slot;
    for (int index = 0; index < snapshot->vm_count; index++) {
        if (snapshot->vms[index].spec == vm->spec)
            return index;
    }
    return NO_VM;
}

static bool admit(const Controller *controller, Recheck *recheck, const Snapshot *snapshot,
                  const Operation *op, RecheckEffect effect, GError **error)
{
    if (names_lost_host(op))
        return error_set(error, ERROR_REFUSED, "one of its hosts is no longer configured");
    if (!op->vm && !admit_switch(controller, op, error))
        return false;
    if (op->info.type == ACTION_POWER_ON && effect == RECHECK_AS_BEGUN)
        return true;

    Action action = {
        .type = op->info.type,
        .cause = op->info.cause,
        .vm = op->vm ? find_vm(snapshot, op->vm) : NO_VM,
        .from = op->from ? op->from->index : NO_HOST,
        .to = op->to->index,
        .waivers = op->waivers,
    };

    if (op->vm && (action.vm == NO_VM || (action.type == ACTION_START && !op->vm->request)))
        return error_set(error, ERROR_REFUSED, "%s is gone", op->info.vm);
    if (op->vm && op->offline != (snapshot->vms[action.vm].state == VM_STOPPED)) {
        return error_set(error, ERROR_REFUSED, "%s has been %s", op->info.vm,
                         op->offline ? "started" : "stopped");
    }
    return recheck_admit(recheck, &action, effect, error);
}

bool executor_precheck_on(const Controller *controller, const Batch *batch,
                          const Snapshot *snapshot, Recheck *recheck, GError **error)
{
    bool safe = true;

    for (guint i = 0; safe && i < batch->operations->len; i++)
        safe = admit(controller, recheck, snapshot, batch->operations->pdata[i], RECHECK_AS_DONE,
                     error);
    recheck_reset(recheck);
    return safe;
}

bool executor_precheck(const Controller *controller, const Batch *batch, GError **error)
{
    g_autoptr(Snapshot) snapshot = snapshot_for_planning(controller, controller->now);
    g_autoptr(Recheck) recheck = recheck_new(snapshot);

    return executor_precheck_on(controller, batch, snapshot, recheck, error);
}

static bool is_migration(const Operation *op)
{
    return op->info.type == ACTION_MIGRATE;
}

/* Hosts that have left the configuration share a spare entry, which nothing reads. */
static HostUse *use_of(const QueueScan *scan, const InventoryHost *host)
{
    return &scan->hosts[host->config ? (guint)host->index : scan->controller->hosts->len];
}

static void count_migration(QueueScan *scan, const Operation *op)
{
    use_of(scan, op->from)->migrations++;
    use_of(scan, op->to)->migrations++;

    /* A few dead hosts must not use up the whole cluster's allowance. */
    scan->migrations += !op->stalled;
}

static void note_unfinished(QueueScan *scan, const Operation *op)
{
    use_of(scan, op->to)->involved = true;
    use_of(scan, op->to)->switched |= !op->vm;
    scan->waking |= op->info.type == ACTION_POWER_ON;
    if (op->from) {
        use_of(scan, op->from)->involved = true;
        use_of(scan, op->from)->left = true;
    }
    if (op->vm && op->vm->operation_count > 1)
        g_hash_table_add(scan->vms, op->vm);
}

static bool has_slot(const QueueScan *scan, const Operation *op)
{
    const MigrationSettings *limits = &scan->controller->settings->migration;

    return scan->migrations < limits->per_cluster &&
           scan->hosts[op->from->index].migrations < limits->per_host &&
           scan->hosts[op->to->index].migrations < limits->per_host;
}

static bool has_its_turn(const QueueScan *scan, const Operation *op)
{
    if (names_lost_host(op))
        return true; /* to be refused */

    const HostUse *target = &scan->hosts[op->to->index];

    if (op->info.type == ACTION_POWER_ON)
        return !target->switched;
    if (op->info.type == ACTION_POWER_OFF)
        return !target->involved && !scan->waking;
    if (target->switched || target->left || g_hash_table_contains(scan->vms, op->vm))
        return false;
    return op->info.type == ACTION_START || has_slot(scan, op);
}

static void begin(QueueScan *scan, Operation *op)
{
    if (!op->batch->committed)
        batch_commit(scan->controller, op->batch);
    if (!op->vm) {
        switching_begin(scan->controller, op);
        return;
    }
    move_begin(scan->controller, op);
    if (is_migration(op))
        count_migration(scan, op);
}

/* `follows` is whether an earlier task of its batch is unfinished, and so may yet clear its way. */
static void try_operation(QueueScan *scan, Operation *op, bool follows)
{
    Controller *controller = scan->controller;
    g_autoptr(GError) error = NULL;

    if (op->restored && op->info.type != ACTION_POWER_ON) {
        error_set(&error, ERROR_REFUSED, "placerd restarted before it began");
    } else if (op->config && names_lost_host(op)) {
        /* It is the second half of a power test, and no other task can involve that host. */
        if (!follows)
            begin(scan, op);
        return;
    } else if (!has_its_turn(scan, op)) {
        return;
    } else {
        if (!scan->recheck) {
            scan->snapshot = snapshot_for_recheck(controller, controller->now);
            scan->recheck = recheck_new(scan->snapshot);
        }
        if (admit(controller, scan->recheck, scan->snapshot, op, RECHECK_AS_BEGUN, &error)) {
            begin(scan, op);
            return;
        }
        if (follows)
            return;
    }
    batch_drop(controller, op->batch, STAGE_DROPPED, error->message);
    controller->planning.dirty = true;
}

static bool may_begin(const Controller *controller, const Batch *batch)
{
    /* A plan that is being made would not know of a batch that is committed meanwhile. */
    return (batch->committed || controller->planning.awaited_id == 0) &&
           gate_check(controller, batch_gate_purpose(batch), NULL);
}

static void scan_batch(QueueScan *scan, Batch *batch)
{
    bool open = may_begin(scan->controller, batch);
    bool follows = false;

    for (guint i = 0; i < batch->operations->len; i++) {
        Operation *op = batch->operations->pdata[i];

        if (op->stalled && !stage_is_final(op->info.stage)) {
            batch_drop(scan->controller, batch, STAGE_DROPPED,
                       "it followed a move whose outcome is not known");
            continue;
        }
        if (open && op->info.stage == STAGE_QUEUED)
            try_operation(scan, op, follows);
        if (!stage_is_final(op->info.stage)) {
            note_unfinished(scan, op);
            follows = true;
        }
    }
}

static void scan_queue(Controller *controller)
{
    g_autofree HostUse *hosts = g_new0(HostUse, controller->hosts->len + 1);
    g_autoptr(GHashTable) vms = g_hash_table_new(NULL, NULL);
    QueueScan scan = {.controller = controller, .hosts = hosts, .vms = vms};

    for (guint i = 0; i < controller->running->len; i++) {
        if (is_migration(controller->running->pdata[i]))
            count_migration(&scan, controller->running->pdata[i]);
    }
    for (guint i = 0; i < controller->batches->len; i++) {
        Batch *batch = controller->batches->pdata[i];

        if (!batch_is_proposal(batch))
            scan_batch(&scan, batch);
    }
    g_clear_pointer(&scan.recheck, recheck_free);
    g_clear_pointer(&scan.snapshot, snapshot_unref);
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
        scan_queue(controller);
    controller->executor_due = false;
    reap(controller->batches);
}
