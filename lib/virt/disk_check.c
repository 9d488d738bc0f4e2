#include "virt/disk_check.h"

#include "base/units.h"
#include "virt/disks.h"
#include "virt/domain_xml.h"
#include "virt/qcow2.h"

#include <string.h>

#define NAME_PREFIX "placerd-disk-check-"
#define UNREADABLE (-1)
#define MAX_BACKING_NAME 1023

typedef struct {
    virConnect *source;
    virConnect *target;
    xmlNode *definition; /* the VM's persistent definition */
    const Settings *settings;
} DiskCheck;

static GStrv list_files(virDomain *domain, xmlNode *root)
{
    g_autoptr(VmSpec) spec = vm_spec_new("");
    g_auto(GStrv) variables = xml_texts(root, DOMAIN_XML_NVRAM_PATH);
    disks_read(root, spec);
    disks_resolve_volumes(virDomainGetConnect(domain), root, spec);
    strings_add_all(&spec->needs.disks, variables);
    return g_steal_pointer(&spec->needs.disks);
}

/* Only qcow2 files are searched for a backing file: the guest could forge one in a raw disk. */
static GStrv list_qcow2_files(virDomain *domain, xmlDoc *definition)
{
    g_autoptr(xmlDoc) copy = xmlCopyDoc(definition, true);
    xmlNode *root = xmlDocGetRootElement(copy);
    g_autoptr(GPtrArray) others = xml_nodes(root, "devices/disk[not(driver/@type='qcow2')]");
    for (unsigned i = 0; i < others->len; i++) {
        xmlUnlinkNode(others->pdata[i]);
        xmlFreeNode(others->pdata[i]);
    }
    return list_files(domain, root);
}

/* Defines the temporary domain with the VM's machine type, which the target is known to have. */
static virDomain *define_for_file(virConnect *host, xmlNode *definition, const char *path,
                                  GError **error)
{
    g_autofree char *uuid = xml_text(definition, "uuid");
    g_autofree char *name = g_strconcat(NAME_PREFIX, uuid, NULL);
    g_autofree char *type = xml_text(definition, "@type");
    g_autofree char *arch = xml_text(definition, "os/type/@arch");
    g_autofree char *machine = xml_text(definition, "os/type/@machine");
    g_autofree char *xml = g_markup_printf_escaped(
        "<domain type='%s'><name>%s</name><memory unit='MiB'>16</memory>"
        "<os><type arch='%s' machine='%s'>hvm</type></os><devices>"
        "<disk type='file'><driver type='raw'/><source file='%s'/>"
        "<target dev='vda' bus='virtio'/><readonly/></disk></devices></domain>",
        type, name, arch, machine, path);

    /* An interrupted check may have left its domain defined. */
    g_autoptr(virDomain) leftover = virDomainLookupByName(host, name);
    if (leftover)
        virDomainUndefine(leftover);

    virDomain *domain = virDomainDefineXML(host, xml);
    if (!domain)
        virt_error(error, "cannot look for the guest's disks");
    return domain;
}

/* Returns NULL if there is no backing file, or if it is a URL and so the same on every host. */
static char *read_backing_file(virDomain *domain, const char *path)
{
    Qcow2Header header;
    char name[MAX_BACKING_NAME + 1] = "";
    if (virDomainBlockPeek(domain, "vda", 0, sizeof header, &header, 0) < 0 ||
        !qcow2_is_header(&header) || header.backing_offset == 0 ||
        virDomainBlockPeek(domain, "vda", GUINT64_FROM_BE(header.backing_offset),
                           MIN(GUINT32_FROM_BE(header.backing_length), MAX_BACKING_NAME), name,
                           0) < 0 ||
        !*name || name[strcspn(name, ":/")] == ':')
        return NULL;
    g_autofree char *folder = g_path_get_dirname(path);
    return g_canonicalize_filename(name, folder);
}

/* Reads a file's size and, unless `backing` is NULL, the path of its backing file. */
static bool inspect_file(virConnect *host, xmlNode *definition, const char *path, int64_t *bytes,
                         char **backing, GError **error)
{
    g_autoptr(virDomain) domain = define_for_file(host, definition, path, error);
    virDomainBlockInfo info;
    if (!domain)
        return false;
    *bytes =
        virDomainGetBlockInfo(domain, "vda", &info, 0) == 0 ? (int64_t)info.physical : UNREADABLE;
    if (backing)
        *backing = read_backing_file(domain, path);
    return virDomainUndefine(domain) == 0 ||
           virt_error(error, "cannot undefine %s", virDomainGetName(domain));
}

/* A file that the source lacks too, such as a deleted ISO, does not block the migration. */
static bool compare_file(const DiskCheck *check, const char *path, char **backing, GError **error)
{
    int64_t source_bytes = 0;
    int64_t target_bytes = 0;
    g_autoptr(virConnect) target = virt_reopen(check->target, error);
    if (!target ||
        !inspect_file(check->source, check->definition, path, &source_bytes, backing, error) ||
        !inspect_file(target, check->definition, path, &target_bytes, NULL, error))
        return false;
    if (source_bytes == UNREADABLE || source_bytes == target_bytes)
        return true;
    if (target_bytes == UNREADABLE)
        return error_set(error, ERROR_REFUSED,
                         "the target cannot open the guest's disk %s; check that the shared "
                         "storage is mounted there",
                         path);
    return error_set(error, ERROR_REFUSED,
                     "the guest's disk %s has another size on the target (%s, not %s), so it is "
                     "not the same file",
                     path, units_size(target_bytes).text, units_size(source_bytes).text);
}

static bool compare_chain(const DiskCheck *check, const char *top, bool is_qcow2, GError **error)
{
    g_autofree char *path = g_strdup(top);
    for (int depth = 0; path && depth < DISKS_MAX_CHAIN; depth++) {
        g_autofree char *backing = NULL;
        if (!compare_file(check, path, is_qcow2 ? &backing : NULL, error))
            return false;
        if (backing && !settings_storage_root(check->settings, backing))
            return error_set(error, ERROR_REFUSED,
                             "the guest's disk %s is backed by %s, which is outside shared_storage",
                             path, backing);
        g_free(path);
        path = g_steal_pointer(&backing);
    }
    return true;
}

bool disk_check_compare(virDomain *domain, virConnect *target, const Settings *settings,
                        const LocalFiles *copied, GError **error)
{
    g_autoptr(xmlDoc) current = domain_xml_fetch(domain, 0, error);
    g_autoptr(xmlDoc) saved =
        current ? domain_xml_fetch(domain, VIR_DOMAIN_XML_INACTIVE, error) : NULL;
    if (!saved)
        return false;

    DiskCheck check = {virDomainGetConnect(domain), target, xmlDocGetRootElement(saved), settings};
    xmlNode *running = xml_node(xmlDocGetRootElement(current), "self::*[@id]");
    g_auto(GStrv) open = running ? list_files(domain, running) : NULL;
    g_auto(GStrv) paths = list_files(domain, check.definition);
    g_auto(GStrv) qcow2 = list_qcow2_files(domain, saved);
    strings_add_all(&paths, copied->shared_bases);
    strings_add_all(&qcow2, copied->shared_bases);
    for (char **path = paths; path && *path; path++) {
        if (!strings_contain(open, *path) && !strings_contain(copied->paths, *path) &&
            !compare_chain(&check, *path, strings_contain(qcow2, *path), error))
            return false;
    }
    return true;
}
