#include "virt/copy_check.h"

#include "base/strings.h"
#include "base/units.h"
#include "virt/qcow2.h"
#include "virt/volume_stream.h"

#define refuse(error, ...) error_set(error, ERROR_REFUSED, __VA_ARGS__)

#define FIRST_COMPARED_BYTES (16 * MIB) /* the move itself compares the rest */

typedef struct {
    virDomain *domain;
    const Settings *settings;
    Folders *folders;
} SourceFiles;

/* A shared base is only measured, and QEMU does that without a look at all of its folder. */
static bool read_source_file(void *data, const char *path, VolumeInfo *info, GError **error)
{
    SourceFiles *source = data;
    if (!settings_storage_root(source->settings, path))
        return volume_read_path(source->folders, path, info, error);

    g_autoptr(GArray) sizes = local_files_measure(source->domain);
    local_files_find_size(sizes, path, info);
    return true;
}

/* libvirt does not report a data file, or the snapshots that qemu-img makes. */
static bool check_header(Folders *folders, const LocalDisk *disk, GError **error)
{
    g_autoptr(virStorageVol) volume = volume_get(folders, disk->path, "source", error);
    Qcow2Header header;
    if (!volume || !volume_read_start(volume, &header, sizeof header, error))
        return false;

    const char *problem = NULL;
    if (!qcow2_is_header(&header))
        problem = "is not the qcow2 image that its definition says";
    else if (GUINT32_FROM_BE(header.version) >= 3 &&
             GUINT64_FROM_BE(header.incompatible_features) & QCOW2_DATA_FILE)
        problem = "has a data file";
    else if (disk->live_format && header.snapshot_count != 0)
        problem = "has internal snapshots, which a live copy would lose";
    return !problem || refuse(error, "the guest's file %s %s", disk->path, problem);
}

LocalFiles *copy_check_source(virDomain *domain, const Settings *settings, FolderRefresh refresh,
                              GError **error)
{
    g_autoptr(Folders) folders = folders_new(virDomainGetConnect(domain), refresh);
    SourceFiles source = {domain, settings, folders};
    FileReader reader = {read_source_file, &source, .sees_all = true};
    g_autoptr(LocalFiles) files = local_files_read(domain, settings, &reader, error);
    if (!files)
        return NULL;

    const LocalDisk *refused = local_disks_find_problem(files->disks);
    if (refused) {
        refuse(error, "the guest's file %s %s", refused->path, refused->problem);
        return NULL;
    }
    STORAGE_EACH (const LocalDisk, disk, files->disks) {
        if (strings_contain(files->qcow2, disk->path) && !check_header(folders, disk, error))
            return NULL;
    }
    return g_steal_pointer(&files);
}

static bool check_pools(const LocalFiles *files, const GArray *pools, GError **error)
{
    for (char **name = files->pools; name && *name; name++) {
        const char *folder = g_hash_table_lookup(files->pool_folders, *name);
        bool found = false;
        STORAGE_EACH (const StoragePool, pool, pools)
            found |= g_str_equal(pool->name, *name) && g_str_equal(pool->path, folder);
        if (!found)
            return refuse(error, "the target has no active directory pool %s at %s", *name, folder);
    }
    return true;
}

/* Pools of equal capacity are taken to be on one file system, and so to share their room. */
static int64_t sum_for_pool(const GArray *pools, const StoragePool *pool, const GArray *disks)
{
    int64_t bytes = 0;
    STORAGE_EACH (const LocalDisk, disk, disks) {
        const StoragePool *its = storage_pool_find(pools, disk->path);
        if (its && its->capacity_bytes == pool->capacity_bytes)
            bytes = MIN(bytes + disk->data_bytes, PIB);
    }
    return bytes;
}

bool copy_check_room(const GArray *pools, const GArray *disks, const GArray *incoming,
                     GError **error)
{
    STORAGE_EACH (const LocalDisk, disk, disks) {
        const StoragePool *pool = storage_pool_find(pools, disk->path);
        if (!pool && disk->kind == DISK_NVRAM)
            continue;
        if (!pool)
            return refuse(error, "the target has no active directory pool for %s", disk->path);

        int64_t needed_bytes = sum_for_pool(pools, pool, disks);
        int64_t held_bytes =
            sum_for_pool(pools, pool, incoming) + storage_margin_bytes(pool->capacity_bytes);
        if (needed_bytes + held_bytes > pool->free_bytes)
            return refuse(error,
                          "the pool %s on the target has no room for %s: it has %s free, of which "
                          "%s is for its margin and other copies",
                          pool->name, units_size(needed_bytes).text,
                          units_size(pool->free_bytes).text, units_size(held_bytes).text);
    }
    return true;
}

static bool starts_the_same(Folders *source, virStorageVol *theirs, const char *path, bool *same,
                            GError **error)
{
    g_autoptr(virStorageVol) ours = volume_get(source, path, "source", error);
    g_auto(VolumeInfo) our_info = {0};
    g_auto(VolumeInfo) their_info = {0};
    if (!ours || !volume_read(ours, &our_info, error) || !volume_read(theirs, &their_info, error))
        return false;
    *same = !their_info.is_special && our_info.file_bytes == their_info.file_bytes;
    return !*same || volume_compare(ours, theirs, MIN(our_info.file_bytes, FIRST_COMPARED_BYTES),
                                    NULL, same, error);
}

