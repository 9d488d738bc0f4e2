#include "virt/local_files.h"

#include "virt/disks.h"
#include "virt/domain_xml.h"
#include "virt/snapshots.h"
#include "virt/stats.h"

#include <string.h>

/* XPaths from <disk>. */
#define BASES ".//backingStore[source][not(ancestor::mirror)]"
#define READ_ONLY "readonly | @device[.='cdrom']"
#define FORMAT "driver/@type | format/@type" /* also from <backingStore> */

#define LOSES_SNAPSHOTS "has snapshots, which a copy would lose"

/* XPaths from <disk> to what has not been tested, or would not be the same disk afterwards. */
static const struct {
    const char *path;
    const char *problem;
} disk_problems[] = {
    {".//encryption", "is encrypted"},
    {"shareable[not(../readonly)]", "is shareable"},
    {".//dataStore", "has a data file"},
    {".//slices", "is a slice of a file"},
    {".//@fdgroup", "is passed to QEMU as a file descriptor"},
    {"source/@dir", "is a folder"},
};

typedef struct {
    virConnect *host;
    const Settings *settings;
    const FileReader *reader;
    LocalFiles *files;
    GStrv writable; /* the local disks that the definition being read can write to */
    GError *error;  /* the first */
} FileWalk;

void local_files_free(LocalFiles *files)
{
    g_array_unref(files->disks);
    g_strfreev(files->devices);
    g_strfreev(files->pools);
    g_hash_table_unref(files->pool_folders);
    g_free(files->nvram);
    g_strfreev(files->paths);
    g_strfreev(files->flattened);
    g_strfreev(files->sparse);
    g_strfreev(files->qcow2);
    g_strfreev(files->shared_bases);
    g_free(files);
}

static bool is_local(const FileWalk *walk, const char *path)
{
    return path && !settings_storage_root(walk->settings, path);
}

/* The pointer is valid until the next file is added. */
static LocalDisk *obtain_disk(FileWalk *walk, const char *path, DiskKind kind)
{
    GArray *disks = walk->files->disks;
    const LocalDisk *known = local_disks_find(disks, path);
    if (known)
        return (LocalDisk *)known;

    LocalDisk disk = {.path = g_strdup(path), .kind = kind};
    g_array_append_val(disks, disk);
    strings_add(&walk->files->paths, path);
    return &g_array_index(disks, LocalDisk, disks->len - 1);
}

