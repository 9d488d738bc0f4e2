#include "virt/domain_xml.h"

#include "base/units.h"
#include "model/cpu_set.h"
#include "virt/blockers.h"
#include "virt/devices.h"
#include "virt/disks.h"
#include "virt/host_cpu.h"
#include "virt/metadata.h"
#include "virt/networks.h"
#include "virt/stamp.h"

#define MAX_CPUS 65535
#define UUID_DIGITS 32
#define QEMU_MAC_PREFIX "52:54:00"

/* Interfaces that QEMU or passt serves by itself, with the host's own addresses. */
#define USER_MODE_INTERFACES                                                                       \
    "devices/interface[@type='user' or @type='server' or @type='client' or @type='udp']"

static bool read_number(xmlNode *element, const char *path, uint64_t max, int64_t *number,
                        GError **error)
{
    g_autofree char *text = xml_text(element, path);
    guint64 value = 0;
    if (!text || !g_ascii_string_to_unsigned(text, 10, 1, max, &value, NULL))
        return xml_fail(element, error,
                        "<%s>: expected a whole number from 1 to %" G_GUINT64_FORMAT
                        ", not \"%.64s\"",
                        (const char *)element->name, max, text ? text : "");
    *number = (int64_t)value;
    return true;
}

/* In libvirt, "G" and "GiB" are powers of 1024, and "GB" of 1000. Returns 0 for a bad unit. */
static int64_t unit_bytes(const char *unit)
{
    static const char prefixes[] = "kmgtp";
    g_autofree char *lower = g_ascii_strdown(unit, -1);
    if (g_strv_contains((const char *const[]){"b", "byte", "bytes", NULL}, lower))
        return 1;
    const char *prefix = strchr(prefixes, lower[0]);
    if (!prefix || !g_strv_contains((const char *const[]){"", "ib", "b", NULL}, lower + 1))
        return 0;
    int64_t bytes = 1;
    for (const char *each = prefixes; each <= prefix; each++)
        bytes *= lower[1] == 'b' ? 1000 : 1024;
    return bytes;
}

static bool read_size(xmlNode *element, const char *path, int64_t *bytes, GError **error)
{
    g_autofree char *unit = xml_text(element, "@unit");
    int64_t scale = unit ? unit_bytes(unit) : KIB;
    if (scale == 0)
        return xml_fail(element, error, "<%s>: expected a unit such as MiB or GiB, not \"%.64s\"",
                        (const char *)element->name, unit);
    if (!read_number(element, path, (uint64_t)(PIB / scale), bytes, error))
        return false;
    *bytes *= scale;
    return true;
}

/* Reads the maximum memory, since a guest can deflate its balloon at any time. */
static bool read_memory(xmlNode *domain, VmSpec *spec, GError **error)
{
    g_autoptr(GPtrArray) cells = xml_nodes(domain, "cpu/numa/cell");
    int64_t cells_bytes = 0;
    for (unsigned i = 0; i < cells->len; i++) {
        int64_t bytes = 0;
        if (xml_node(cells->pdata[i], "@memory[. != 0]") &&
            !read_size(cells->pdata[i], "@memory", &bytes, error))
            return false;
        cells_bytes = MIN(cells_bytes + bytes, PIB);
    }
    xmlNode *memory = xml_node(domain, "memory");
    if (memory && !read_size(memory, ".", &spec->memory_bytes, error))
        return false;
    spec->memory_bytes = MAX(spec->memory_bytes, cells_bytes);
    return spec->memory_bytes > 0 || xml_fail(domain, error, "the domain has no <memory>");
}

static bool read_vcpus(xmlNode *domain, VmSpec *spec, GError **error)
{
    xmlNode *vcpu = xml_node(domain, "vcpu");
    int64_t count = 1;
    if (vcpu &&
        !read_number(vcpu, xml_node(vcpu, "@current") ? "@current" : ".", MAX_CPUS, &count, error))
        return false;
    spec->vcpus = (int)count;
    return true;
}

/* Like libvirt, this accepts hyphens and spaces anywhere in the UUID. */
static bool read_uuid(xmlNode *domain, VmSpec *spec, GError **error)
{
    g_autofree char *text = xml_text(domain, "uuid");
    if (!text)
        return true;
    g_autoptr(GString) digits = g_string_new(NULL);
    for (const char *at = text; *at; at++) {
        if (*at != '-' && *at != ' ')
            g_string_append_c(digits, g_ascii_tolower(*at));
    }
    const char *d = digits->str;
    if (digits->len != UUID_DIGITS || strspn(d, "0123456789abcdef") != UUID_DIGITS)
        return xml_fail(xml_node(domain, "uuid"), error,
                        "<uuid>: expected 32 hexadecimal digits, not \"%.64s\"", text);
    spec->uuid = g_strdup_printf("%.8s-%.4s-%.4s-%.4s-%.12s", d, d + 8, d + 12, d + 16, d + 20);
    return true;
}