static void add_to_manifest(Manifest *manifest, const LocalDisk *disk)
{
    LocalDisk copy = *disk;
    copy.path = g_strdup(disk->path);
    g_array_append_val(manifest->disks, copy);
}

static bool find_on_target(Folders *target, const char *path, virStorageVol **volume,
                           GError **error)
{
    if (folders_find(target, path, volume, error))
        return true;
    g_prefix_error(error, "on the target, ");
    return false;
}

/* A file that another move is still filling may already look the same. */
static bool check_file(const LocalDisk *disk, Folders *source, Folders *target,
                       const GArray *incoming, Manifest *manifest, GError **error)
{
    g_autoptr(virStorageVol) existing = NULL;
    bool same = false;
    if (local_disks_find(incoming, disk->path))
        return refuse(error, "another move is copying %s to the target", disk->path);
    if (!find_on_target(target, disk->path, &existing, error))
        return false;
    if (!existing) {
        add_to_manifest(manifest, disk);
        return true;
    }
    if (disk->kind != DISK_READ_ONLY)
        return refuse(error, "the target already has a file %s", disk->path);
    if (!starts_the_same(source, existing, disk->path, &same, error))
        return false;
    if (!same)
        return refuse(error, "the target already has a file %s, with other contents", disk->path);
    strings_add(&manifest->present, disk->path);
    return true;
}

/* The target's libvirt makes the file. It is listed so that the source's can be removed later. */
static bool check_live_nvram(const LocalFiles *files, Folders *source, Folders *target,
                             Manifest *manifest, GError **error)
{
    g_autoptr(virStorageVol) existing = NULL;
    g_auto(VolumeInfo) info = {0};
    if (!files->nvram || !files->devices)
        return true;
    if (!find_on_target(target, files->nvram, &existing, error) ||
        !volume_read_path(source, files->nvram, &info, error))
        return false;
    if (!existing)
        add_to_manifest(manifest,
                        &(LocalDisk){files->nvram, DISK_NVRAM, .size_bytes = info.file_bytes,
                                     .data_bytes = info.data_bytes});
    return true;
}

/* A compressed image grows as it is copied. It may use up half of its pool's margin. */
static int64_t find_spare_bytes(const GArray *pools, const GArray *disks, const GArray *incoming)
{
    int64_t spare_bytes = PIB;
    STORAGE_EACH (const LocalDisk, disk, disks) {
        const StoragePool *pool = storage_pool_find(pools, disk->path);
        if (pool && disk->live_format)
            spare_bytes = MIN(spare_bytes, pool->free_bytes - sum_for_pool(pools, pool, disks) -
                                               sum_for_pool(pools, pool, incoming) -
                                               storage_margin_bytes(pool->capacity_bytes) / 2);
    }
    return spare_bytes;
}

bool copy_check_target(const LocalFiles *files, virConnect *source, virConnect *target,
                       const Settings *settings, const GArray *incoming, Manifest *manifest,
                       GError **error)
{
    g_autoptr(GArray) pools = pools_read_local(target, settings, error);
    if (!pools || !check_pools(files, pools, error))
        return false;

    g_autoptr(Folders) ours = folders_new(source, REFRESH_ALWAYS);
    g_autoptr(Folders) theirs = folders_new(target, REFRESH_ALWAYS);
    STORAGE_EACH (const LocalDisk, disk, files->disks) {
        if (disk->kind == DISK_WRITABLE && !storage_pool_find(pools, disk->path))
            return refuse(error, "the target has no active directory pool for %s", disk->path);
        if (!check_file(disk, ours, theirs, incoming, manifest, error))
            return false;
    }
    if (!check_live_nvram(files, ours, theirs, manifest, error))
        return false;

    g_autoptr(GArray) refreshed = pools_read_local(target, settings, error);
    manifest->spare_bytes = find_spare_bytes(refreshed, manifest->disks, incoming);
    return refreshed && copy_check_room(refreshed, manifest->disks, incoming, error);
}

static bool is_listed(const LocalDisk *disk, const Manifest *manifest)
{
    const LocalDisk *listed = local_disks_find(manifest->disks, disk->path);
    if (!listed)
        return disk->kind == DISK_READ_ONLY && strings_contain(manifest->present, disk->path);
    return listed->kind == disk->kind && listed->size_bytes == disk->size_bytes &&
           g_strcmp0(listed->live_format, disk->live_format) == 0;
}

bool copy_check_unchanged(const LocalFiles *files, const Manifest *manifest, GError **error)
{
    STORAGE_EACH (const LocalDisk, disk, files->disks) {
        if (!is_listed(disk, manifest))
            return refuse(
                error,
                "the guest's file %s has been attached or resized since the move was checked",
                disk->path);
    }
    STORAGE_EACH (const LocalDisk, disk, manifest->disks) {
        if (!local_disks_find(files->disks, disk->path) && g_strcmp0(disk->path, files->nvram) != 0)
            return refuse(error, "the guest's file %s has been detached since the move was checked",
                          disk->path);
    }
    return true;
}
