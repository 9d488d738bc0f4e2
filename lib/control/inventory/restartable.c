#include "control/inventory/restartable.h"

#include "control/inventory/disk_copies.h"
#include "control/inventory/host.h"
#include "control/inventory/protection.h"
#include "control/inventory/vm.h"

static const char *find_definition_obstacle(const Protection *protection)
{
    if (protection && protection->problem)
        return protection->problem;
    if (!protection || !protection->xml)
        return "has no stored definition";
    return protection->outdated ? "has other disks than its stored definition" : NULL;
}

static const char *find_guard_obstacle(const Protection *protection, const InventoryHost *owner)
{
    if (!owner->recovery.hook_proved)
        return "is on a host whose libvirt hook has not been proved";
    return protection->stamped ? NULL : "has no boot stamp";
}

const char *restartable_obstacle(const InventoryVm *vm, const InventoryHost *owner)
{
    const char *obstacle = find_definition_obstacle(vm->protection);

    if (obstacle)
        return obstacle;
    if (!protection_is_owned_by(vm, owner))
        return "has only just come to this host";
    return vm->protection->running || vm->protection->due
               ? find_guard_obstacle(vm->protection, owner)
               : "is paused";
}

bool restartable_is_guarded(const InventoryVm *vm, const Observation *observation)
{
    bool stamped = observation->stamp == STAMP_UNKNOWN ? vm->protection && vm->protection->stamped
                                                       : observation->stamp != STAMP_NONE;
    const HostRecovery *recovery = &observation->host->recovery;

    /* A host that has just come back from a fence has yet to have its hook tried again. */
    bool returned = recovery->hook_due_ms == LONG_AGO && observation->stamp == STAMP_OTHER_BOOT &&
                    vm->protection &&
                    strings_contain(vm->protection->stale_on, observation->host->name);

    return returned || (stamped && recovery->hook_proved && !recovery->unguarded);
}

static const InventoryHost *find_active_copy(const InventoryVm *vm, const InventoryHost *except)
{
    for (guint i = 0; i < vm->observations->len; i++) {
        const Observation *observation = &g_array_index(vm->observations, Observation, i);

        if (observation->host != except && observation->state != VM_STOPPED)
            return observation->host;
    }
    return NULL;
}

/*
 * Somebody may have migrated or started the VM by hand, so each host must have reported since it
 * went down. A host that the operator has taken out of service is not waited for.
 */
static char *why_unreported(const Controller *controller, const InventoryVm *vm, bool strictly,
                            bool *transient)
{
    int64_t now_ms = controller->now.ms;

    for (guint i = 0; i < controller->hosts->len; i++) {
        const InventoryHost *host = controller->hosts->pdata[i];

        if (host->reported_ms >= vm->protection->down_ms || !host->expected ||
            !host_may_hide_vms(host))
            continue;
        if (host_is_reporting(host, now_ms) ||
            (host->reported_ms == LONG_AGO &&
             now_ms < controller->started_ms + host_heartbeat_timeout_ms(host))) {
            *transient = true;
            return g_strdup_printf("it waits for the next report of %s", host->name);
        }
        if (strictly && !host_is_drained(host))
            return g_strdup_printf("%s is silent too, and could be running it; recover that host, "
                                   "or run `placerctl resume --accept-silence` if it is down",
                                   host->name);
    }
    return NULL;
}

char *restartable_why_not(const Controller *controller, const InventoryVm *vm, bool unguarded)
{
    const InventoryHost *owner = protection_owner(controller, vm);
    const InventoryHost *other = find_active_copy(vm, owner);
    const char *obstacle = find_definition_obstacle(vm->protection);

    if (obstacle)
        return g_strconcat("it ", obstacle, NULL);
    if (!unguarded && (obstacle = find_guard_obstacle(vm->protection, owner)))
        return g_strdup_printf("it %s, so %s could start it again; undefine it there before that "
                               "host boots, and run `placerctl recover %s --unguarded`",
                               obstacle, owner->name, owner->name);
    return other ? g_strdup_printf("it was last seen active on %s", other->name) : NULL;
}

char *restartable_why_wait(const Controller *controller, const InventoryVm *vm, bool *transient)
{
    const HostRecovery *owner = &protection_owner(controller, vm)->recovery;

    /* An owner that has come back has no definition of it, or the VM would be due there. */
    char *why = restartable_why_not(controller, vm, owner->unguarded || !owner->fenced);

    *transient = false;
    for (guint i = 0; !why && i < vm->observations->len; i++) {
        const InventoryHost *host = g_array_index(vm->observations, Observation, i).host;

        if (!host->recovery.fenced && host_is_reporting(host, controller->now.ms)) {
            *transient = strings_contain(vm->protection->stale_on, host->name);
            why = g_strdup_printf("%s has a definition of it too", host->name);
        }
    }
    return why ? why : why_unreported(controller, vm, true, transient);
}

/* After a mere reboot a silent host is not waited for, since libvirt's autostart would not wait. */
char *restartable_why_keep_stopped(const Controller *controller, const InventoryVm *vm)
{
    const InventoryHost *other = find_active_copy(vm, protection_owner(controller, vm));

    if (other)
        return g_strdup_printf("it was last seen active on %s", other->name);
    if (disk_copies_may_be_newer(controller, vm, protection_owner(controller, vm)))
        return g_strdup("another host may have a newer copy of its disk");
    return why_unreported(controller, vm, vm->protection->lost, &(bool){0});
}

char *restartable_find_writer(const Controller *controller, const InventoryVm *vm)
{
    for (guint i = 0; vm->spec->exclusive_disks && i < controller->vms->len; i++) {
        const InventoryVm *other = controller->vms->pdata[i];
        bool starting = other->operation && !other->operation->from;

        if (other == vm || !other->spec || (!starting && !find_active_copy(other, NULL)))
            continue;
        for (char **disk = vm->spec->exclusive_disks; *disk; disk++) {
            if ((strings_contain(other->spec->exclusive_disks, *disk) ||
                 strings_contain(other->spec->shareable_disks, *disk)) &&
                settings_shares_disk(controller->settings, *disk))
                return g_strdup_printf("%s is active, and writes to its disk %s", other->spec->name,
                                       *disk);
        }
    }
    return NULL;
}