static bool read_hugepages(xmlNode *domain, VmNeeds *needs, GError **error)
{
    xmlNode *page = xml_node(domain, "memoryBacking/hugepages/page");
    if (page)
        return read_size(page, "@size", &needs->hugepage_bytes, error);
    needs->hugepage_bytes = xml_node(domain, "memoryBacking/hugepages") ? -1 : 0;
    return true;
}

static CpuSet read_union(xmlNode *domain, const char *path)
{
    g_auto(GStrv) lists = xml_texts(domain, path);
    CpuSet all = {0}, one;
    for (char **list = lists; list && *list; list++) {
        if (cpu_set_parse(*list, &one))
            cpu_set_merge(&all, &one);
    }
    return all;
}

/* The host must have every thread and NUMA node that any part of the VM is bound to. */
static void read_bindings(xmlNode *domain, VmNeeds *needs)
{
    CpuSet threads = read_union(domain, "vcpu/@cpuset | cputune/*/@cpuset");
    CpuSet nodes = read_union(domain, "numatune/*/@nodeset | devices/memory/source/nodemask");
    needs->min_cpus = cpu_set_end(&threads);
    needs->bound_threads = cpu_set_format(&threads);
    needs->bound_nodes = cpu_set_format(&nodes);
    needs->bound_strictly =
        xml_node(domain, "numatune/memory[@nodeset]") &&
        !xml_node(domain, "numatune/*[@mode='preferred' or @mode='interleave']");
}

static void count_vcpus_on(GHashTable *counts, xmlNode *element, const char *path, int vcpus)
{
    char *list = xml_text(element, path);
    if (list)
        g_hash_table_replace(
            counts, list,
            GINT_TO_POINTER(GPOINTER_TO_INT(g_hash_table_lookup(counts, list)) + vcpus));
}

/*
 * Returns the host threads that the VM needs exclusively: the sets to which it pins enough vCPUs to
 * fill them. A wider set, such as a NUMA node or all but the host's own threads, is shared.
 */
static char *read_pinned(xmlNode *domain, int vcpus)
{
    g_autoptr(GPtrArray) pins = xml_nodes(domain, "cputune/vcpupin");
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < pins->len; i++)
        count_vcpus_on(counts, pins->pdata[i], "@cpuset", 1);
    count_vcpus_on(counts, domain, "vcpu/@cpuset", MAX(vcpus - (int)pins->len, 0));

    CpuSet pinned = {0}, threads;
    GHashTableIter each;
    void *list, *count;
    g_hash_table_iter_init(&each, counts);
    while (g_hash_table_iter_next(&each, &list, &count)) {
        if (cpu_set_parse(list, &threads) && cpu_set_count(&threads) <= GPOINTER_TO_INT(count))
            cpu_set_merge(&pinned, &threads);
    }
    return cpu_set_format(&pinned);
}

static void read_cpu(xmlNode *domain, VmNeeds *needs)
{
    xmlNode *cpu = xml_node(domain, "cpu");
    if (!cpu || g_strcmp0(needs->virt_type, "qemu") == 0)
        return;
    if (xml_node(cpu, "@mode[.='host-passthrough' or .='maximum']")) {
        needs->cpu_mode = CPU_MODE_PASSTHROUGH;
    } else if (xml_node(cpu, "model | feature")) {
        needs->cpu_mode = CPU_MODE_FEATURES;
        needs->cpu = host_cpu_read(cpu);
    }
}

static GStrv read_secrets(xmlNode *domain)
{
    GStrv secrets = xml_texts(domain, "(devices | os/nvram)//secret/@usage");
    g_auto(GStrv) uuids = xml_texts(
        domain, "(devices | os/nvram)//secret/@uuid | devices/tpm/backend/encryption/@secret");
    for (char **uuid = uuids; uuid && *uuid; uuid++) {
        g_autofree char *lower = g_ascii_strdown(*uuid, -1);
        strings_add(&secrets, lower);
    }
    return secrets;
}

