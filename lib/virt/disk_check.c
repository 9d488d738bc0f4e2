#include "virt/disk_check.h"

#include "base/units.h"
#include "virt/disks.h"
#include "virt/domain_xml.h"

#define NAME_PREFIX "placerd-disk-check-"
#define UNREADABLE (-1)

static GStrv list_files(virDomain *domain, xmlDoc *document)
{
    xmlNode *root = xmlDocGetRootElement(document);
    g_autoptr(VmSpec) spec = vm_spec_new("");
    g_auto(GStrv) variables = xml_texts(root, DOMAIN_XML_NVRAM_PATH);
    disks_read(root, spec);
    disks_resolve_volumes(virDomainGetConnect(domain), root, spec);
    strings_add_all(&spec->needs.disks, variables);
    return g_steal_pointer(&spec->needs.disks);
}

/* The guest's own machine type, because the target is known to have it. */
static char *format_definition(xmlNode *guest, const char *name, const char *path)
{
    g_autofree char *type = xml_text(guest, "@type");
    g_autofree char *arch = xml_text(guest, "os/type/@arch");
    g_autofree char *machine = xml_text(guest, "os/type/@machine");
    return g_markup_printf_escaped(
        "<domain type='%s'><name>%s</name><memory unit='MiB'>16</memory>"
        "<os><type arch='%s' machine='%s'>hvm</type></os><devices>"
        "<disk type='file'><driver type='raw'/><source file='%s'/>"
        "<target dev='vda' bus='virtio'/><readonly/></disk></devices></domain>",
        type, name, arch, machine, path);
}

static bool read_size(virConnect *host, xmlNode *guest, const char *path, int64_t *bytes,
                      GError **error)
{
    g_autofree char *uuid = xml_text(guest, "uuid");
    g_autofree char *name = g_strconcat(NAME_PREFIX, uuid, NULL);
    g_autofree char *xml = format_definition(guest, name, path);

    /* A check that was cut short may have left its definition. */
    g_autoptr(virDomain) leftover = virDomainLookupByName(host, name);
    if (leftover)
        virDomainUndefine(leftover);

    g_autoptr(virDomain) domain = virDomainDefineXML(host, xml);
    virDomainBlockInfo info;
    if (!domain)
        return virt_error(error, "cannot look for the guest's disks");
    *bytes =
        virDomainGetBlockInfo(domain, "vda", &info, 0) == 0 ? (int64_t)info.physical : UNREADABLE;
    return virDomainUndefine(domain) == 0 || virt_error(error, "cannot undefine %s", name);
}

/* A file that the source lacks too, such as a deleted ISO, is no reason to stay. */
static bool compare_file(virConnect *source, virConnect *target, xmlNode *guest, const char *path,
                         GError **error)
{
    int64_t source_bytes = 0;
    int64_t target_bytes = 0;
    g_autofree char *uri = virConnectGetURI(target);
    g_autoptr(virConnect) writable = virt_open(uri, VIRT_READ_WRITE, error);
    if (!writable || !read_size(source, guest, path, &source_bytes, error) ||
        !read_size(writable, guest, path, &target_bytes, error))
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

bool disk_check_compare(virDomain *domain, virConnect *target, GError **error)
{
    g_autoptr(xmlDoc) current = domain_xml_fetch(domain, 0, error);
    g_autoptr(xmlDoc) saved =
        current ? domain_xml_fetch(domain, VIR_DOMAIN_XML_INACTIVE, error) : NULL;
    if (!saved)
        return false;

    bool active = xml_node(xmlDocGetRootElement(current), "@id") != NULL;
    g_auto(GStrv) open = active ? list_files(domain, current) : NULL;
    g_auto(GStrv) paths = list_files(domain, saved);
    for (char **path = paths; path && *path; path++) {
        if (!strings_contain(open, *path) &&
            !compare_file(virDomainGetConnect(domain), target, xmlDocGetRootElement(saved), *path,
                          error))
            return false;
    }
    return true;
}
