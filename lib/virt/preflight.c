#include "virt/preflight.h"

#include "virt/activation.h"
#include "virt/copy_check.h"
#include "virt/devices.h"
#include "virt/disk_check.h"
#include "virt/disks.h"
#include "virt/domain.h"
#include "virt/domain_job.h"
#include "virt/domain_xml.h"
#include "virt/host_facts.h"
#include "virt/migratable.h"
#include "virt/networks.h"
#include "virt/pause.h"
#include "virt/snapshots.h"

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

/* libvirt itself judges the likely blockers of a running VM, but not those of a stopped one. */
static bool check_movable(const VmSpec *spec, const MigrationRequest *request, GError **error)
{
    const VmNeeds *needs = &spec->needs;
    g_autofree char *local =
        request->copy_storage ? NULL : settings_storage_blocker(request->settings, needs);
    const char *blocker = needs->blockers ? needs->blockers[0] : local;
    if (spec->movable == MOVABLE_NEVER)
        return refuse(error, "the guest is marked movable: never");
    if (!blocker && request->offline && needs->likely_blockers)
        blocker = needs->likely_blockers[0];
    return !blocker || refuse(error, "the guest %s", blocker);
}

/*
 * A stopped definition of the VM on the target is safely replaced, unless it has saved memory or
 * snapshots, which the VM would inherit. It could also be started on disks that are half copied.
 */
static bool check_no_duplicate(virConnect *target, const char *uuid, const LocalFiles *files,
                               GError **error)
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
    if (files->disks->len > 0)
        return refuse(error, "the target has an old definition of the guest");

    bool has_snapshots = false;
    return snapshots_exist(duplicate, &has_snapshots, error) &&
           (!has_snapshots ||
            refuse(error,
                   "the target has an old definition of the guest, with snapshots or checkpoints"));
}

/* A guest that has gone since it was listed keeps nothing. */
static bool check_other_nvram(virDomain *other, unsigned flags, const char *path, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(xmlDoc) document = domain_xml_fetch(other, flags, &failure);
    if (!document)
        return failure->code == ERROR_NOT_FOUND ||
               error_set(error, ERROR_FAILED, "%s on the target: %s", virDomainGetName(other),
                         failure->message);

    g_autofree char *written = xml_text(xmlDocGetRootElement(document), DOMAIN_XML_NVRAM_PATH);
    g_autofree char *its_path = written ? g_canonicalize_filename(written, "/") : NULL;
    return g_strcmp0(its_path, path) != 0 ||
           refuse(
               error,
               "%s on the target keeps its UEFI variables in %s, which this move would overwrite",
               virDomainGetName(other), path);
}

/*
 * QEMU writes a running VM's UEFI variables over any file that the target has at their path. A
 * renamed guest keeps the path of its old name, so two guests can come to have the same one.
 */
static bool check_nvram_free(virConnect *target, const char *uuid, const char *path, GError **error)
{
    if (!path)
        return true;

    g_autoptr(GPtrArray) domains = domain_list(target, 0, error);
    for (unsigned i = 0; domains && i < domains->len; i++) {
        virDomain *other = domains->pdata[i];
        if (!domain_has_uuid(other, uuid) &&
            (!check_other_nvram(other, 0, path, error) ||
             !check_other_nvram(other, VIR_DOMAIN_XML_INACTIVE, path, error)))
            return false;
    }
    return domains != NULL;
}

