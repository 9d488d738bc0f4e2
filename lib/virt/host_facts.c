#include "virt/host_facts.h"

#include "base/units.h"
#include "model/cpu_set.h"
#include "virt/host_cpu.h"
#include "virt/pools.h"
#include "virt/proc.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/vfs.h>

/* File systems that linux/magic.h lacks, or did until Linux 5.17. */
#define MAGIC_CEPH 0x00c36400
#define MAGIC_CIFS 0xff534d42
#define MAGIC_FUSE 0x65735546
#define MAGIC_GFS2 0x01161970
#define MAGIC_SMB2 0xfe534d42

static int64_t number_at(xmlNode *node, const char *path)
{
    g_autofree char *text = xml_text(node, path);
    return text ? g_ascii_strtoll(text, NULL, 10) : 0;
}

/* The first size listed is that of ordinary pages. */
static GArray *read_hugepages(xmlNode *root)
{
    g_autoptr(GPtrArray) sizes = xml_nodes(root, "host/cpu/pages[position() > 1]");
    g_autoptr(GPtrArray) counts = xml_nodes(root, "host/topology/cells/cell/pages");
    GArray *pools = sizes->len > 0 ? g_array_new(false, false, sizeof(HugepagePool)) : NULL;
    for (unsigned i = 0; i < sizes->len; i++) {
        HugepagePool pool = {.page_bytes = number_at(sizes->pdata[i], "@size") * KIB};
        for (unsigned j = 0; j < counts->len; j++) {
            if (number_at(counts->pdata[j], "@size") * KIB == pool.page_bytes)
                pool.total_bytes += number_at(counts->pdata[j], ".") * pool.page_bytes;
        }
        g_array_append_val(pools, pool);
    }
    return pools;
}

/* An offline thread is listed without a socket. */
static NumaNode read_node(xmlNode *cell)
{
    g_autoptr(GPtrArray) cpus = xml_nodes(cell, "cpus/cpu[@socket_id]");
    CpuSet threads = {0};
    for (unsigned i = 0; i < cpus->len; i++) {
        int64_t id = number_at(cpus->pdata[i], "@id");
        if (id >= 0 && id < CPU_SET_SIZE)
            cpu_set_add(&threads, (int)id);
    }
    return (NumaNode){(int)number_at(cell, "@id"), number_at(cell, "memory") * KIB,
                      cpu_set_format(&threads)};
}

bool host_facts_read_capabilities(virConnect *connection, const char *xml, HostFacts *facts,
                                  GError **error)
{
    g_autoptr(xmlDoc) document = xml_parse(xml, strlen(xml), "capabilities", error);
    if (!document)
        return false;
    xmlNode *root = xmlDocGetRootElement(document);
    facts->uuid = xml_text(root, "host/uuid");
    facts->arch = xml_text(root, "host/cpu/arch");
    facts->virt_types = xml_texts(root, "guest/arch/domain/@type");
    facts->machines = xml_texts(root, "guest/arch//machine | guest/arch//machine/@canonical");
    facts->hugepages = read_hugepages(root);
    g_autoptr(GPtrArray) cells = xml_nodes(root, "host/topology/cells/cell");
    for (unsigned i = 0; i < cells->len; i++)
        host_facts_add_node(facts, read_node(cells->pdata[i]));

    xmlNode *cpu = xml_node(root, "host/cpu");
    if (cpu) {
        facts->cpu = host_cpu_read(cpu);
        host_cpu_expand(connection, cpu, facts->arch, &facts->cpu);
    }
    return true;
}

HostFacts *host_facts_inspect(virConnect *connection, GError **error)
{
    virNodeInfo node;
    g_autofree char *xml =
        virNodeGetInfo(connection, &node) == 0 ? virConnectGetCapabilities(connection) : NULL;
    if (!xml) {
        virt_error(error, "cannot read the host's capabilities");
        return NULL;
    }
    g_autoptr(HostFacts) facts = host_facts_new();
    facts->cpus = (int)node.cpus;
    facts->memory_bytes = (int64_t)node.memory * KIB;
    unsigned long version = 0;
    if (virConnectGetVersion(connection, &version) == 0)
        facts->qemu_version = (int)version;
    if (virConnectGetLibVersion(connection, &version) == 0)
        facts->libvirt_version = (int)version;
    return host_facts_read_capabilities(connection, xml, facts, error) ? g_steal_pointer(&facts)
                                                                       : NULL;
}

void host_facts_read_kernel(const char *proc, HostFacts *facts)
{
    g_autofree char *path = g_build_filename(proc, "sys/kernel/random/boot_id", NULL);
    if (g_file_get_contents(path, &facts->boot_id, NULL, NULL))
        g_strstrip(facts->boot_id);
    facts->default_hugepage_bytes = MAX(proc_number(proc, "meminfo", "Hugepagesize:"), 0) * KIB;
}

static char *text_in(const char *xml, const char *root, const char *path)
{
    g_autoptr(xmlDoc) document = xml ? xml_parse(xml, strlen(xml), root, NULL) : NULL;
    return document ? xml_text(xmlDocGetRootElement(document), path) : NULL;
}

bool host_facts_read_uuids(virConnect *connection, char **smbios_uuid, char **libvirt_uuid,
                           GError **error)
{
    g_autofree char *sysinfo = virConnectGetSysinfo(connection, 0);
    g_autofree char *capabilities = virConnectGetCapabilities(connection);
    if (!capabilities)
        return virt_error(error, "cannot read the host's capabilities");
    *smbios_uuid = text_in(sysinfo, "sysinfo", "system/entry[@name='uuid']");
    *libvirt_uuid = text_in(capabilities, "capabilities", "host/uuid");
    return true;
}

