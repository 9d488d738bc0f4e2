#include "control/monitor/held_snapshots.h"

#include "control/inventory/host.h"
#include "control/inventory/vm.h"
#include "control/state/attempts.h"
#include "control/state/gate.h"
#include "control/state/persist.h"
#include "control/state/schema.h"

static const Field held_fields[] = {
    {FIELD("vm", FIELD_STRING, HeldSnapshots, vm)},
    {FIELD("snapshots", FIELD_STRINGS, HeldSnapshots, set.snapshots)},
    {FIELD("current", FIELD_STRING, HeldSnapshots, set.current_snapshot)},
    {FIELD("checkpoints", FIELD_STRINGS, HeldSnapshots, set.checkpoints)},
    {FIELD("host", FIELD_STRING, HeldSnapshots, host)},
    {FIELD("settled", FIELD_BOOL, HeldSnapshots, settled)},
    {0},
};

static void save(Controller *controller, const InventoryVm *vm)
{
    if (!persist_is_enabled(controller))
        return;

    g_autofree char *key = persist_key(KIND_PROTECTION, vm->key);

    persist_put(controller, g_strconcat(key, SUFFIX_SNAPSHOTS, NULL),
                vm->snapshots ? record_write(held_fields, vm->snapshots, controller->now) : NULL);
}

static HeldSnapshots *attach(Controller *controller, InventoryVm *vm)
{
    g_assert(!vm->snapshots);
    vm->snapshots = g_new0(HeldSnapshots, 1);
    attempts_reset(&vm->snapshots->attempts);
    g_ptr_array_add(controller->snapshot_holders, vm);
    return vm->snapshots;
}

static void detach(Controller *controller, InventoryVm *vm)
{
    g_clear_pointer(&vm->snapshots, held_snapshots_free);
    g_ptr_array_remove(controller->snapshot_holders, vm);
}

void held_snapshots_keep(Controller *controller, const Operation *op)
{
    HeldSnapshots *held = attach(controller, op->vm);

    held->set = snapshot_set_copy(&op->manifest->set);
    held->vm = g_strdup(op->info.vm);
    held->host = g_strdup(op->to->name);
    save(controller, op->vm);
}

void held_snapshots_settle(Controller *controller, InventoryVm *vm, const InventoryHost *host)
{
    replace_text(&vm->snapshots->host, host->name);
    vm->snapshots->settled = true;
    save(controller, vm);
}

void held_snapshots_forget(Controller *controller, InventoryVm *vm)
{
    detach(controller, vm);
    save(controller, vm);
    controller->planning.dirty = true;
}

bool held_snapshots_restore(Controller *controller, InventoryVm *vm, GVariant *record,
                            GError **error)
{
    HeldSnapshots *held = attach(controller, vm);

    if (record_read(held_fields, record, held, controller->now, error) &&
        ((held->vm && held->host) || error_set(error, ERROR_FAILED, "it is incomplete")))
        return true;
    detach(controller, vm);
    return false;
}

/* A stopped definition may be an old one, unless the target has reported and has no other. */
static const InventoryHost *find_host(const Controller *controller, const InventoryVm *vm)
{
    int64_t now_ms = controller->now.ms;
    const HeldSnapshots *held = vm->snapshots;
    const InventoryHost *named = g_hash_table_lookup(controller->hosts_by_name, held->host);
    Location location = vm_locate_by_reports(vm, now_ms);

    if (vm->operation)
        return held->settled && named && named->config && vm_observation(vm, named) ? named : NULL;
    if (!location.host || location.doubt || location.towards ||
        !host_is_reporting(location.host, now_ms))
        return NULL;
    if (location.state != VM_STOPPED)
        return location.host;
    if (held->settled && named && vm_observation(vm, named))
        return host_is_reporting(named, now_ms) ? named : NULL;
    if (named && named->config && !host_is_reporting(named, now_ms) && !named->recovery.fenced)
        return NULL;
    return vm->observations->len == 1 ? location.host : NULL;
}

static void send_if_due(Controller *controller, const InventoryVm *vm)
{
    HeldSnapshots *held = vm->snapshots;

    if ((vm->operation && !held->settled) || !attempts_are_due(controller, &held->attempts))
        return;

    const InventoryHost *host = find_host(controller, vm);

    if (!host || !gate_check(controller, GATE_PROTECT, NULL)) {
        attempts_postpone(controller);
        return;
    }

    Command *command = controller_command(controller, COMMAND_DEFINE_SNAPSHOTS);

    command->vm = g_strdup(vm->key);
    command->vm_name = g_strdup(held->vm);
    command->to = g_strdup(host->name);
    command->config = control_config_ref(controller->config);
    command->define_snapshots = snapshot_set_copy(&held->set);
    attempts_await(controller, &held->attempts, command);
}

void held_snapshots_tick(Controller *controller)
{
    for (guint i = 0; i < controller->snapshot_holders->len; i++)
        send_if_due(controller, controller->snapshot_holders->pdata[i]);
}

void held_snapshots_take_answer(Controller *controller, const Event *event)
{
    for (guint i = 0; event->id != 0 && i < controller->snapshot_holders->len; i++) {
        InventoryVm *vm = controller->snapshot_holders->pdata[i];
        Attempts *attempts = &vm->snapshots->attempts;

        if (attempts->awaited_id != event->id)
            continue;
        controller_wake_at(controller, controller->now.ms);
        if (event->result == RESULT_DONE) {
            held_snapshots_forget(controller, vm);
            return;
        }
        attempts_fail(controller, attempts, event->error ? event->error : "libvirt refused");
        if (attempts->failures == 1)
            effects_notice(controller->effects, LEVEL_WARNING, "warning", NULL, vm->snapshots->vm,
                           "the snapshots and checkpoints of %s cannot be defined yet: %s",
                           vm->snapshots->vm, attempts->error);
        return;
    }
}

bool held_snapshots_discard(Controller *controller, const Event *event, GError **error)
{
    const char *name = event->request.vm;

    for (guint i = 0; i < controller->snapshot_holders->len; i++) {
        InventoryVm *vm = controller->snapshot_holders->pdata[i];

        if (vm->operation ||
            (!g_str_equal(vm->snapshots->vm, name) && g_ascii_strcasecmp(vm->key, name) != 0))
            continue;
        effects_notice(controller->effects, LEVEL_WARNING, "cancelled", NULL, vm->snapshots->vm,
                       "the operator discarded the stored snapshots and checkpoints of %s",
                       vm->snapshots->vm);
        held_snapshots_forget(controller, vm);
        return true;
    }
    return error_set(error, ERROR_NOT_FOUND,
                     "placerd holds no snapshots of %s, unless it is moving that guest", name);
}

void held_snapshots_list_alarms(const Controller *controller, GPtrArray *alarms)
{
    for (guint i = 0; i < controller->snapshot_holders->len; i++) {
        const InventoryVm *vm = controller->snapshot_holders->pdata[i];
        const Attempts *attempts = &vm->snapshots->attempts;

        if (vm->operation || (attempts->awaited_id != 0 && !attempts->error))
            continue;
        g_ptr_array_add(
            alarms, g_strdup_printf(
                        "placerd still holds the snapshots and checkpoints of %s, and goes on "
                        "trying to define them (%s); `placerctl disks --discard-snapshots %s` "
                        "gives them up",
                        vm->snapshots->vm,
                        attempts->error ? attempts->error : "it waits to see where the guest is",
                        vm->snapshots->vm));
    }
}
