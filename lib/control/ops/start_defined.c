#include "control/ops/start_defined.h"

#include "control/inventory/disk_copies.h"
#include "control/inventory/host.h"
#include "control/inventory/restartable.h"
#include "control/inventory/unreported.h"
#include "control/inventory/vm.h"

static bool check_observations(const InventoryVm *vm, int64_t now_ms, GError **error)
{
    const Observation *all = (const Observation *)(void *)vm->observations->data;

    for (guint i = 0; i < vm->observations->len; i++) {
        const char *host = all[i].host->name;

        if (!host_is_reporting(all[i].host, now_ms))
            return error_set(error, ERROR_REFUSED, "it was last seen on %s, which is not reporting",
                             host);
        if (all[i].state != VM_STOPPED)
            return error_set(error, ERROR_REFUSED, "it is %s on %s", vm_state_name(all[i].state),
                             host);
    }
    if (vm->observations->len > 1)
        return error_set(error, ERROR_REFUSED,
                         "both %s and %s define it; undefine it on one of them", all[0].host->name,
                         all[1].host->name);
    return vm->observations->len == 1 || error_set(error, ERROR_REFUSED, "no host defines it");
}

/* One with the same name may be the same guest, defined again under a new UUID. */
static const InventoryHost *find_active_namesake(const Controller *controller,
                                                 const InventoryVm *vm)
{
    for (guint i = 0; i < controller->vms->len; i++) {
        const InventoryVm *other = controller->vms->pdata[i];

        if (other == vm || !other->spec || !g_str_equal(other->spec->name, vm->spec->name))
            continue;
        if (other->operation && !other->operation->from)
            return other->operation->to;
        for (guint j = 0; j < other->observations->len; j++) {
            const Observation *seen = &g_array_index(other->observations, Observation, j);

            if (seen->state != VM_STOPPED)
                return seen->host;
        }
    }
    return NULL;
}

bool start_defined_check_conflicts(const Controller *controller, const InventoryVm *vm,
                                   const InventoryHost *host, GError **error)
{
    const InventoryHost *namesake = find_active_namesake(controller, vm);

    if (namesake)
        return error_set(error, ERROR_REFUSED,
                         "another VM of that name is active on %s, and may be a second copy; "
                         "rename or stop one of them",
                         namesake->name);
    if (disk_copies_may_be_newer(controller, vm, host))
        return error_set(error, ERROR_REFUSED,
                         "another host may have a newer copy of its disk; see `placerctl disks`");

    g_autofree char *writer = restartable_find_writer(controller, vm);

    return !writer || error_set(error, ERROR_REFUSED, "%s", writer);
}

bool start_defined_check(const Controller *controller, const InventoryVm *vm, GError **error)
{
    const InventoryHost *silent = unreported_find(controller, controller->now.ms).silent;

    if (vm->protection && (vm->protection->lost || vm->protection->due))
        return error_set(error, ERROR_REFUSED,
                         "it went down with its host, and awaits its restart");
    if (!check_observations(vm, controller->now.ms, error))
        return false;
    if (silent)
        return error_set(error, ERROR_REFUSED,
                         "%s is silent, and could be running it (if that host is down, run "
                         "`placerctl resume --accept-silence`)",
                         silent->name);
    return start_defined_check_conflicts(
        controller, vm, g_array_index(vm->observations, Observation, 0).host, error);
}

static bool check_inventory(const Controller *controller, const Operation *op, GError **error)
{
    return start_defined_check(controller, op->vm, error);
}

static bool check_inspection(const Operation *op, const InspectionResult *inspected, GError **error)
{
    return (inspected->target.state == DOMAIN_STOPPED && !inspected->target.busy) ||
           error_set(error, ERROR_FAILED, "it is no longer stopped on %s", op->to->name);
}

/* The hook would refuse the stamp of an earlier boot, or of the host that the definition left. */
static void send_start(Controller *controller, Operation *op)
{
    Command *command = operation_ask(controller, op, COMMAND_START);

    command->boot_id = op->vm->spec->boot_stamp ? g_strdup(op->to_boot_id) : NULL;
}

/* A VM may shut itself down before it is inspected. */
static Outcome outcome(const Operation *op, const InspectionResult *inspected)
{
    DomainState state = inspected->target.state;
    bool started = state == DOMAIN_STOPPED && transfer_of(op)->call_ended && !op->error;

    return started || state == DOMAIN_RUNNING || state == DOMAIN_PAUSED ? OUTCOME_ARRIVED
                                                                        : OUTCOME_STAYED;
}

const TransferKind start_defined_kind = {
    .check_inventory = check_inventory,
    .check_inspection = check_inspection,
    .send = send_start,
    .outcome = outcome,
    .keeps_definition = true,
};
