#include "control/ops/migrate_storage.h"

#include "control/inventory/disk_copies.h"
#include "control/inventory/host.h"
#include "control/inventory/pools.h"
#include "control/monitor/held_snapshots.h"
#include "control/monitor/leftovers.h"
#include "control/ops/retarget.h"
#include "control/ops/transfer.h"
#include "control/queue/running.h"
#include "control/state/attempts.h"

#define ANSWER_WAIT_MS (90 * SECOND_MS) /* for a job and the two inspections after it */

static bool has_qemu_tls(const InventoryHost *host)
{
    return host->facts && host->facts->qemu_tls;
}

static GArray *list_incoming(const Controller *controller, const Operation *op)
{
    GArray *incoming = local_disk_array_new();

    for (guint i = 0; i < controller->disk_copies->len; i++) {
        const DiskCopy *copy = controller->disk_copies->pdata[i];

        if (copy->state == COPY_IN_FLIGHT && copy->operation_id != op->info.id &&
            disk_copy_target(controller, copy) == op->to) {
            LocalDisk disk = {g_strdup(copy->path), copy->kind, .data_bytes = copy->data_bytes};

            g_array_append_val(incoming, disk);
        }
    }
    return incoming;
}

void migrate_storage_ask(Controller *controller, Operation *op, CommandType type)
{
    Command *command = operation_ask(controller, op, type);

    command->migrate.persistent = op->before.persistent;
    command->migrate.offline = op->offline;
    command->migrate.optional = op->info.cause != CAUSE_OPERATOR && !host_is_drained(op->from);
    command->migrate.qemu_tls = has_qemu_tls(op->from) && has_qemu_tls(op->to);
    command->migrate.settings = settings_ref(controller->config->settings);
    command->migrate.copy_storage = op->copies;
    command->migrate.manifest = op->manifest ? manifest_ref(op->manifest) : NULL;
    command->migrate.incoming = op->copies ? list_incoming(controller, op) : NULL;
}

static void take_step(Controller *controller, Operation *op, CommandType type, Preparation step)
{
    transfer_of(op)->preparation = step;
    migrate_storage_ask(controller, op, type);
    operation_set_timer(controller, op, ANSWER_WAIT_MS);
}

static bool is_in_the_way(const Controller *controller, const Operation *op, const DiskCopy *copy)
{
    return op->copies && disk_copy_is_leftover(copy) &&
           g_str_equal(copy->vm_key, op->info.vm_key) &&
           disk_copy_holder(controller, copy) == op->to &&
           (copy->kind == DISK_NVRAM || local_disks_find(op->vm->local_disks, copy->path));
}

static const DiskCopy *find_in_the_way(const Controller *controller, const Operation *op)
{
    for (guint i = 0; i < controller->disk_copies->len; i++) {
        if (is_in_the_way(controller, op, controller->disk_copies->pdata[i]))
            return controller->disk_copies->pdata[i];
    }
    return NULL;
}

static void clear_the_way(Controller *controller, Operation *op)
{
    for (guint i = 0; i < controller->disk_copies->len; i++) {
        DiskCopy *copy = controller->disk_copies->pdata[i];

        copy->in_the_way |= is_in_the_way(controller, op, copy);
        if (copy->in_the_way && copy->attempts.awaited_id == 0)
            attempts_reset(&copy->attempts);
    }
    transfer_of(op)->preparation = PREPARATION_CLEARING;
    leftovers_tick(controller);
    transfer_wait(controller, op);
}

static void keep_the_rest(const Controller *controller, const Operation *op)
{
    for (guint i = 0; i < controller->disk_copies->len; i++) {
        DiskCopy *copy = controller->disk_copies->pdata[i];

        copy->in_the_way &= !g_str_equal(copy->vm_key, op->info.vm_key);
    }
}

static void refuse(Controller *controller, Operation *op, const char *why)
{
    replace_text(&op->error, why);
    if (transfer_of(op)->preparation == PREPARATION_CREATING || !retarget(controller, op))
        running_end(controller, op, STAGE_FAILED, op->error);
}

static void list_contents(Controller *controller, Operation *op)
{
    const DiskCopy *left = find_in_the_way(controller, op);

    if (!left) {
        take_step(controller, op, COMMAND_PREFLIGHT, PREPARATION_LISTING);
        return;
    }

    g_autofree char *cause = leftovers_why_kept(controller, left, controller->now.ms);
    g_autofree char *why = g_strdup_printf("its old copy of %s on %s cannot be removed: %s",
                                           left->path, op->to->name, cause ? cause : "no answer");

    keep_the_rest(controller, op);
    refuse(controller, op, why);
}

static void note_created(Controller *controller, const Operation *op)
{
    for (guint i = 0; i < controller->disk_copies->len; i++) {
        DiskCopy *copy = controller->disk_copies->pdata[i];

        if (copy->operation_id == op->info.id) {
            copy->created = true;
            disk_copy_save(controller, copy);
        }
    }
}

