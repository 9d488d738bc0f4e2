#include "virt/preflight.h"

#include "virt/activation.h"
#include "virt/disk_check.h"
#include "virt/domain.h"
#include "virt/domain_job.h"
#include "virt/domain_xml.h"
#include "virt/networks.h"
#include "virt/pause.h"

#define refuse(error, ...) error_set(error, ERROR_REFUSED, __VA_ARGS__)

/* Unlike the agent, this has a read-write connection and can ask QEMU if the disks are active. */
static bool check_pause(const MigrationRequest *request, virDomain *domain, GError **error)
{
    int state, reason;
    if (request->optional)
        return refuse(error, "the guest is paused, so only a drain or the operator may move it");
    if (virDomainGetState(domain, &state, &reason, 0) < 0)
        return virt_error(error, "cannot read the guest's state");

    const char *blocker = pause_blocker(state, reason, true);
    if (!blocker && !activation_is_active(domain))
        blocker = pause_blocker(state, reason, false);
    return !blocker || refuse(error, "the guest %s", blocker);
}

static bool check_state(const MigrationRequest *request, virDomain *domain, GError **error)
{
    DomainStatus status;
    DomainJob job;
    if (!domain_inspect(virDomainGetConnect(domain), request->uuid, &status, error) ||
        !domain_job_read(domain, &job, error))
        return false;
    if (status.busy || job.kind != DOMAIN_JOB_NONE)
        return refuse(error, "libvirt is busy with another job on the guest");
    if (request->offline != (status.state == DOMAIN_STOPPED))
        return refuse(error, "the guest has been %s", request->offline ? "started" : "stopped");
    if (request->persistent != status.persistent)
        return refuse(error, "the guest has been %s", status.persistent ? "defined" : "undefined");
    return status.state != DOMAIN_PAUSED || check_pause(request, domain, error);
}

static bool check_movable(const VmSpec *spec, const Settings *settings, GError **error)
{
    const VmNeeds *needs = &spec->needs;
    if (spec->movable == MOVABLE_NEVER)
        return refuse(error, "the guest is marked movable: never");
    if (needs->blockers && needs->blockers[0])
        return refuse(error, "the guest %s", needs->blockers[0]);
    for (GStrv disk = needs->disks; disk && *disk; disk++) {
        if (!settings_storage_root(settings, *disk))
            return refuse(error, "the guest's disk %s is outside shared_storage", *disk);
    }
    for (GStrv pool = needs->pools; pool && *pool; pool++) {
        if (!settings_shares_pool(settings, *pool))
            return refuse(error, "the guest's storage pool %s is not in shared_storage", *pool);
    }
    return true;
}

static bool has_local_uefi_variables(xmlNode *root, const Settings *settings)
{
    g_autofree char *path = xml_text(root, DOMAIN_XML_NVRAM_PATH);
    if (path)
        return !settings_storage_root(settings, path);
    return xml_node(root, "os[@firmware='efi'][not(nvram/@type='network')]") != NULL;
}

/* A live migration transfers the state checked here, but an offline migration does not. */
static bool check_nothing_left_behind(virDomain *domain, const Settings *settings, GError **error)
{
    g_autoptr(xmlDoc) document = domain_xml_fetch(domain, 0, error);
    if (!document)
        return false;
    xmlNode *root = xmlDocGetRootElement(document);
    if (xml_node(root, "devices/tpm/backend[@type='emulator']"))
        return refuse(error, "the guest's TPM state would be left behind; move it while it runs");
    if (xml_node(root, "devices/disk//source/host[@socket]"))
        return refuse(error, "the guest has a disk on a Unix socket, which the target may lack; "
                             "move it while it runs");
    if (has_local_uefi_variables(root, settings))
        return refuse(error, "the guest's UEFI variables are outside shared_storage and would be "
                             "left behind; move it while it runs");
    return true;
}

/* A stopped definition of the VM on the target is safely replaced, unless it has saved memory. */
static bool check_no_duplicate(virConnect *target, const char *uuid, GError **error)
{
    g_autoptr(virDomain) duplicate = NULL;
    if (!domain_find(target, uuid, &duplicate, error))
        return false;
    if (!duplicate)
        return true;
    int active = virDomainIsActive(duplicate);
    int saved = active < 0 ? -1 : virDomainHasManagedSaveImage(duplicate, 0);
    if (saved < 0)
        return virt_error(error, "cannot read the target's copy of the guest");
    if (active)
        return refuse(error, "the guest is already active on the target");
    if (saved)
        return refuse(error, "the target has an old managed save image of the guest");
    return true;
}

static bool check_attachments(virConnect *target, const VmNeeds *needs, GError **error)
{
    for (GStrv name = needs->networks; name && *name; name++) {
        g_autoptr(virNetwork) network = virNetworkLookupByName(target, *name);
        if (!network || virNetworkIsActive(network) != 1)
            return refuse(error, "the target has no active network %s", *name);
    }
    for (GStrv name = needs->pools; name && *name; name++) {
        g_autoptr(virStoragePool) pool = virStoragePoolLookupByName(target, *name);
        if (!pool || virStoragePoolIsActive(pool) != 1)
            return refuse(error, "the target has no active storage pool %s", *name);
    }
    return true;
}

/* If the VM is on a local network at the source, it has been tagged as movable and is exempt. */
static bool check_stays_connected(const GPtrArray *at_source, virConnect *target,
                                  const VmNeeds *needs, GError **error)
{
    if ((!needs->networks && !needs->bridges) || networks_find_used(at_source, needs))
        return true;
    g_autoptr(GPtrArray) at_target = networks_list_local(target);
    const LocalNetwork *local = networks_find_used(at_target, needs);
    if (!at_target && needs->networks)
        return refuse(error, "libvirt on the target cannot describe its networks");
    return !local || refuse(error,
                            "on the target, %s is a local network (%s), which would cut the "
                            "guest off",
                            local->name, local->kind);
}

bool preflight_check(const MigrationRequest *request, virConnect *source, virConnect *target,
                     GError **error)
{
    g_autoptr(virDomain) domain = domain_get(source, request->uuid, error);
    if (!domain || !check_state(request, domain, error))
        return false;
    g_autoptr(VmSpec) spec = domain_xml_inspect(domain, error);
    if (!spec)
        return false;
    g_autoptr(GPtrArray) local_networks = networks_list_local(source);
    networks_add_blocker(local_networks, spec);
    return check_movable(spec, request->settings, error) &&
           (!request->offline || check_nothing_left_behind(domain, request->settings, error)) &&
           domain_check_name_free(target, spec->name, request->uuid, error) &&
           check_no_duplicate(target, request->uuid, error) &&
           check_attachments(target, &spec->needs, error) &&
           check_stays_connected(local_networks, target, &spec->needs, error) &&
           disk_check_compare(domain, target, request->settings, error);
}
