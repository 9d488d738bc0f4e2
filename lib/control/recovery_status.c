#include "control/interface/recovery_status.h"

#include "control/inventory/fence_devices.h"
#include "control/inventory/host.h"
#include "control/inventory/protection.h"
#include "control/inventory/restartable.h"
#include "control/inventory/snapshot.h"
#include "control/inventory/vm.h"
#include "control/state/gate.h"

const char *const restart_state_names[] = {"running", "paused",  "stopped",
                                           "waiting", "blocked", NULL};

static void clear_vm_recovery(void *data)
{
    vm_spec_unref(((VmRecovery *)data)->spec);
    g_free(((VmRecovery *)data)->reason);
}

static GArray *vm_recovery_array_new(void)
{
    GArray *vms = g_array_new(false, false, sizeof(VmRecovery));

    g_array_set_clear_func(vms, clear_vm_recovery);
    return vms;
}

static char *why_unprotected(const Controller *controller, const InventoryVm *vm,
                             const InventoryHost *host)
{
    const char *name = vm->spec->name;
    const char *obstacle = restartable_obstacle(vm, host);
    const char *error = vm->protection ? vm->protection->error : NULL;

    if (!protection_is_wanted(controller, host))
        return g_strdup(host->config->state == HOST_EXCLUDED ? "its host is excluded"
                                                             : "recovery.mode is off");
    if (obstacle && !gate_check(controller, GATE_COMMAND, NULL))
        error = "dry-run can neither fetch nor stamp definitions";
    else if (!error)
        error =
            host->recovery.protect_error ? host->recovery.protect_error : host->recovery.hook_error;
    if (obstacle && error && !(vm->protection && vm->protection->problem))
        return g_strdup_printf("%s %s (%s)", name, obstacle, error);
    if (obstacle)
        return g_strdup_printf("%s %s", name, obstacle);

    g_autofree char *why = fence_devices_why_not(controller, host);

    return why ? g_strdup_printf("%s cannot be fenced: %s", host->name, why) : NULL;
}

static void describe_down(const Controller *controller, const InventoryVm *vm, VmRecovery *out)
{
    const Protection *protection = vm->protection;
    bool transient = true;

    if (protection_awaits_restart(controller, vm)) {
        out->reason = restartable_why_wait(controller, vm, &transient);
        if (!out->reason && !(out->reason = restartable_find_writer(controller, vm)))
            out->reason = g_strdup(protection->unresolved);
        transient |= !out->reason;
    }
    if (!out->reason)
        out->reason = g_strdup(protection->error);
    out->state = transient ? RESTART_WAITING : RESTART_BLOCKED;
}

static VmRecovery describe(const Controller *controller, const InventoryVm *vm, int64_t now_ms)
{
    static const RestartState states[] = {
        [VM_RUNNING] = RESTART_RUNNING,
        [VM_PAUSED] = RESTART_PAUSED,
        [VM_STOPPED] = RESTART_STOPPED,
    };
    const Protection *protection = vm->protection;
    Location location = vm_locate_by_reports(vm, now_ms);
    VmRecovery out = {
        .spec = vm_spec_ref(vm->spec),
        .host = location.host ? location.host->name : NULL,
        .lost_from = protection ? protection->lost_from : NULL,
        .state = location.host ? states[location.state] : RESTART_STOPPED,
    };

    if (protection &&
        (protection->lost || protection->due || (vm->operation && !vm->operation->from))) {
        describe_down(controller, vm, &out);
    } else if (location.host && out.state != RESTART_STOPPED) {
        out.reason = why_unprotected(controller, vm, location.host);
        out.protected = !out.reason;
    }
    return out;
}

static bool is_active_on(const InventoryVm *vm, const InventoryHost *host, int64_t now_ms)
{
    Location location = vm_locate_by_reports(vm, now_ms);

    return location.host == host && location.state != VM_STOPPED;
}

static bool are_all_protected(const Controller *controller, const InventoryHost *host)
{
    if (!host->vm_sums.current || host->vm_sums.restartable_count < host->vm_sums.active_count)
        return false;

    g_autofree char *why = fence_devices_why_not(controller, host);

    return !why;
}

GArray *controller_unprotected_vms(const Controller *controller, Instant now, guint limit)
{
    GArray *vms = vm_recovery_array_new();

    for (guint i = 0; i < controller->hosts->len && vms->len < limit; i++) {
        const InventoryHost *host = controller->hosts->pdata[i];

        if (!protection_is_wanted(controller, host) || are_all_protected(controller, host))
            continue;
        for (guint j = 0; j < host->vms->len && vms->len < limit; j++) {
            if (!is_active_on(host->vms->pdata[j], host, now.ms))
                continue;

            VmRecovery entry = describe(controller, host->vms->pdata[j], now.ms);

            if (entry.protected || !entry.reason)
                clear_vm_recovery(&entry);
            else
                g_array_append_val(vms, entry);
        }
    }
    return vms;
}

GArray *controller_recovery_vms(const Controller *controller, Instant now, const char *name,
                                GError **error)
{
    const InventoryHost *host = inventory_find_host(controller, name, error);
    GArray *vms = host ? vm_recovery_array_new() : NULL;

    for (guint i = 0; host && i < controller->vms->len; i++) {
        const InventoryVm *vm = controller->vms->pdata[i];
        bool was_here = vm->protection && g_strcmp0(vm->protection->lost_from, name) == 0;

        if (vm->spec && (was_here || is_active_on(vm, host, now.ms))) {
            VmRecovery entry = describe(controller, vm, now.ms);

            g_array_append_val(vms, entry);
        }
    }
    return vms;
}

HostRecoveryStatus controller_host_recovery(const Controller *controller, const char *name)
{
    const InventoryHost *host = inventory_find_host(controller, name, NULL);
    HostRecoveryStatus status = {
        .hook_proved = host->recovery.hook_proved,
        .hook_error = g_strdup(host->recovery.hook_error),
        .libvirt_error = g_strdup(host->recovery.protect_error),
        .why_not_fence = fence_devices_why_not(controller, host),
        .devices = g_ptr_array_new_with_free_func(g_free),
        .all_devices_tested = true,
    };

    for (char **path = host->config->fence_paths; path && *path; path++) {
        g_ptr_array_add(status.devices, fence_devices_problem(host, *path));
        status.all_devices_tested &= fence_devices_tested_uuid(host, *path) != NULL;
    }
    return status;
}

void host_recovery_status_clear(HostRecoveryStatus *status)
{
    g_free(status->hook_error);
    g_free(status->libvirt_error);
    g_free(status->why_not_fence);
    g_clear_pointer(&status->devices, g_ptr_array_unref);
}

Snapshot *controller_recovery_snapshot(const Controller *controller, Instant now, const char *name,
                                       bool unguarded, GError **error)
{
    const InventoryHost *host = inventory_find_host(controller, name, error);

    return host ? snapshot_for_recovery(controller, now, host, unguarded) : NULL;
}
