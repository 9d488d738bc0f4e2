#include "model/storage.h"

#include <string.h>

#include "base/units.h"

#define MARGIN_PERCENT 10
#define MAX_MARGIN_BYTES (20 * GIB)

const char *const disk_kind_names[] = {"writable", "read-only", "nvram", NULL};

void local_disk_clear(LocalDisk *disk)
{
    g_free(disk->path);
    g_free(disk->problem);
}

void storage_pool_clear(StoragePool *pool)
{
    g_free(pool->name);
    g_free(pool->path);
    g_strfreev(pool->volumes);
}

void stale_copy_clear(StaleCopy *copy)
{
    g_free(copy->path);
}

static GArray *array_new(guint item_size, GDestroyNotify clear)
{
    GArray *array = g_array_new(false, true, item_size);

    g_array_set_clear_func(array, clear);
    return array;
}

GArray *local_disk_array_new(void)
{
    return array_new(sizeof(LocalDisk), (GDestroyNotify)local_disk_clear);
}

GArray *storage_pool_array_new(void)
{
    return array_new(sizeof(StoragePool), (GDestroyNotify)storage_pool_clear);
}

GArray *stale_copy_array_new(void)
{
    return array_new(sizeof(StaleCopy), (GDestroyNotify)stale_copy_clear);
}

void storage_array_set(GArray **held, GArray *array)
{
    if (*held == array)
        return;
    g_clear_pointer(held, g_array_unref);
    *held = array ? g_array_ref(array) : NULL;
}

const LocalDisk *local_disks_find(const GArray *disks, const char *path)
{
    STORAGE_EACH (const LocalDisk, disk, disks) {
        if (g_str_equal(disk->path, path))
            return disk;
    }
    return NULL;
}

const LocalDisk *local_disks_find_kind(const GArray *disks, DiskKind kind)
{
    STORAGE_EACH (const LocalDisk, disk, disks) {
        if (disk->kind == kind)
            return disk;
    }
    return NULL;
}

const LocalDisk *local_disks_find_problem(const GArray *disks)
{
    STORAGE_EACH (const LocalDisk, disk, disks) {
        if (disk->problem)
            return disk;
    }
    return NULL;
}

int64_t local_disks_data_bytes(const GArray *disks)
{
    int64_t bytes = 0;

    STORAGE_EACH (const LocalDisk, disk, disks)
        bytes = MIN(bytes + disk->data_bytes, PIB);
    return bytes;
}

int64_t local_disks_size_bytes(const GArray *disks)
{
    int64_t bytes = 0;

    STORAGE_EACH (const LocalDisk, disk, disks)
        bytes = MIN(bytes + MAX(disk->size_bytes, disk->data_bytes), PIB);
    return bytes;
}

const StoragePool *storage_pool_find(const GArray *pools, const char *path)
{
    const char *slash = strrchr(path, '/');
    size_t length = slash ? (size_t)(slash - path) : 0;

    STORAGE_EACH (const StoragePool, pool, pools) {
        if (slash && strncmp(pool->path, path, length) == 0 && pool->path[length] == '\0')
            return pool;
    }
    return NULL;
}

int64_t storage_margin_bytes(int64_t capacity_bytes)
{
    return MIN(capacity_bytes / 100 * MARGIN_PERCENT, MAX_MARGIN_BYTES);
}