/* Skips a name that is not UTF-8: the system allows it, but no domain XML can refer to it. */
static void add_name(GStrv *names, const char *name)
{
    if (g_utf8_validate(name, -1, NULL))
        strings_add(names, name);
}

bool host_facts_list_networks(virConnect *connection, GStrv *names)
{
    g_clear_pointer(names, g_strfreev);
    g_autofree virNetwork **networks = NULL;
    int count = virConnectListAllNetworks(connection, &networks, VIR_CONNECT_LIST_NETWORKS_ACTIVE);
    for (int i = 0; i < count; i++) {
        add_name(names, virNetworkGetName(networks[i]));
        virNetworkFree(networks[i]);
    }
    strings_sort(*names);
    return count >= 0;
}

bool host_facts_list_pools(virConnect *connection, GStrv *names)
{
    g_clear_pointer(names, g_strfreev);
    g_autofree virStoragePool **pools = NULL;
    int count =
        virConnectListAllStoragePools(connection, &pools, VIR_CONNECT_LIST_STORAGE_POOLS_ACTIVE);
    for (int i = 0; i < count; i++) {
        if (!pool_is_temporary(pools[i]))
            add_name(names, virStoragePoolGetName(pools[i]));
        virStoragePoolFree(pools[i]);
    }
    strings_sort(*names);
    return count >= 0;
}

bool host_facts_list_secrets(virConnect *connection, GStrv *names)
{
    g_clear_pointer(names, g_strfreev);
    g_autofree virSecret **secrets = NULL;
    int count = virConnectListAllSecrets(connection, &secrets, 0);
    for (int i = 0; i < count; i++) {
        char uuid[VIR_UUID_STRING_BUFLEN];
        const char *usage = virSecretGetUsageID(secrets[i]);
        if (virSecretGetUUIDString(secrets[i], uuid) == 0)
            add_name(names, uuid);
        if (usage && *usage)
            add_name(names, usage);
        virSecretFree(secrets[i]);
    }
    strings_sort(*names);
    return count >= 0;
}

bool host_facts_list_nwfilters(virConnect *connection, GStrv *names)
{
    g_clear_pointer(names, g_strfreev);
    g_autofree virNWFilter **filters = NULL;
    int count = virConnectListAllNWFilters(connection, &filters, 0);
    for (int i = 0; i < count; i++) {
        add_name(names, virNWFilterGetName(filters[i]));
        virNWFilterFree(filters[i]);
    }
    strings_sort(*names);
    return count >= 0;
}

/* libvirt names a VM's interface by a prefix and a number. */
static bool belongs_to_vm(const char *name, const char *prefix)
{
    return g_str_has_prefix(name, prefix) &&
           g_ascii_string_to_unsigned(name + strlen(prefix), 10, 0, G_MAXUINT, NULL, NULL);
}

GStrv host_facts_list_bridges(void)
{
    GStrv names = NULL;
    g_autoptr(GDir) directory = g_dir_open("/sys/class/net", 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        if (!belongs_to_vm(name, "vnet") && !belongs_to_vm(name, "macvtap"))
            add_name(&names, name);
    }
    strings_sort(names);
    return names;
}

static bool is_on_shared_file_system(const char *path)
{
    static const uint32_t kinds[] = {NFS_SUPER_MAGIC, MAGIC_CEPH, OCFS2_SUPER_MAGIC, MAGIC_GFS2,
                                     MAGIC_CIFS,      MAGIC_SMB2, MAGIC_FUSE};
    struct statfs system;
    if (statfs(path, &system) < 0)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if ((uint32_t)system.f_type == kinds[i])
            return true;
    }
    return false;
}

/* Whether `fstab` puts a file system at or above `path` that is not mounted. */
static bool awaits_mount(const char *path, const char *fstab)
{
    FILE *table = setmntent(fstab, "re");
    if (!table)
        return false;

    g_autofree char *inside = g_build_filename(path, "/", NULL);
    struct mntent entry;
    char line[2 * PATH_MAX];
    bool awaits = false;
    while (!awaits && getmntent_r(table, &entry, line, sizeof line)) {
        g_autofree char *point = g_build_filename(entry.mnt_dir, "/", NULL);
        struct statx status;
        awaits = !g_str_equal(point, "/") && g_str_has_prefix(inside, point) &&
                 statx(AT_FDCWD, point, 0, 0, &status) == 0 &&
                 !(status.stx_attributes & STATX_ATTR_MOUNT_ROOT);
    }
    endmntent(table);
    return awaits;
}

static bool is_present(const char *path, const char *fstab)
{
    struct statx status;
    if (statx(AT_FDCWD, path, 0, STATX_TYPE, &status) < 0)
        return false;
    if (!S_ISDIR(status.stx_mode) || (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) ||
        is_on_shared_file_system(path))
        return true;
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    /* Files under an unmounted mount point may be stale copies of the same disks. */
    return directory && g_dir_read_name(directory) && !awaits_mount(path, fstab);
}

GStrv host_facts_list_storage(const char *const *paths, const char *fstab)
{
    GStrv present = NULL;
    for (const char *const *path = paths; path && *path; path++) {
        if (is_present(*path, fstab))
            strings_add(&present, *path);
    }
    return present;
}