/* A file keeps the first problem that is found. */
G_GNUC_PRINTF(3, 4)
static void refuse(FileWalk *walk, const char *path, const char *format, ...)
{
    LocalDisk *disk = obtain_disk(walk, path, DISK_READ_ONLY);
    if (disk->problem)
        return;
    va_list arguments;
    va_start(arguments, format);
    disk->problem = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

static VolumeInfo read_file(FileWalk *walk, const char *path)
{
    VolumeInfo info = {0};
    if (!walk->error && !disks_is_device(path))
        walk->reader->read(walk->reader->data, path, &info, &walk->error);
    return info;
}

/* The path of a <source>, or NULL. A volume's pool and path must be both shared or both local. */
static char *locate(FileWalk *walk, xmlNode *source)
{
    g_autofree char *pool = xml_text(source, "@pool");
    g_autofree char *volume = xml_text(source, "@volume");
    char *path = disks_source_path(walk->host, source);
    if (!pool)
        return path;

    bool shared_pool = settings_shares_pool(walk->settings, pool);
    if (is_local(walk, path) && shared_pool) {
        refuse(walk, path, "is in the shared pool %s, whose folder shared_storage does not list",
               pool);
    } else if (is_local(walk, path)) {
        strings_add(&walk->files->pools, pool);
        g_hash_table_insert(walk->files->pool_folders, g_strdup(pool), g_path_get_dirname(path));
    } else if (!shared_pool) {
        g_autofree char *name = g_strconcat(POOL_PREFIX, pool, "/", volume, NULL);
        refuse(walk, path ? path : name, "is in the pool %s, which shared_storage does not list",
               pool);
    }
    return path;
}

/* Adds a file that is not known yet, and returns what has been read of it. `format` may be NULL. */
static VolumeInfo add_file(FileWalk *walk, const char *path, DiskKind kind, const char *format)
{
    VolumeInfo info = read_file(walk, path);
    bool qcow2 = g_strcmp0(format, "qcow2") == 0;
    LocalDisk *disk = obtain_disk(walk, path, kind);
    disk->size_bytes = qcow2 ? info.virtual_bytes : info.file_bytes;
    disk->data_bytes = info.data_bytes;

    if (disks_is_device(path))
        refuse(walk, path, "is a block device");
    else if (format && !qcow2 && !g_str_equal(format, "raw"))
        refuse(walk, path, "has the format %s", format);
    else if (!info.exists && walk->reader->sees_all)
        refuse(walk, path, "cannot be found");
    else if (info.is_special)
        refuse(walk, path, "is not a regular file");
    else if (qcow2 && info.is_encrypted)
        refuse(walk, path, "is encrypted");
    if (qcow2)
        strings_add(&walk->files->qcow2, path);
    else
        g_clear_pointer(&info.backing, g_free);
    return info;
}

/* Whether the file has been added. It must then be needed in the same way as before. */
static bool is_known(FileWalk *walk, const char *path, DiskKind kind)
{
    const LocalDisk *known = local_disks_find(walk->files->disks, path);
    if (known && (known->kind != kind || strings_contain(walk->writable, path)))
        refuse(walk, path, "is attached more than once");
    if (kind == DISK_WRITABLE)
        strings_add(&walk->writable, path);
    return known != NULL;
}

static void refuse_local_sources(FileWalk *walk, xmlNode *element, const char *xpath,
                                 const char *problem)
{
    g_autoptr(GPtrArray) sources = xml_nodes(element, xpath);
    for (unsigned i = 0; i < sources->len; i++) {
        g_autofree char *path = locate(walk, sources->pdata[i]);
        if (is_local(walk, path))
            refuse(walk, path, "%s", problem);
    }
}

/*
 * Adds the bases of a file that goes byte for byte. `layer` is its <disk>. Like libvirt, this reads
 * an image's header only where the definition has no <backingStore>, not even an empty one.
 */
static void add_bases(FileWalk *walk, xmlNode *layer, const VolumeInfo *top)
{
    g_auto(VolumeInfo) above = {.backing = g_strdup(top->backing),
                                .backing_format = g_strdup(top->backing_format)};
    for (int depth = 0; depth < DISKS_MAX_CHAIN; depth++) {
        layer = layer ? xml_node(layer, "backingStore") : NULL;
        xmlNode *source = layer ? xml_node(layer, "source") : NULL;
        g_autofree char *path = source  ? locate(walk, source)
                                : layer ? NULL
                                        : g_strdup(above.backing);
        g_autofree char *format = layer ? xml_text(layer, FORMAT) : g_strdup(above.backing_format);
        if (!is_local(walk, path)) {
            if (path)
                strings_add(&walk->files->shared_bases, path);
            if (layer)
                refuse_local_sources(walk, layer, BASES "/source", "is the base of a shared disk");
            return;
        }
        if (is_known(walk, path, DISK_READ_ONLY))
            return;
        volume_info_clear(&above);
        above = add_file(walk, path, DISK_READ_ONLY, format);
    }
}

/* A running domain's XML has the whole chain. A base of unknown size may fill the whole disk. */
static void add_live_copy(FileWalk *walk, xmlNode *element, const char *path, bool qcow2)
{
    g_autoptr(GPtrArray) bases = xml_nodes(element, BASES "/source");
    g_autofree char *device = xml_text(element, "target/@dev");
    int64_t bases_bytes = 0;
    for (unsigned i = 0; i < bases->len; i++) {
        g_autofree char *base = locate(walk, bases->pdata[i]);
        g_auto(VolumeInfo) info = base ? read_file(walk, base) : (VolumeInfo){0};
        bases_bytes = MIN(bases_bytes + (info.exists ? info.data_bytes : PIB), PIB);
        if (base)
            strings_add(&walk->files->paths, base);
        strings_add(&walk->files->flattened, path);
    }
    strings_add(&walk->files->devices, device);

    LocalDisk *disk = obtain_disk(walk, path, DISK_WRITABLE);
    disk->live_format = qcow2 ? "qcow2" : "raw";
    disk->data_bytes = MIN(disk->data_bytes + bases_bytes, disk->size_bytes);

    /* QEMU 10 fills the holes of a raw disk as it arrives, unless the disk passes discards on. */
    if (!qcow2 && xml_node(element, "driver[@discard='ignore']"))
        disk->data_bytes = disk->size_bytes;
    if (!qcow2 && disk->data_bytes < disk->size_bytes)
        strings_add(&walk->files->sparse, device);
    if (qcow2 && disk->size_bytes % KIB != 0)
        refuse(walk, path, "has a size that libvirt cannot make, which is not a multiple of 1 KiB");
}

static void read_disk(FileWalk *walk, xmlNode *element, bool running)
{
    xmlNode *source = xml_node(element, "source");
    g_autofree char *path = locate(walk, source);
    g_autofree char *format = xml_text(element, FORMAT);
    DiskKind kind = xml_node(element, READ_ONLY) ? DISK_READ_ONLY : DISK_WRITABLE;
    if (!is_local(walk, path)) {
        refuse_local_sources(walk, element, ".//dataStore/source", "is a data file");
        refuse_local_sources(walk, element, BASES "/source", "is the base of a shared disk");
        return;
    }

    if (!is_known(walk, path, kind)) {
        g_auto(VolumeInfo) info = add_file(walk, path, kind, format);
        if (running && kind == DISK_WRITABLE)
            add_live_copy(walk, element, path, g_strcmp0(format, "qcow2") == 0);
        else
            add_bases(walk, element, &info);
    } else if (local_disks_find(walk->files->disks, path)->live_format &&
               xml_node(element, BASES)) {
        strings_add(&walk->files->flattened, path);
    }
    if (xml_node(source, "@dev"))
        refuse(walk, path, "is a block device");
    for (size_t i = 0; i < G_N_ELEMENTS(disk_problems); i++) {
        if (xml_node(element, disk_problems[i].path))
            refuse(walk, path, "%s", disk_problems[i].problem);
    }
}

static GStrv list_local(const FileWalk *walk, xmlNode *node, const char *xpath)
{
    g_auto(GStrv) written = xml_texts(node, xpath);
    GStrv paths = NULL;
    for (char **each = written; each && *each; each++) {
        g_autofree char *path = g_canonicalize_filename(*each, "/");
        if (is_local(walk, path))
            strings_add(&paths, path);
    }
    return paths;
}

static void refuse_local(FileWalk *walk, xmlNode *domain, const char *xpath, const char *problem)
{
    g_auto(GStrv) paths = list_local(walk, domain, xpath);
    for (char **path = paths; path && *path; path++)
        refuse(walk, *path, "%s", problem);
}

static void add_plain_file(FileWalk *walk, const char *path, DiskKind kind)
{
    if (is_known(walk, path, kind))
        return;
    VolumeInfo info = add_file(walk, path, kind, NULL);
    volume_info_clear(&info);
}

static void read_definition(FileWalk *walk, xmlNode *domain, bool running)
{
    g_autoptr(GPtrArray) disks = xml_nodes(domain, "devices/disk[source]");
    for (unsigned i = 0; i < disks->len; i++)
        read_disk(walk, disks->pdata[i], running);

    g_auto(GStrv) boot_files = list_local(walk, domain, DISKS_BOOT_FILES);
    for (char **path = boot_files; path && *path; path++)
        add_plain_file(walk, *path, DISK_READ_ONLY);
    refuse_local(walk, domain, DISKS_FOLDERS, "is a virtiofs folder");
    refuse_local(walk, domain, DISKS_SOCKETS, "is a socket");
    g_clear_pointer(&walk->writable, g_strfreev);
}

/* A VM that has never run has no file of variables yet, and loses nothing. */
static void read_nvram(FileWalk *walk, xmlNode *domain, bool running)
{
    g_auto(GStrv) paths = list_local(walk, domain, DOMAIN_XML_NVRAM_PATH);
    if (!paths)
        return;
    if (running) {
        walk->files->nvram = g_strdup(paths[0]);
        return;
    }
    g_auto(VolumeInfo) info = read_file(walk, paths[0]);
    if (info.exists || disks_is_device(paths[0]) || !walk->reader->sees_all)
        add_plain_file(walk, paths[0], DISK_NVRAM);
}

/* A snapshot is lost with a disk that QEMU copies, unless it left that disk out. */
static void check_snapshot_disks(FileWalk *walk, xmlNode *snapshot)
{
    g_auto(GStrv) left_out = xml_texts(snapshot, "disks/disk[@snapshot='no']/@name");
    g_autoptr(GPtrArray) elements = xml_nodes(snapshot, "domain/devices/disk[source]");
    for (unsigned i = 0; i < elements->len; i++) {
        xmlNode *element = elements->pdata[i];
        g_autofree char *device = xml_text(element, "target/@dev");
        g_autofree char *path = disks_source_path(walk->host, xml_node(element, "source"));
        const LocalDisk *disk = path ? local_disks_find(walk->files->disks, path) : NULL;
        if (disk && disk->live_format && !strings_contain(left_out, device))
            refuse(walk, path, LOSES_SNAPSHOTS);
    }
}

static void check_snapshot(FileWalk *walk, xmlNode *snapshot)
{
    g_autofree char *name = xml_text(snapshot, "name");
    g_auto(GStrv) paths = list_local(walk, snapshot, "memory/@file");
    g_autoptr(GPtrArray) domains = xml_nodes(snapshot, "domain | inactiveDomain");
    g_autoptr(GPtrArray) sources = xml_nodes(snapshot, ".//disk//source");

    check_snapshot_disks(walk, snapshot);
    for (unsigned i = 0; i < domains->len; i++) {
        g_auto(GStrv) boot_files = list_local(walk, domains->pdata[i], DISKS_BOOT_FILES);
        strings_add_all(&paths, boot_files);
    }
    for (unsigned i = 0; i < sources->len; i++) {
        g_autofree char *path = disks_source_path(walk->host, sources->pdata[i]);
        if (is_local(walk, path))
            strings_add(&paths, path);
    }
    for (char **path = paths; path && *path; path++) {
        if (!local_disks_find(walk->files->disks, *path))
            refuse(walk, *path, "is needed by the snapshot %s, and would stay behind",
                   name ? name : "");
    }
}

/* QEMU carries the values of UEFI variables, but not the snapshots in their qcow2 file. */
static void read_snapshots(FileWalk *walk, virDomain *domain, xmlNode *current)
{
    g_auto(SnapshotSet) set = {0};
    if (walk->error || !snapshots_read(domain, SNAPSHOTS_PUBLIC, &set, &walk->error) ||
        !set.snapshots)
        return;
    for (char **path = walk->files->flattened; path && *path; path++)
        refuse(walk, *path, LOSES_SNAPSHOTS);
    if (walk->files->nvram &&
        xml_node(current, "os/*[self::nvram or self::loader][@format='qcow2']"))
        refuse(walk, walk->files->nvram, LOSES_SNAPSHOTS);
    for (char **xml = set.snapshots; *xml && !walk->error; xml++) {
        g_autoptr(xmlDoc) document = xml_parse(*xml, strlen(*xml), "domainsnapshot", &walk->error);
        if (document)
            check_snapshot(walk, xmlDocGetRootElement(document));
    }
}

LocalFiles *local_files_read(virDomain *domain, const Settings *settings, const FileReader *reader,
                             GError **error)
{
    g_autoptr(xmlDoc) current = domain_xml_fetch(domain, 0, error);
    xmlNode *root = xmlDocGetRootElement(current);
    bool running = root && xml_node(root, "@id");
    g_autoptr(xmlDoc) saved =
        running ? domain_xml_fetch(domain, VIR_DOMAIN_XML_INACTIVE, error) : NULL;
    if (!root || (running && !saved))
        return NULL;

    g_autoptr(LocalFiles) files = g_new0(LocalFiles, 1);
    files->disks = local_disk_array_new();
    files->pool_folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    FileWalk walk = {virDomainGetConnect(domain), settings, reader, .files = files};
    read_definition(&walk, root, running);
    if (saved)
        read_definition(&walk, xmlDocGetRootElement(saved), false);
    read_nvram(&walk, root, running);
    read_snapshots(&walk, domain, root);
    if (!walk.error)
        return g_steal_pointer(&files);
    g_propagate_error(error, walk.error);
    return NULL;
}

static int64_t image_bytes(const virDomainStatsRecord *record, unsigned image, const char *figure)
{
    g_autofree char *name = g_strdup_printf("block.%u.%s", image, figure);
    unsigned long long bytes = 0;
    return virTypedParamsGetULLong(record->params, record->nparams, name, &bytes) == 1
               ? (int64_t)MIN(bytes, PIB)
               : 0;
}

/* The room that a file takes is called "physical" while QEMU has it open, else "allocation". */
GArray *local_files_measure(virDomain *domain)
{
    unsigned flags =
        VIR_CONNECT_GET_ALL_DOMAINS_STATS_NOWAIT | VIR_CONNECT_GET_ALL_DOMAINS_STATS_BACKING;
    g_autoptr(StatsRecords) records = NULL;
    if (virDomainListGetStats((virDomain *[]){domain, NULL}, VIR_DOMAIN_STATS_BLOCK, &records,
                              flags) < 1)
        return NULL;

    const virDomainStatsRecord *record = records[0];
    const char *room = virDomainGetID(record->dom) == (unsigned)-1 ? "allocation" : "physical";
    g_autoptr(GArray) sizes = local_disk_array_new();
    unsigned count = 0;
    virTypedParamsGetUInt(record->params, record->nparams, "block.count", &count);
    for (unsigned i = 0; i < count; i++) {
        g_autofree char *name = g_strdup_printf("block.%u.path", i);
        const char *path = NULL;
        LocalDisk size = {.size_bytes = image_bytes(record, i, "capacity"),
                          .data_bytes = image_bytes(record, i, room)};
        if (size.size_bytes == 0 ||
            virTypedParamsGetString(record->params, record->nparams, name, &path) != 1)
            continue;
        size.path = g_canonicalize_filename(path, "/");
        g_array_append_val(sizes, size);
    }
    return sizes->len > 0 ? g_steal_pointer(&sizes) : NULL;
}

void local_files_find_size(const GArray *sizes, const char *path, VolumeInfo *info)
{
    const LocalDisk *size = local_disks_find(sizes, path);
    if (size)
        *info = (VolumeInfo){.exists = true,
                             .virtual_bytes = size->size_bytes,
                             .file_bytes = size->size_bytes,
                             .data_bytes = size->data_bytes};
}

char *local_files_target_xml(const LocalFiles *files, virDomain *domain, unsigned flags,
                             GStrv unmapped, GError **error)
{
    g_autoptr(xmlDoc) document =
        domain_xml_fetch(domain, flags | VIR_DOMAIN_XML_MIGRATABLE | VIR_DOMAIN_XML_SECURE, error);
    if (!document)
        return NULL;

    xmlNode *root = xmlDocGetRootElement(document);
    g_autoptr(GPtrArray) disks = xml_nodes(root, "devices/disk[source]");
    for (unsigned i = 0; i < disks->len; i++) {
        xmlNode *disk = disks->pdata[i];
        g_autofree char *device = xml_text(disk, "target/@dev");
        xmlNode *base = xml_node(disk, "backingStore");
        g_autofree char *path =
            disks_source_path(virDomainGetConnect(domain), xml_node(disk, "source"));
        if (base && strings_contain(files->flattened, path))
            xmlFreeNode(xmlReplaceNode(base, xmlNewNode(NULL, BAD_CAST "backingStore")));
        if (strings_contain(unmapped, device))
            xmlSetProp(xml_child_or_new(disk, "driver"), BAD_CAST "discard", BAD_CAST "unmap");
    }
    return xml_format(root);
}
