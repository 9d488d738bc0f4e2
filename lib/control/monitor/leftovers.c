#include "control/monitor/leftovers.h"

#include <inttypes.h>

#include "control/inventory/disk_copies.h"
#include "control/inventory/host.h"
#include "control/inventory/pools.h"
#include "control/inventory/vm.h"
#include "control/state/attempts.h"
#include "control/state/gate.h"

#define EXAMINE_MS MINUTE_MS        /* for a copy in doubt, which the operator may remove */
#define HOST_RETURN_MS (7 * DAY_MS) /* for a host that has left the configuration */

static const InventoryVm *vm_of(const Controller *controller, const DiskCopy *copy)
{
    return g_hash_table_lookup(controller->vms_by_key, copy->vm_key);
}

static bool is_reporting(const InventoryHost *host, int64_t now_ms)
{
    return host && host_is_reporting(host, now_ms);
}

/* The one host that has reported the VM as running since the copy entered its state, or NULL. */
static const InventoryHost *find_user(const Controller *controller, const DiskCopy *copy)
{
    const InventoryVm *vm = vm_of(controller, copy);
    Location location = vm && !vm->operation ? vm_locate(vm, controller->now.ms) : (Location){0};

    if (!is_reporting(location.host, controller->now.ms) || location.state != VM_RUNNING ||
        location.doubt || location.towards ||
        vm_observation(vm, location.host)->sampled_ms <= copy->since_ms)
        return NULL;
    return location.host;
}

/* While the VM's present host is silent, a stale copy may be all that is left of its disk. */
static bool is_vm_accounted_for(const Controller *controller, const DiskCopy *copy, int64_t now_ms)
{
    const InventoryVm *vm = vm_of(controller, copy);
    const InventoryHost *host = vm ? vm_locate_by_reports(vm, now_ms).host : NULL;

    if (host)
        return is_reporting(host, now_ms);
    for (guint i = 0; i < controller->hosts->len; i++) {
        host = controller->hosts->pdata[i];
        if (!host->vms_known && host->expected && !host_is_reporting(host, now_ms))
            return false;
    }
    return is_reporting(disk_copy_target(controller, copy), now_ms);
}

int64_t leftovers_due_ms(const Controller *controller, const DiskCopy *copy)
{
    return copy->since_ms + controller->settings->migration.keep_stale_ms;
}

/* A copy is examined first, so that no repeated command can remove a file that has replaced it. */
static RemoveCondition condition_for(const DiskCopy *copy)
{
    if (copy->state == COPY_PARTIAL && !copy->created)
        return REMOVE_IF_EMPTY;
    return copy->modified ? REMOVE_IF_UNCHANGED : REMOVE_NEVER;
}

static bool is_timed(const DiskCopy *copy)
{
    return copy->state == COPY_STALE && copy->modified && !copy->in_the_way;
}

static bool may_send(const Controller *controller, const DiskCopy *copy, int64_t now_ms,
                     GError **error)
{
    const InventoryHost *holder = disk_copy_holder(controller, copy);
    const InventoryVm *vm = vm_of(controller, copy);

    if (!gate_check(controller, is_timed(copy) ? GATE_BEGIN_PLANNED : GATE_PROTECT, error))
        return false;
    if (!holder)
        return error_set(error, ERROR_REFUSED, "its host is no longer in the configuration");
    if (!host_is_reporting(holder, now_ms))
        return error_set(error, ERROR_REFUSED, "%s is not reporting", holder->name);
    if (is_timed(copy) && vm && vm->operation && vm->operation->info.id != copy->operation_id)
        return error_set(error, ERROR_REFUSED, "%s is being moved", copy->vm);
    return !is_timed(copy) || is_vm_accounted_for(controller, copy, now_ms) ||
           error_set(error, ERROR_REFUSED,
                     "the host that has %s is not reporting, so this copy may be needed", copy->vm);
}

/* A manifest lists an overlay before its base, which counts as in use until the overlay is gone. */
static bool follows_another(const Controller *controller, const DiskCopy *copy)
{
    for (DiskCopy **other = (DiskCopy **)controller->disk_copies->pdata;
         copy->kind == DISK_READ_ONLY && *other != copy; other++) {
        if ((*other)->operation_id == copy->operation_id && (*other)->state == copy->state)
            return true;
    }
    return false;
}

static void send_if_due(Controller *controller, DiskCopy *copy)
{
    if (follows_another(controller, copy) || !attempts_are_due(controller, &copy->attempts) ||
        (is_timed(copy) && !controller_is_due(controller, leftovers_due_ms(controller, copy))))
        return;
    if (!may_send(controller, copy, controller->now.ms, NULL)) {
        attempts_postpone(controller);
        return;
    }

    Command *command = controller_command(controller, COMMAND_REMOVE_VOLUME);

    command->vm = g_strdup(copy->vm_key);
    command->vm_name = g_strdup(copy->vm);
    command->to = g_strdup(disk_copy_holder(controller, copy)->name);
    command->config = control_config_ref(controller->config);
    command->remove_volume.path = g_strdup(copy->path);
    command->remove_volume.condition = condition_for(copy);
    command->remove_volume.modified = g_strdup(copy->modified);
    attempts_await(controller, &copy->attempts, command);
}

