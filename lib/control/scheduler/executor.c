#include "control/scheduler/executor.h"

#include "control/inventory/snapshot.h"
#include "control/inventory/unreported.h"
#include "control/queue/batch.h"
#include "control/queue/running.h"

/* One pass along the queue. */
typedef struct {
    Controller *controller;
    QueueScan scan;
    Snapshot *snapshot; /* these two are made when first needed */
    Recheck *recheck;
} Pass;

void executor_enqueue(Controller *controller, Batch *batch)
{
    g_ptr_array_add(controller->batches, batch);
    controller->executor_due = true;
    controller_wake_at(controller, controller->now.ms);
}

/* The VM's `slot` is right for the latest snapshot, and usually for the one before. */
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

/* The last safety check: first the driver's own, and then the ledger's on a fresh snapshot. */
static bool admit(const Controller *controller, Recheck *recheck, const Snapshot *snapshot,
                  const Operation *op, RecheckEffect effect, GError **error)
{
    const ActionKind *kind = operation_kind(op);

    if (operation_lost_a_host(op))
        return error_set(error, ERROR_REFUSED, "one of its hosts is no longer configured");
    if (op->driver->check && !op->driver->check(controller, op, error))
        return false;
    /* Powering on harms no VM, and the ledger would refuse it for a host that is merely silent. */
    if (op->driver->skips_ledger || (kind->power == POWER_CHANGE_ON && effect == RECHECK_AS_BEGUN))
        return true;

    Action action = {
        .type = op->info.type,
        .cause = op->info.cause,
        .vm = kind->has_vm ? find_vm(snapshot, op->vm) : NO_VM,
        .from = kind->has_source ? op->from->index : NO_HOST,
        .to = op->to->index,
        .waivers = op->waivers,
    };

    if (kind->has_vm && action.vm == NO_VM)
        return error_set(error, ERROR_REFUSED, "%s is gone", op->info.vm);
    if (kind->has_vm && op->offline != (snapshot->vms[action.vm].state == VM_STOPPED)) {
        return error_set(error, ERROR_REFUSED, "%s has been %s", op->info.vm,
                         op->offline ? "started" : "stopped");
    }
    return recheck_admit(recheck, &action, effect, error);
}

bool executor_would_admit_on(const Controller *controller, const Batch *batch,
                             const Snapshot *snapshot, Recheck *recheck, GError **error)
{
    bool safe = true;

    for (guint i = 0; safe && i < batch->operations->len; i++)
        safe = admit(controller, recheck, snapshot, batch->operations->pdata[i], RECHECK_AS_DONE,
                     error);
    recheck_reset(recheck);
    return safe;
}

bool executor_would_admit(const Controller *controller, const Batch *batch, GError **error)
{
    g_autoptr(Snapshot) snapshot = snapshot_for_planning(controller, controller->now);
    g_autoptr(Recheck) recheck = recheck_new(snapshot);

    return executor_would_admit_on(controller, batch, snapshot, recheck, error);
}

/* Hosts that have left the configuration share a spare entry, which nothing reads. */
static HostUse *use_of(const Pass *pass, const InventoryHost *host)
{
    return &pass->scan.hosts[host->config ? (guint)host->index : pass->controller->hosts->len];
}

static void note_running(Pass *pass, const Operation *op)
{
    if (!op->driver->is_migration)
        return;
    use_of(pass, op->from)->migrations++;
    use_of(pass, op->to)->migrations++;

    /* A few dead hosts must not use up the whole cluster's limit. */
    pass->scan.migrations += !op->stalled;
}

static void note_unfinished(Pass *pass, const Operation *op)
{
    const ActionKind *kind = operation_kind(op);

    use_of(pass, op->to)->involved = true;
    use_of(pass, op->to)->changing_power |= kind->power != POWER_CHANGE_NONE;
    pass->scan.powering_on |= kind->power == POWER_CHANGE_ON;
    if (kind->has_source) {
        use_of(pass, op->from)->involved = true;
        use_of(pass, op->from)->losing_vm = true;
    }
    if (kind->has_vm && op->vm->operation_count > 1)
        g_hash_table_add(pass->scan.vms, op->vm);
}

static void begin(Pass *pass, Operation *op)
{
    if (!op->batch->committed)
        batch_commit(pass->controller, op->batch);
    running_begin(pass->controller, op);
    note_running(pass, op);
}

static void drop(Controller *controller, Batch *batch, const char *why)
{
    batch_drop(controller, batch, STAGE_DROPPED, why);
    controller->planning.dirty = true;
}

/* `follows` means that an earlier operation of its batch is unfinished, and may clear its way. */
static void try_operation(Pass *pass, Operation *op, bool follows)
{
    Controller *controller = pass->controller;
    bool lost_a_host = operation_lost_a_host(op);
    g_autoptr(GError) error = NULL;

    if (op->restored && !op->driver->survives_restart) {
        drop(controller, op->batch, "placerd restarted before it began");
        return;
    }
    /* The second half of a power test has kept its configuration, and needs no other. */
    if (lost_a_host && op->config) {
        if (!follows)
            begin(pass, op);
        return;
    }
    if (!lost_a_host && !op->driver->ready(&pass->scan, op))
        return;
    if (!pass->recheck) {
        pass->snapshot = snapshot_for_recheck(controller, controller->now);
        pass->recheck = recheck_new(pass->snapshot);
    }
    if (admit(controller, pass->recheck, pass->snapshot, op, RECHECK_AS_BEGUN, &error))
        begin(pass, op);
    else if (!follows)
        drop(controller, op->batch, error->message);
}

static bool may_begin(const Controller *controller, const Batch *batch)
{
    /* A plan that is being made would not know of a batch that is committed meanwhile. */
    return (batch->committed || controller->planning.awaited_id == 0) &&
           gate_check(controller, batch_gate_purpose(batch), NULL);
}

static void scan_batch(Pass *pass, Batch *batch)
{
    bool open = may_begin(pass->controller, batch);
    bool follows = false;

    for (guint i = 0; i < batch->operations->len; i++) {
        Operation *op = batch->operations->pdata[i];

        if (op->stalled && !stage_is_final(op->info.stage)) {
            batch_drop(pass->controller, batch, STAGE_DROPPED,
                       "it followed an operation whose outcome is unknown");
            continue;
        }
        if (open && op->info.stage == STAGE_QUEUED)
            try_operation(pass, op, follows);
        if (!stage_is_final(op->info.stage)) {
            note_unfinished(pass, op);
            follows = true;
        }
    }
}

static void scan_queue(Controller *controller)
{
    g_autofree HostUse *hosts = g_new0(HostUse, controller->hosts->len + 1);
    g_autoptr(GHashTable) vms = g_hash_table_new(NULL, NULL);
    const InventoryHost *slowest = unreported_find(controller, controller->now.ms).slowest;
    Pass pass = {controller, .scan = {controller->now.ms, slowest ? slowest->reported_ms : NEVER,
                                      &controller->settings->migration,
                                      .running = controller->running, .hosts = hosts, .vms = vms}};

    for (guint i = 0; i < controller->running->len; i++)
        note_running(&pass, controller->running->pdata[i]);
    for (guint i = 0; i < controller->batches->len; i++) {
        Batch *batch = controller->batches->pdata[i];

        if (!batch_is_proposal(batch))
            scan_batch(&pass, batch);
    }
    g_clear_pointer(&pass.recheck, recheck_free);
    g_clear_pointer(&pass.snapshot, snapshot_unref);
}

static void remove_ended_batches(GPtrArray *batches)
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
    remove_ended_batches(controller->batches);
}
