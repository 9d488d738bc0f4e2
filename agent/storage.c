#include "agent/storage.h"

#include "base/strings.h"
#include "net/wire_storage.h"
#include "virt/local_files.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#define SIGNIFICANT_BITS 6
#define BLOCK_BYTES 512           /* the unit of st_blocks */
#define MAX_NAMES_BYTES (1 * MIB) /* of volumes; placerd finds any others just before a move */

typedef struct {
    virDomain *domain;
    QemuQueries *queries;
    bool incomplete;
} FileSources;

static int64_t rounding_step(int64_t bytes)
{
    return INT64_C(1) << MAX((int)g_bit_storage((gulong)(bytes / KIB)) + 10 - SIGNIFICANT_BITS, 0);
}

static int64_t round_down(int64_t bytes)
{
    return bytes - bytes % rounding_step(bytes);
}

static int64_t round_up(int64_t bytes)
{
    return MIN(round_down(bytes + rounding_step(bytes) - 1), PIB);
}

static bool fits_wire(const char *text)
{
    return strlen(text) <= WIRE_MAX_TEXT_BYTES && g_utf8_validate(text, -1, NULL);
}

static GStrv list_volumes(virConnect *connection, const char *name, int64_t *left_bytes)
{
    g_autoptr(virStoragePool) pool = virStoragePoolLookupByName(connection, name);
    g_autofree char **names = g_new0(char *, WIRE_MAX_ITEMS + 1);
    if (!pool || virStoragePoolListVolumes(pool, names, WIRE_MAX_ITEMS) <= 0)
        return NULL;

    g_autoptr(GStrvBuilder) volumes = g_strv_builder_new();
    strings_sort(names);
    for (char **volume = names; *volume; volume++) {
        *left_bytes -= (int64_t)strlen(*volume) + 1;
        if (*left_bytes >= 0 && fits_wire(*volume))
            g_strv_builder_add(volumes, *volume);
        g_free(*volume);
    }
    return g_strv_builder_end(volumes);
}

/*
 * libvirt counts the blocks that are reserved for root as free, although QEMU cannot use them. The
 * folder is the same file system here as for libvirtd if it has the same size.
 */
static int64_t usable_bytes(const StoragePool *pool)
{
    struct statvfs system;
    if (statvfs(pool->path, &system) < 0 ||
        (int64_t)(system.f_blocks * system.f_frsize) != pool->capacity_bytes)
        return pool->free_bytes;
    return MIN((int64_t)(system.f_bavail * system.f_frsize), pool->capacity_bytes);
}

GBytes *storage_read_pools(virConnect *connection, const Settings *settings)
{
    g_autoptr(GArray) pools = pools_read_local(connection, settings, NULL);
    int64_t left_bytes = MAX_NAMES_BYTES;
    for (guint i = storage_array_length(pools); i-- > 0;) {
        const StoragePool *pool = &g_array_index(pools, StoragePool, i);
        if (i >= WIRE_MAX_POOLS || !fits_wire(pool->name) || !fits_wire(pool->path))
            g_array_remove_index(pools, i);
    }
    STORAGE_EACH (StoragePool, pool, pools) {
        pool->free_bytes = round_down(usable_bytes(pool));
        pool->capacity_bytes = round_up(pool->capacity_bytes);
        pool->volumes = list_volumes(connection, pool->name, &left_bytes);
    }
    return wire_storage_encode_pools(pools);
}

static GArray *measure_images(FileSources *sources)
{
    char uuid[VIR_UUID_STRING_BUFLEN] = "";
    if (virDomainGetID(sources->domain) == (unsigned)-1)
        return local_files_measure(sources->domain);

    virDomainGetUUIDString(sources->domain, uuid);
    GArray *sizes = qemu_queries_sizes(sources->queries, uuid);
    sources->incomplete |= !sizes;
    return sizes;
}

/* libvirt knows a file only as a volume of a pool or as a disk. A kernel is seldom either. */
static bool read_file(void *data, const char *path, VolumeInfo *info, GError **error G_GNUC_UNUSED)
{
    FileSources *sources = data;
    g_autoptr(virStorageVol) volume =
        virStorageVolLookupByPath(virDomainGetConnect(sources->domain), path);
    if (volume && volume_read(volume, info, NULL))
        return true;

    g_autoptr(GArray) sizes = measure_images(sources);
    struct stat file;
    local_files_find_size(sizes, path, info);
    if (!info->exists && stat(path, &file) == 0)
        *info = (VolumeInfo){.exists = true,
                             .is_special = !S_ISREG(file.st_mode),
                             .file_bytes = MIN(file.st_size, PIB),
                             .data_bytes = MIN(file.st_blocks * BLOCK_BYTES, PIB)};
    return true;
}

/* A list that the daemon would reject is left out, so the VM's local disks keep it where it is. */
GBytes *storage_read_disks(virDomain *domain, const Settings *settings, QemuQueries *queries,
                           bool *incomplete, GError **error)
{
    FileSources sources = {.domain = domain, .queries = queries};
    g_autoptr(LocalFiles) files = local_files_read(
        domain, settings, &(FileReader){read_file, &sources, .sees_all = false}, error);
    if (!files)
        return NULL;

    *incomplete = sources.incomplete;
    STORAGE_EACH (LocalDisk, disk, files->disks)
        disk->data_bytes = round_up(disk->data_bytes);
    g_autoptr(GBytes) packed = wire_storage_encode_disks(files->disks);
    g_autoptr(GArray) accepted = wire_storage_decode_disks(wire_lend_bytes(packed), NULL);
    return accepted ? g_steal_pointer(&packed) : wire_storage_encode_disks(NULL);
}