bool migrate_storage_prepare(Controller *controller, Operation *op, const Event *event)
{
    Preparation step = transfer_of(op)->preparation;

    if (step == PREPARATION_NONE && !op->copies && !op->before.has_snapshots)
        return true;
    if (event->error) {
        refuse(controller, op, event->error);
        return false;
    }
    if (step == PREPARATION_NONE && find_in_the_way(controller, op)) {
        clear_the_way(controller, op);
        return false;
    }
    if (step == PREPARATION_NONE || step == PREPARATION_CLEARING) {
        list_contents(controller, op);
        return false;
    }
    if (step == PREPARATION_LISTING)
        op->manifest = manifest_ref(event->inspected.manifest);
    if (step == PREPARATION_LISTING && op->manifest->disks->len > 0) {
        STORAGE_EACH (const LocalDisk, disk, op->manifest->disks)
            disk_copies_add(controller, op, disk);
        take_step(controller, op, COMMAND_CREATE_VOLUMES, PREPARATION_CREATING);
        return false;
    }
    note_created(controller, op);
    if (!snapshot_set_is_empty(&op->manifest->set))
        held_snapshots_keep(controller, op);
    return true;
}

/*
 * The target's copy is worthless only if the VM cannot have written to it. libvirt defines a
 * persistent VM on the target before it lets it run there. A source that is left paused may have
 * been waiting for a switch-over that did happen.
 */
static CopyState judge_copies(const Operation *op)
{
    const Transfer *transfer = op->data;
    DomainState source = transfer->found.source.state, target = transfer->found.target.state;
    bool active_on_source = source == DOMAIN_RUNNING || source == DOMAIN_PAUSED;

    if (op->info.started_wall_ms == 0 || transfer->refused)
        return COPY_PARTIAL;
    if (source == DOMAIN_UNREACHABLE)
        return COPY_IN_DOUBT;
    if (target == DOMAIN_ABSENT) {
        bool never_arrived =
            op->before.persistent && source != DOMAIN_ABSENT && !transfer->target_fenced;

        return !transfer->succeeded && (never_arrived || source == DOMAIN_RUNNING) ? COPY_PARTIAL
                                                                                   : COPY_IN_DOUBT;
    }
    return !active_on_source && (target != DOMAIN_STOPPED || transfer->succeeded) ? COPY_STALE
                                                                                  : COPY_IN_DOUBT;
}

/* Whether an earlier move left it in doubt, and the VM has now moved on with it. */
static bool was_carried_on(const Controller *controller, const Operation *op, const DiskCopy *copy)
{
    return copy->state == COPY_IN_DOUBT && copy->operation_id != op->info.id &&
           g_str_equal(copy->vm_key, op->info.vm_key) &&
           disk_copy_target(controller, copy) == op->from;
}

static void settle_copies(Controller *controller, const Operation *op)
{
    CopyState state = judge_copies(op);

    for (guint i = controller->disk_copies->len; i-- > 0;) {
        DiskCopy *copy = controller->disk_copies->pdata[i];

        if (state == COPY_STALE && was_carried_on(controller, op, copy)) {
            disk_copy_set_state(controller, copy, COPY_STALE);
            continue;
        }
        if (copy->operation_id != op->info.id || copy->state != COPY_IN_FLIGHT)
            continue;
        if (state == COPY_STALE)
            pools_note_file(controller, op->to, copy->path, copy->data_bytes);
        disk_copy_set_state(controller, copy, state);

        /* Its volume may yet be made, by a command that has not answered. */
        if (state == COPY_PARTIAL && !copy->created && op->awaited_id != 0)
            copy->attempts.due_ms = controller->now.ms + ANSWER_WAIT_MS;
    }
}

void migrate_storage_settle(Controller *controller, const Operation *op, Outcome outcome)
{
    settle_copies(controller, op);
    if (op->vm->snapshots)
        held_snapshots_settle(controller, op->vm, outcome == OUTCOME_ARRIVED ? op->to : op->from);
    held_snapshots_tick(controller);
    leftovers_tick(controller);
}

bool migrate_storage_is_busy(const Controller *controller, const Operation *op)
{
    return (op->vm->snapshots && op->vm->snapshots->attempts.awaited_id != 0) ||
           leftovers_are_being_removed(controller, op->vm);
}

static bool have_a_path_in_common(const InventoryVm *a, const InventoryVm *b)
{
    STORAGE_EACH (const LocalDisk, disk, a->local_disks) {
        if (local_disks_find(b->local_disks, disk->path))
            return true;
    }
    return false;
}

bool migrate_storage_ready(const QueueScan *scan, const Operation *op)
{
    for (guint i = 0; op->copies && i < scan->running->len; i++) {
        const Operation *other = scan->running->pdata[i];

        if (other->copies && other->to == op->to && have_a_path_in_common(op->vm, other->vm))
            return false;
    }
    return true;
}

void migrate_storage_ended(Controller *controller, const Operation *op)
{
    keep_the_rest(controller, op);
    settle_copies(controller, op);
    if (transfer_of(op)->refused && op->vm->snapshots)
        held_snapshots_forget(controller, op->vm);
}
