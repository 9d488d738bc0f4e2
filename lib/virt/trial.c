#include "virt/trial.h"

#include "model/snapshot.h"
#include "virt/domain.h"
#include "virt/metadata.h"
#include "virt/stamp.h"

#include <string.h>

/* The VM is emulated, so that CPU models do not matter, and tagged as never movable. */
#define TRIAL_XML(name, uuid, metadata)                                                            \
    "<domain type='qemu'><name>" name "</name><uuid>" uuid "</uuid>"                               \
    "<metadata><p:vm xmlns:p='" METADATA_NAMESPACE "' movable='never'/>" metadata "</metadata>"    \
    "<memory unit='MiB'>32</memory><os><type>hvm</type></os>"                                      \
    "<devices><controller type='usb' model='none'/><memballoon model='none'/></devices></domain>"

static const char trial_xml[] = TRIAL_XML(TRIAL_VM_NAME, TRIAL_VM_UUID, "");

static const char hook_trial_xml[] =
    TRIAL_XML("placerd-hook-trial", HOOK_TRIAL_UUID,
              "<b:boot xmlns:b='" STAMP_NAMESPACE "' id='no-boot-has-this-id'/>");

/* The words with which agent/placer-hook refuses a VM. */
#define HOOK_REFUSAL "was stamped in another boot"

HookTrial trial_hook(virConnect *host, GError **error)
{
    g_autoptr(virDomain) vm = virDomainCreateXML(
        host, hook_trial_xml, VIR_DOMAIN_START_PAUSED | VIR_DOMAIN_START_AUTODESTROY);

    if (vm) {
        virDomainDestroy(vm);
        return HOOK_MISSING;
    }
    if (strstr(virGetLastErrorMessage(), HOOK_REFUSAL))
        return HOOK_WORKS;
    virt_error(error, "cannot test its libvirt hook");
    return HOOK_UNKNOWN;
}

static bool remove_vm(virConnect *host, GError **error)
{
    g_autoptr(virDomain) vm = NULL;

    if (!domain_find(host, TRIAL_VM_UUID, &vm, error))
        return false;
    return !vm || virDomainDestroy(vm) == 0 ||
           virt_error(error, "cannot remove the guest " TRIAL_VM_NAME);
}

bool trial_migrate(const MigrationSpec *path, GError **error)
{
    MigrationOptions options;
    if (!migration_choose(path, &(MigrationTraits){0}, &options, error))
        return false;

    g_autoptr(virConnect) source = virt_open(path->source_uri, VIRT_READ_WRITE, error);
    g_autoptr(virConnect) target =
        source ? virt_open(path->target_uri, VIRT_READ_WRITE, error) : NULL;
    if (!target || !remove_vm(source, error) || !remove_vm(target, error))
        return false;

    g_autoptr(virDomain) vm = virDomainCreateXML(source, trial_xml, VIR_DOMAIN_START_PAUSED);
    bool moved = vm ? migration_call(vm, path, &options, error)
                    : virt_error(error, "cannot start a trial guest");
    g_autoptr(virDomain) arrived = moved ? domain_get(target, TRIAL_VM_UUID, error) : NULL;
    if (moved && !arrived)
        g_prefix_error(error, "the guest " TRIAL_VM_NAME " went to some other host: ");

    bool passed = arrived != NULL;
    passed &= remove_vm(source, passed ? error : NULL);
    passed &= remove_vm(target, passed ? error : NULL);
    return passed;
}
