#include "virt/restart.h"

#include "virt/blockers.h"
#include "virt/disks.h"
#include "virt/domain.h"
#include "virt/domain_xml.h"
#include "virt/snapshots.h"
#include "virt/stamp.h"

/* How QEMU, virtlockd and sanlock say that another process has a disk. */
#define LOCK_ERRORS "Failed to get (shared )?\"[a-z ]+\" lock|is locked|Failed to acquire lock"

/* What a VM would lose on another host, or would find something else in place of. */
static const struct {
    const char *path;
    const char *problem;
} ties[] = {
    {"devices/tpm", "would lose its TPM state on another host"},
    {"devices/hostdev | devices/interface[@type='hostdev' or @type='vdpa'] | "
     "devices/disk[@type='nvme' or @type='vhostuser'] | "
     "devices/input[@type='passthrough' or @type='evdev'] | devices/smartcard[@mode='host'] | "
     "devices/*[self::serial or self::parallel or self::channel][@type='dev']",
     "has a passthrough device"},
    {"devices/filesystem[not(driver/@type='virtiofs')]", "shares a directory with its host"},
    {"devices/memory[@model='nvdimm' or @model='virtio-pmem']", "has persistent memory"},
    {QEMU_ARGUMENTS_PATH, "has a qemu:commandline, which may name a local file"},
    {"devices/disk/mirror", BLOCKER_BLOCK_JOB},
};

/* A UUID or a MAC address may be written in either case. */
static bool is_service(xmlNode *domain, GStrv service_guests)
{
    g_auto(GStrv) ids = xml_texts(domain, "name | uuid | devices/interface/mac/@address");
    for (char **id = ids; id && *id; id++) {
        for (char **guest = service_guests; guest && *guest; guest++) {
            if (g_ascii_strcasecmp(*guest, *id) == 0)
                return true;
        }
    }
    return false;
}

static bool have_same_writable_disks(xmlNode *live, xmlNode *inactive)
{
    g_autoptr(VmSpec) one = vm_spec_new(NULL);
    g_autoptr(VmSpec) other = vm_spec_new(NULL);
    disks_read(live, one);
    disks_read(inactive, other);
    return strings_equal_as_sets(one->exclusive_disks, other->exclusive_disks) &&
           strings_equal_as_sets(one->shareable_disks, other->shareable_disks);
}

/* Only a running domain's XML is sure to name the file of its UEFI variables. */
static char *find_problem(xmlNode *live, xmlNode *inactive, const char *nvram,
                          const Settings *settings)
{
    for (size_t i = 0; i < G_N_ELEMENTS(ties); i++) {
        if (xml_node(live, ties[i].path) || xml_node(inactive, ties[i].path))
            return g_strdup(ties[i].problem);
    }
    if (nvram && !settings_storage_root(settings, nvram))
        return g_strdup_printf("would lose its UEFI variables, which are outside shared_storage "
                               "(%s)",
                               nvram);
    if (!have_same_writable_disks(live, inactive))
        return g_strdup("runs with other writable disks than its definition has");
    return NULL;
}

static bool fetch(virDomain *domain, const RestartContext *context, Definition *definition,
                  GError **error)
{
    g_autoptr(xmlDoc) live = domain_xml_fetch(domain, 0, error);
    g_autoptr(xmlDoc) inactive =
        live ? domain_xml_fetch(domain, VIR_DOMAIN_XML_INACTIVE | VIR_DOMAIN_XML_SECURE, error)
             : NULL;
    if (!inactive)
        return false;

    xmlNode *root = xmlDocGetRootElement(inactive);
    g_autofree char *nvram = xml_text(xmlDocGetRootElement(live), DOMAIN_XML_NVRAM_PATH);
    if (!nvram)
        nvram = xml_text(root, DOMAIN_XML_NVRAM_PATH);
    definition->nvram = nvram ? g_canonicalize_filename(nvram, "/") : NULL;
    definition->service = is_service(xmlDocGetRootElement(live), context->service_guests);
    if (definition->service)
        definition->problem = g_strdup("runs placerd or etcd, so it must start without them");
    else if (virDomainIsPersistent(domain) == 0)
        definition->problem = g_strdup("is transient, so it has no definition");
    else
        definition->problem =
            find_problem(xmlDocGetRootElement(live), root, definition->nvram, context->settings);
    stamp_write(root, NULL);
    definition->xml = definition->problem ? NULL : xml_format(root);
    return true;
}

static bool change_stamp(virDomain *domain, StampChange change, const char *boot_id, GError **error)
{
    const char *stamp = change == STAMP_SET ? boot_id : NULL;

    /* A snapshot that cannot be stamped must not keep the VM itself from starting. */
    if (change != STAMP_KEEP)
        snapshots_stamp(domain, stamp, NULL);
    return change == STAMP_KEEP || stamp_domain(domain, stamp, error);
}

bool restart_error(GError **error)
{
    return virt_error(error,
                      g_regex_match_simple(LOCK_ERRORS, virGetLastErrorMessage(), G_REGEX_RAW, 0)
                          ? DISK_LOCKED
                          : "libvirt");
}

static bool start(virDomain *domain, Definition *definition, GError **error)
{
    if (virDomainIsActive(domain) == 1)
        return true;
    definition->started = virDomainCreate(domain) == 0;
    return definition->started || restart_error(error);
}

Definition restart_run_task(virConnect *host, const DefinitionTask *task,
                            const RestartContext *context)
{
    Definition definition = {.uuid = g_strdup(task->uuid)};
    g_autoptr(GError) error = NULL;
    g_autoptr(virDomain) domain = domain_get(host, task->uuid, &error);

    if (!domain || !change_stamp(domain, task->stamp, context->boot_id, &error) ||
        (task->start && !start(domain, &definition, &error)) ||
        (task->fetch && !fetch(domain, context, &definition, &error)))
        definition.error = g_utf8_make_valid(error->message, -1);
    return definition;
}

static bool hand_over_snapshots(virDomain *stale, virConnect *owner, const char *uuid,
                                GError **error)
{
    if (!owner)
        return virDomainSnapshotNum(stale, 0) == 0 ||
               error_set(error, ERROR_REFUSED, "it has snapshots, which no other host has");

    g_autoptr(virDomain) domain = domain_get(owner, uuid, error);
    if (!domain)
        return false;
    if (virDomainIsPersistent(domain) != 1)
        return error_set(error, ERROR_REFUSED, "it is not defined where it runs");

    g_auto(SnapshotSet) set = {0};
    return snapshots_read(stale, SNAPSHOTS_SECURE, &set, error) &&
           snapshots_define(domain, &set, error);
}

/* Its saved memory and its checkpoints are of disks that have been written to since. */
bool restart_remove_stale(virConnect *host, virConnect *owner, const char *uuid, GError **error)
{
    g_autoptr(virDomain) stale = NULL;
    if (!domain_find(host, uuid, &stale, error))
        return false;
    return !stale || (hand_over_snapshots(stale, owner, uuid, error) &&
                      domain_undefine(host, uuid,
                                      VIR_DOMAIN_UNDEFINE_MANAGED_SAVE |
                                          VIR_DOMAIN_UNDEFINE_SNAPSHOTS_METADATA |
                                          VIR_DOMAIN_UNDEFINE_CHECKPOINTS_METADATA,
                                      error));
}