static void read_devices(xmlNode *domain, VmSpec *spec)
{
    VmNeeds *needs = &spec->needs;

    /* A running VM's XML also names the bridge behind a network; the target's may differ. */
    needs->networks =
        xml_texts(domain, "devices/interface/source/@network | devices/graphics/listen/@network");
    needs->bridges =
        xml_texts(domain, "devices/interface/source[not(@network)]/@bridge | "
                          "devices/interface[@type='direct']/source[not(@network)]/@dev");
    needs->nwfilters = xml_texts(domain, "devices/interface/filterref/@filter");
    needs->secrets = read_secrets(domain);
    needs->vfio_devices = devices_read_vfio(domain);
    devices_read_addresses(domain, DEVICES_SERVER_ADDRESSES, &needs->addresses);
    disks_read(domain, spec);
}

static VmSpec *read_domain(xmlNode *domain, GError **error)
{
    const xmlNode *name = xml_node(domain, "name[. != '']");
    if (!name) {
        xml_fail(domain, error, "the domain has no <name>");
        return NULL;
    }
    /* To libvirt, spaces around a name are part of it. */
    xmlChar *exact = xmlNodeGetContent(name);
    g_autoptr(VmSpec) spec = vm_spec_new((const char *)exact);
    xmlFree(exact);
    if (!read_uuid(domain, spec, error) || !read_memory(domain, spec, error) ||
        !read_vcpus(domain, spec, error) || !read_hugepages(domain, &spec->needs, error))
        return NULL;
    spec->needs.virt_type = xml_text(domain, "@type");
    spec->needs.arch = xml_text(domain, "os/type/@arch");
    spec->needs.machine = xml_text(domain, "os/type/@machine");
    read_bindings(domain, &spec->needs);
    spec->needs.pinned = read_pinned(domain, spec->vcpus);
    read_cpu(domain, &spec->needs);
    read_devices(domain, spec);
    return g_steal_pointer(&spec);
}

/*
 * Limits the XML before libxml2 parses it, whose time grows with the square of an element's
 * attributes and of the nodes in a union. The counts are rough, and include text in XML comments.
 */
static bool check_size_limits(const char *xml, size_t length, GError **error)
{
    if (length > DOMAIN_XML_MAX_BYTES)
        return error_set(error, ERROR_INVALID, "the domain's XML is over the limit of %s",
                         units_size(DOMAIN_XML_MAX_BYTES).text);
    int elements = 0;
    int attributes = 0;
    char previous = 0;
    for (const char *at = xml; at < xml + length; at++) {
        if (g_ascii_isspace(*at))
            continue;
        if (previous == '<' && *at != '/' && ++elements > DOMAIN_XML_MAX_ELEMENTS)
            return error_set(error, ERROR_INVALID,
                             "the domain's XML has more elements than the limit of %d",
                             DOMAIN_XML_MAX_ELEMENTS);
        if (previous == '=' && (*at == '"' || *at == '\'') &&
            ++attributes > DOMAIN_XML_MAX_ATTRIBUTES)
            return error_set(error, ERROR_INVALID,
                             "an element has more attributes than the limit of %d",
                             DOMAIN_XML_MAX_ATTRIBUTES);
        if (*at == '<')
            attributes = 0;
        previous = *at;
    }
    return true;
}

static xmlDoc *parse_domain(const char *xml, size_t length, GError **error)
{
    return check_size_limits(xml, length, error) ? xml_parse(xml, length, "domain", error) : NULL;
}

/* Disks are limited because each disk of a submitted VM is compared with those of every VM. */
static bool check_disk_count(xmlNode *domain, GError **error)
{
    g_autoptr(GPtrArray) sources = xml_nodes(domain, DISKS_SOURCES);
    return sources->len <= DOMAIN_XML_MAX_DISKS ||
           error_set(error, ERROR_INVALID, "the domain has more disks than the limit of %d",
                     DOMAIN_XML_MAX_DISKS);
}

VmSpec *domain_xml_parse(const char *xml, size_t length, GError **error)
{
    g_autoptr(xmlDoc) document = parse_domain(xml, length, error);
    xmlNode *domain = xmlDocGetRootElement(document);
    g_autoptr(VmSpec) spec =
        domain && check_disk_count(domain, error) ? read_domain(domain, error) : NULL;
    if (!spec)
        return NULL;
    xmlNode *metadata = xml_node(domain, METADATA_PATH);
    if (metadata && !metadata_read(metadata, spec, error)) {
        g_prefix_error(error, "line %ld: placerd's metadata: ", xmlGetLineNo(metadata));
        return NULL;
    }
    blockers_read(domain, spec);
    devices_read_addresses(domain, DEVICES_CONSOLE_ADDRESSES, &spec->needs.addresses);
    return g_steal_pointer(&spec);
}