static void give_up(Controller *controller, DiskCopy *copy, const char *why)
{
    effects_notice(controller->effects, LEVEL_WARNING, "disk_kept", disk_copy_holder_name(copy),
                   copy->vm, "%s on %s is left alone, and no longer counts as a copy of %s: %s",
                   copy->path, disk_copy_holder_name(copy), copy->vm, why);
    disk_copy_forget(controller, copy);
}

static void attend(Controller *controller, DiskCopy *copy)
{
    const InventoryHost *holder = disk_copy_holder(controller, copy);
    bool is_used = holder && find_user(controller, copy) == holder;

    if (is_used && copy->state == COPY_IN_DOUBT)
        disk_copy_set_state(controller, copy, COPY_STALE);
    else if (is_used)
        give_up(controller, copy, "the guest runs on that host again");
    else if (holder)
        send_if_due(controller, copy);
    else if (controller->now.ms >= leftovers_due_ms(controller, copy) + HOST_RETURN_MS)
        give_up(controller, copy, "that host is no longer in the configuration");
}

void leftovers_tick(Controller *controller)
{
    /* Backwards, because a record that is forgotten leaves the array. */
    for (guint i = controller->disk_copies->len; i-- > 0;) {
        DiskCopy *copy = controller->disk_copies->pdata[i];

        if (copy->state != COPY_IN_FLIGHT)
            attend(controller, copy);
    }
}

static void note_gone(Controller *controller, DiskCopy *copy)
{
    InventoryHost *holder = disk_copy_holder(controller, copy);

    effects_notice(controller->effects, LEVEL_INFO, "disk_removed", disk_copy_holder_name(copy),
                   copy->vm, "the %s copy of %s's disk %s is gone from %s",
                   disk_copy_is_leftover(copy) ? copy_state_names[copy->state] : "second", copy->vm,
                   copy->path, disk_copy_holder_name(copy));
    if (holder)
        pools_note_removal(controller, holder, copy->path, copy->data_bytes);
    disk_copy_forget(controller, copy);
    controller->planning.dirty = true;
}

static void note_present(Controller *controller, DiskCopy *copy, const VolumeStatus *volume)
{
    attempts_reset(&copy->attempts);
    if (!disk_copy_is_leftover(copy) || !volume->modified) {
        copy->attempts.due_ms = controller->now.ms + EXAMINE_MS;
        return;
    }
    replace_text(&copy->modified, volume->modified);
    copy->data_bytes = volume->data_bytes;
    disk_copy_save(controller, copy);
    send_if_due(controller, copy);
}

void leftovers_take_answer(Controller *controller, const Event *event)
{
    for (guint i = 0; event->id != 0 && i < controller->disk_copies->len; i++) {
        DiskCopy *copy = controller->disk_copies->pdata[i];

        if (copy->attempts.awaited_id != event->id)
            continue;
        if (event->error || event->type != EVENT_VOLUME)
            attempts_fail(controller, &copy->attempts, event->error ? event->error : "refused");
        else if (event->volume.state == VOLUME_GONE)
            note_gone(controller, copy);
        else if (event->volume.state == VOLUME_FOREIGN)
            give_up(controller, copy, event->volume.why);
        else
            note_present(controller, copy, &event->volume);
        controller_wake_at(controller, controller->now.ms);
        return;
    }
}

bool leftovers_are_being_removed(const Controller *controller, const InventoryVm *vm)
{
    for (guint i = 0; i < controller->disk_copies->len; i++) {
        const DiskCopy *copy = controller->disk_copies->pdata[i];

        if (copy->attempts.awaited_id != 0 && g_str_equal(copy->vm_key, vm->key))
            return true;
    }
    return false;
}

char *leftovers_why_kept(const Controller *controller, const DiskCopy *copy, int64_t now_ms)
{
    g_autoptr(GError) error = NULL;

    if (copy->state == COPY_IN_DOUBT)
        return g_strdup_printf("either this copy or the one on %s may be the newer", copy->from);
    if (copy->state == COPY_IN_FLIGHT ||
        (is_timed(copy) && now_ms < leftovers_due_ms(controller, copy)))
        return NULL;
    return g_strdup(may_send(controller, copy, now_ms, &error) ? copy->attempts.error
                                                               : error->message);
}

void leftovers_list_alarms(const Controller *controller, GPtrArray *alarms)
{
    for (guint i = 0; i < controller->disk_copies->len; i++) {
        const DiskCopy *copy = controller->disk_copies->pdata[i];

        if (copy->state != COPY_IN_DOUBT || copy->kind != DISK_WRITABLE)
            continue;
        g_ptr_array_add(
            alarms,
            g_strdup_printf(
                "#%" PRId64 " left %s's disk %s on both %s and %s; if the guest ever ran on %s "
                "that copy may be the newer, so start the guest there, and otherwise delete that "
                "copy",
                copy->operation_id, copy->vm, copy->path, copy->from, copy->to, copy->to));
    }
}
