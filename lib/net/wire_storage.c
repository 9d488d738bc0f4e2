#include "net/wire_storage.h"

#include "net/wire_spec.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Wire__Pools, wire_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Wire__LocalDisks, wire_free)

G_STATIC_ASSERT((int)DISK_WRITABLE == WIRE__LOCAL_DISKS__KIND__WRITABLE);
G_STATIC_ASSERT((int)DISK_READ_ONLY == WIRE__LOCAL_DISKS__KIND__READ_ONLY);
G_STATIC_ASSERT((int)DISK_NVRAM == WIRE__LOCAL_DISKS__KIND__NVRAM);

GBytes *wire_storage_encode_pools(const GArray *pools)
{
    Wire__Pools wire = WIRE__POOLS__INIT;
    g_autofree Wire__Pools__Pool *items = g_new(Wire__Pools__Pool, storage_array_length(pools));
    g_autofree Wire__Pools__Pool **list = g_new(Wire__Pools__Pool *, storage_array_length(pools));
    STORAGE_EACH (const StoragePool, pool, pools) {
        Wire__Pools__Pool *item = &items[wire.n_pools];
        wire__pools__pool__init(item);
        item->name = pool->name;
        item->path = pool->path;
        item->capacity_bytes = pool->capacity_bytes;
        item->free_bytes = pool->free_bytes;
        WIRE_LEND_STRINGS(*item, volumes, pool->volumes);
        list[wire.n_pools++] = item;
    }
    wire.pools = list;
    return wire_pack(&wire.base);
}

GBytes *wire_storage_encode_disks(const GArray *disks)
{
    Wire__LocalDisks wire = WIRE__LOCAL_DISKS__INIT;
    guint count = storage_array_length(disks);
    g_autofree Wire__LocalDisks__Disk *items = g_new(Wire__LocalDisks__Disk, count);
    g_autofree Wire__LocalDisks__Disk **list = g_new(Wire__LocalDisks__Disk *, count);
    STORAGE_EACH (const LocalDisk, disk, disks) {
        Wire__LocalDisks__Disk *item = &items[wire.n_disks];
        wire__local_disks__disk__init(item);
        item->path = disk->path;
        item->kind = (Wire__LocalDisks__Kind)disk->kind;
        item->size_bytes = disk->size_bytes;
        item->data_bytes = disk->data_bytes;
        item->problem = disk->problem;
        list[wire.n_disks++] = item;
    }
    wire.disks = list;
    return wire_pack(&wire.base);
}

static bool check_path(const char *path, GError **error)
{
    g_autofree char *canonical = g_canonicalize_filename(path, "/");
    return g_str_equal(path, canonical) ||
           error_set(error, ERROR_INVALID, "a path is not absolute and canonical");
}

static bool check_pool(const Wire__Pools__Pool *wire, GError **error)
{
    return (*wire->name || error_set(error, ERROR_INVALID, "a pool's name is empty")) &&
           check_path(wire->path, error) &&
           wire_check_range("capacity_bytes", wire->capacity_bytes, 0, PIB, error) &&
           wire_check_range("free_bytes", wire->free_bytes, 0, wire->capacity_bytes, error);
}

GArray *wire_storage_decode_pools(ProtobufCBinaryData packed, GError **error)
{
    if (!wire_check_range("the size of pools", (int64_t)packed.len, 0, WIRE_MAX_POOLS_BYTES, error))
        return NULL;
    g_autoptr(Wire__Pools) wire =
        wire_unpack(&wire__pools__descriptor, packed.data, packed.len, error);
    if (!wire ||
        !wire_check_range("the number of pools", (int64_t)wire->n_pools, 0, WIRE_MAX_POOLS, error))
        return NULL;

    g_autoptr(GArray) pools = storage_pool_array_new();
    for (size_t i = 0; i < wire->n_pools; i++) {
        const Wire__Pools__Pool *item = wire->pools[i];
        if (!check_pool(item, error))
            return NULL;
        StoragePool pool = {g_strdup(item->name), g_strdup(item->path), item->capacity_bytes,
                            item->free_bytes, wire_strings(item->volumes, item->n_volumes)};
        g_array_append_val(pools, pool);
    }
    return g_steal_pointer(&pools);
}

/* What cannot be copied need not be a file. */
static bool check_disk(const Wire__LocalDisks__Disk *wire, GError **error)
{
    return (wire->problem || check_path(wire->path, error)) &&
           wire_check_range("size_bytes", wire->size_bytes, 0, PIB, error) &&
           wire_check_range("data_bytes", wire->data_bytes, 0, PIB, error);
}

GArray *wire_storage_decode_disks(ProtobufCBinaryData packed, GError **error)
{
    g_autoptr(Wire__LocalDisks) wire =
        wire_unpack(&wire__local_disks__descriptor, packed.data, packed.len, error);
    if (!wire)
        return NULL;

    g_autoptr(GArray) disks = local_disk_array_new();
    for (size_t i = 0; i < wire->n_disks; i++) {
        const Wire__LocalDisks__Disk *item = wire->disks[i];
        if (!check_disk(item, error))
            return NULL;
        LocalDisk disk = {g_strdup(item->path), (DiskKind)item->kind, item->size_bytes,
                          item->data_bytes, .problem = g_strdup(item->problem)};
        g_array_append_val(disks, disk);
    }
    return g_steal_pointer(&disks);
}