/* Adds a blocker. `message` may quote text that was truncated in mid-character. */
static void add_blocker(VmSpec *spec, const char *what, const char *message)
{
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    g_autofree char *reason = g_strdup_printf("%s (%s)", what, valid);
    strings_add(&spec->needs.blockers, reason);
}

static void inspect_interfaces(xmlNode *domain, VmSpec *spec)
{
    if (xml_node(domain, USER_MODE_INTERFACES))
        networks_block(spec, "a user-mode network");
}

/* Nothing can be asked of libvirt about a device that the VM does not have yet. */
static void block_from_next_boot(GStrv saved, GStrv present, VmNeeds *needs)
{
    for (char **blocker = saved; blocker && *blocker; blocker++) {
        g_autofree char *reason = g_strconcat(*blocker, " from its next boot", NULL);
        if (!strings_contain(present, *blocker))
            strings_add(&needs->blockers, reason);
    }
}

/*
 * A console whose definition names no address takes that of qemu.conf, on whichever host it runs. A
 * transient VM has no definition to tell by, so that is left to preflight_check_vm().
 */
static void inspect_consoles(virDomain *domain, xmlNode *running, xmlNode *saved, VmNeeds *needs)
{
    g_auto(GStrv) addresses = NULL;
    devices_read_addresses(running, DEVICES_CONSOLE_ADDRESSES, &addresses);
    if (addresses && virDomainIsPersistent(domain) == 0) {
        strings_add(&needs->likely_blockers, "has a console on an address of its host");
    } else if (xml_node(saved, DEVICES_CONSOLE_ADDRESSES)) {
        devices_read_addresses(saved, DEVICES_CONSOLE_ADDRESSES, &needs->addresses);
        strings_add_all(&needs->addresses, addresses);
    }
}

/* A running VM's persistent definition migrates with it, so its devices count too. */
static bool inspect_saved_definition(virDomain *domain, xmlNode *running, VmSpec *spec,
                                     GError **error)
{
    g_autoptr(xmlDoc) document = domain_xml_fetch(domain, VIR_DOMAIN_XML_INACTIVE, error);
    if (!document)
        return false;
    xmlNode *root = xmlDocGetRootElement(document);
    g_autoptr(VmSpec) saved = vm_spec_new(spec->name);
    saved->movable_given = spec->movable_given;
    read_devices(root, saved);
    blockers_read(root, saved);
    disks_read_other_paths(root, saved);
    disks_resolve_volumes(virDomainGetConnect(domain), root, saved);
    inspect_interfaces(root, spec);

    /* A managed save image would inherit the running copy's stamp, so both need one. */
    if (spec->boot_stamp) {
        g_free(spec->boot_stamp);
        spec->boot_stamp = stamp_read(root);
    }

    VmNeeds *needs = &spec->needs;
    strings_add_all(&needs->networks, saved->needs.networks);
    strings_add_all(&needs->bridges, saved->needs.bridges);
    strings_add_all(&needs->disks, saved->needs.disks);
    strings_add_all(&needs->pools, saved->needs.pools);
    strings_add_all(&spec->exclusive_disks, saved->exclusive_disks);
    strings_add_all(&spec->shareable_disks, saved->shareable_disks);
    strings_add_all(&needs->addresses, saved->needs.addresses);
    strings_add_all(&needs->nwfilters, saved->needs.nwfilters);
    strings_add_all(&needs->secrets, saved->needs.secrets);
    g_auto(GStrv) present = g_strdupv(needs->blockers);
    block_from_next_boot(saved->needs.blockers, present, needs);
    block_from_next_boot(saved->needs.likely_blockers, needs->likely_blockers, needs);
    inspect_consoles(domain, running, root, needs);
    return true;
}

/* A live migration carries the UEFI variables, but a definition leaves them where they are. */
static bool inspect_stopped(virDomain *domain, xmlNode *root, VmSpec *spec, GError **error)
{
    spec->needs.nvram = xml_text(root, DOMAIN_XML_NVRAM_PATH);
    if (spec->needs.nvram)
        strings_add(&spec->needs.disks, spec->needs.nvram);
    devices_read_addresses(root, DEVICES_CONSOLE_ADDRESSES, &spec->needs.addresses);
    blockers_read_stopped(root, spec);

    int saved = virDomainHasManagedSaveImage(domain, 0);
    if (saved > 0)
        strings_add(&spec->needs.blockers, BLOCKER_SAVED_STATE);
    return saved >= 0 || virGetLastErrorCode() == VIR_ERR_NO_SUPPORT ||
           virt_error(error, "cannot tell whether %s " BLOCKER_SAVED_STATE, spec->name);
}