/* A list that the target cannot give is left to libvirt, as the planner leaves it. */
static bool check_listed(virConnect *target, bool (*list)(virConnect *, GStrv *), GStrv needed,
                         const char *what, GError **error)
{
    g_auto(GStrv) present = NULL;
    if (!needed || !list(target, &present))
        return true;
    for (GStrv name = needed; *name; name++) {
        if (!strings_contain(present, *name))
            return refuse(error, "the target has no %s %s", what, *name);
    }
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
    return check_listed(target, host_facts_list_secrets, needs->secrets, "secret", error) &&
           check_listed(target, host_facts_list_nwfilters, needs->nwfilters, "nwfilter", error);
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

static int compare_cpu(virConnect *host, xmlNode *domain, const char *cpu)
{
    g_autofree char *arch = xml_text(domain, "os/type/@arch");
    g_autofree char *machine = xml_text(domain, "os/type/@machine");
    g_autofree char *type = xml_text(domain, "@type");
    g_autofree char *emulator = xml_text(domain, "devices/emulator");
    return virConnectCompareHypervisorCPU(host, emulator, arch, machine, type, cpu, 0);
}

/* The comparison errs on some CPUs, so it counts only if it accepts the VM on its present host. */
static bool check_cpu(virConnect *source, virConnect *target, xmlNode *domain, GError **error)
{
    xmlNode *element = xml_node(domain, "self::*[@id]/cpu[@mode='custom'][model]");
    g_autofree char *cpu = element ? xml_format(element) : NULL;
    if (!cpu || compare_cpu(source, domain, cpu) <= VIR_CPU_COMPARE_INCOMPATIBLE)
        return true;

    g_autoptr(virConnect) writable = virt_reopen(target, error);
    return writable &&
           (compare_cpu(writable, domain, cpu) != VIR_CPU_COMPARE_INCOMPATIBLE ||
            refuse(error, "the hypervisor on the target cannot provide the guest's CPU"));
}

static bool check_definition(virDomain *domain, unsigned flags, virConnect *target,
                             const LocalFiles *files, GError **error)
{
    g_autoptr(xmlDoc) document = domain_xml_fetch(domain, flags, error);
    xmlNode *root = xmlDocGetRootElement(document);
    return root && disks_find_volumes(target, root, files->pools, error) &&
           check_cpu(virDomainGetConnect(domain), target, root, error);
}

/* Returns the VM's spec if nothing on its own host keeps it from migrating. */
static VmSpec *check_source(const MigrationRequest *request, virDomain *domain,
                            const GPtrArray *local_networks, GError **error)
{
    g_autoptr(VmSpec) spec =
        check_state(request, domain, error) ? domain_xml_inspect(domain, error) : NULL;
    if (!spec)
        return NULL;
    networks_add_blocker(local_networks, spec);
    return check_movable(spec, request, error) ? g_steal_pointer(&spec) : NULL;
}

LocalFiles *preflight_check(const MigrationRequest *request, virConnect *source, virConnect *target,
                            GError **error)
{
    g_autoptr(virDomain) domain = domain_get(source, request->uuid, error);
    g_autoptr(GPtrArray) local_networks = domain ? networks_list_local(source) : NULL;
    g_autoptr(VmSpec) spec = domain ? check_source(request, domain, local_networks, error) : NULL;
    g_autoptr(LocalFiles) files =
        spec ? copy_check_source(domain, request->settings, REFRESH_ALWAYS, error) : NULL;
    bool passed = files && domain_check_name_free(target, spec->name, request->uuid, error) &&
                  check_no_duplicate(target, request->uuid, files, error) &&
                  check_nvram_free(target, request->uuid, files->nvram, error) &&
                  check_attachments(target, &spec->needs, error) &&
                  check_stays_connected(local_networks, target, &spec->needs, error) &&
                  check_definition(domain, 0, target, files, error) &&
                  check_definition(domain, VIR_DOMAIN_XML_INACTIVE, target, files, error) &&
                  disk_check_compare(domain, target, request->settings, files, error);
    return passed ? g_steal_pointer(&files) : NULL;
}

/* This form of the XML, which needs write access, leaves out an address that came from qemu.conf.
 */
static bool check_consoles(virDomain *domain, GError **error)
{
    g_autoptr(xmlDoc) document = domain_xml_fetch(domain, VIR_DOMAIN_XML_MIGRATABLE, error);
    g_auto(GStrv) addresses = NULL;
    if (!document)
        return false;
    devices_read_addresses(xmlDocGetRootElement(document), DEVICES_CONSOLE_ADDRESSES, &addresses);
    return !addresses || refuse(error, "the guest's XML binds its console to %s", addresses[0]);
}

/* libvirt cannot be asked about a VM that has snapshots, since it would refuse it for them. */
bool preflight_check_vm(virDomain *domain, const Settings *settings, GError **error)
{
    char uuid[VIR_UUID_STRING_BUFLEN] = "";
    virDomainGetUUIDString(domain, uuid);
    MigrationRequest request = {uuid, .persistent = virDomainIsPersistent(domain) == 1,
                                .settings = settings, .copy_storage = true};
    virConnect *source = virDomainGetConnect(domain);
    g_autoptr(GPtrArray) local_networks = networks_list_local(source);
    g_autoptr(VmSpec) spec = check_source(&request, domain, local_networks, error);
    g_autoptr(LocalFiles) files =
        spec ? copy_check_source(domain, settings, REFRESH_IF_MISSING, error) : NULL;

    /* Compared with its own host, a disk can fail only for a backing file that is not shared. */
    return files && disk_check_compare(domain, source, settings, files, error) &&
           (request.persistent || check_consoles(domain, error)) &&
           (virDomainSnapshotNum(domain, 0) > 0 || migratable_check(domain, files->devices, error));
}