xmlDoc *domain_xml_fetch(virDomain *domain, unsigned flags, GError **error)
{
    g_autofree char *xml = virDomainGetXMLDesc(domain, flags);
    if (xml)
        return xml_parse(xml, strlen(xml), "domain", error);
    virt_error(error, "cannot read the guest's definition");
    return NULL;
}

VmSpec *domain_xml_inspect(virDomain *domain, GError **error)
{
    g_autoptr(xmlDoc) document = domain_xml_fetch(domain, 0, error);
    xmlNode *root = xmlDocGetRootElement(document);
    g_autoptr(VmSpec) spec = root ? read_domain(root, error) : NULL;
    if (!spec) {
        g_prefix_error(error, "the XML of %s: ", virDomainGetName(domain));
        return NULL;
    }
    spec->boot_stamp = stamp_read(root);
    virConnect *connection = virDomainGetConnect(domain);
    xmlNode *metadata = xml_node(root, METADATA_PATH);
    g_autoptr(GError) mistake = NULL;
    if (metadata && !metadata_read(metadata, spec, &mistake))
        add_blocker(spec, "has a mistake in its placerd metadata", mistake->message);
    blockers_read(root, spec);
    inspect_interfaces(root, spec);
    disks_read_other_paths(root, spec);
    disks_resolve_volumes(connection, root, spec);
    if (spec->needs.cpu_mode == CPU_MODE_FEATURES)
        host_cpu_expand(connection, xml_node(root, "cpu"), spec->needs.arch, &spec->needs.cpu);

    bool inspected = xml_node(root, "@id") ? inspect_saved_definition(domain, root, spec, error)
                                           : inspect_stopped(domain, root, spec, error);
    return inspected ? g_steal_pointer(&spec) : NULL;
}

VmSpec *domain_xml_placeholder(virDomain *domain, const char *why, GError **error)
{
    virDomainInfo info;
    if (virDomainGetInfo(domain, &info) < 0) {
        virt_error(error, "cannot read the size of a guest");
        return NULL;
    }
    VmSpec *spec = vm_spec_new(virDomainGetName(domain));
    spec->vcpus = MAX(info.nrVirtCpu, 1);
    spec->memory_bytes = (int64_t)CLAMP(info.maxMem, 1, PIB / KIB) * KIB;
    add_blocker(spec, "cannot be described", why);
    return spec;
}

/* Otherwise libvirt would generate different addresses for the running VM and its definition. */
static void generate_mac_addresses(xmlNode *domain)
{
    g_autoptr(GPtrArray) interfaces = xml_nodes(domain, "devices/interface[not(mac/@address)]");
    for (unsigned i = 0; i < interfaces->len; i++) {
        uint32_t bits = g_random_int();
        g_autofree char *address = g_strdup_printf(QEMU_MAC_PREFIX ":%02x:%02x:%02x", bits & 0xff,
                                                   bits >> 8 & 0xff, bits >> 16 & 0xff);
        xmlSetProp(xml_child_or_new(interfaces->pdata[i], "mac"), BAD_CAST "address",
                   BAD_CAST address);
    }
}

char *domain_xml_amend(const char *xml, const char *uuid, const char *template_name, GError **error)
{
    g_autoptr(xmlDoc) document = parse_domain(xml, strlen(xml), error);
    if (!document)
        return NULL;
    xmlNode *domain = xmlDocGetRootElement(document);
    if (uuid) {
        xmlNode *element = xml_child_or_new(domain, "uuid");
        xmlNodeSetContent(element, NULL);
        xmlNodeAddContent(element, BAD_CAST uuid);
    }
    if (template_name) {
        xmlNode *element = xml_node(domain, METADATA_PATH);
        if (!element) {
            element = xmlNewChild(xml_child_or_new(domain, "metadata"), NULL, BAD_CAST "vm", NULL);
            xmlSetNs(element,
                     xmlNewNs(element, BAD_CAST METADATA_NAMESPACE, BAD_CAST METADATA_PREFIX));
        }
        xmlSetProp(element, BAD_CAST "template", BAD_CAST template_name);
    }
    generate_mac_addresses(domain);
    return xml_format(domain);
}
