#include "planner/ledger/disk_space.h"

#include "base/strings.h"
#include "planner/ledger/ledger_private.h"

#include <string.h>

void disk_space_init(Ledger *ledger)
{
    guint count = 0;

    for (int host = 0; host < ledger->host_count; host++) {
        ledger->hosts[host].first_disk_pool = (int)count;
        count += storage_array_length(ledger->snapshot->hosts[host].pools);
    }
    ledger->copied_bytes = g_new0(int64_t, count);
}

/* Pools of one size may well be folders of one file system, so they share a count. */
static int64_t *copied_into(const Ledger *ledger, int host, const StoragePool *pool)
{
    const StoragePool *pools = (const void *)ledger->snapshot->hosts[host].pools->data;
    int first = 0;

    while (pools[first].capacity_bytes != pool->capacity_bytes)
        first++;
    return &ledger->copied_bytes[ledger->hosts[host].first_disk_pool + first];
}

/* The disks that a move to the host copies. A plan may bring a VM back to where they are. */
static const GArray *disks_to_copy(const Ledger *ledger, int vm, int host)
{
    const Vm *given = &ledger->snapshot->vms[vm];

    return given->host == NO_HOST || given->host == host ? NULL : given->local_disks;
}

static const StoragePool *pool_for(const Ledger *ledger, const LocalDisk *disk, int host)
{
    return disk->kind == DISK_NVRAM
               ? NULL
               : storage_pool_find(ledger->snapshot->hosts[host].pools, disk->path);
}

static const StaleCopy *find_stale_copy(const Vm *vm, const LocalDisk *disk, int host)
{
    STORAGE_EACH (const StaleCopy, copy, vm->stale_copies) {
        if (copy->host == host && g_str_equal(copy->path, disk->path))
            return copy;
    }
    return NULL;
}

static bool has_file(const StoragePool *pool, const LocalDisk *disk)
{
    return strings_contain(pool->volumes, strrchr(disk->path, '/') + 1);
}

/* A read-only file that is there already is taken to be the same one; the last checks make sure. */
static int64_t bytes_needed(const Vm *vm, const LocalDisk *disk, int host, const StoragePool *pool)
{
    const StaleCopy *stale = find_stale_copy(vm, disk, host);

    if (stale)
        return MAX(disk->data_bytes - stale->data_bytes, 0);
    return disk->kind == DISK_READ_ONLY && has_file(pool, disk) ? 0 : disk->data_bytes;
}

void disk_space_count(Ledger *ledger, int vm, int host, int sign)
{
    const GArray *disks = ledger->copied_bytes ? disks_to_copy(ledger, vm, host) : NULL;

    STORAGE_EACH (const LocalDisk, disk, disks) {
        const StoragePool *pool = pool_for(ledger, disk, host);

        if (pool)
            *copied_into(ledger, host, pool) +=
                sign * bytes_needed(&ledger->snapshot->vms[vm], disk, host, pool);
    }
}

static bool lacks_certificates(const Ledger *ledger, int host)
{
    const HostFacts *facts = ledger->snapshot->hosts[host].spec->facts;

    return facts && !facts->qemu_tls;
}

/* QEMU copies a running VM's disks to an export that anyone could write to, were it not for TLS. */
static bool is_encrypted(const Ledger *ledger, int vm, int to, Refusal *refusal)
{
    int from = ledger->vms[vm].host;
    int lacking = lacks_certificates(ledger, from) ? from : to;

    return ledger->vms[vm].stopped || ledger->settings->migration.tls == MIGRATION_TLS_NEVER ||
           !local_disks_find_kind(disks_to_copy(ledger, vm, to), DISK_WRITABLE) ||
           !lacks_certificates(ledger, lacking) ||
           refuse(refusal, (Refusal){REFUSAL_COPY_NEEDS_TLS, vm, to, .other = lacking});
}

/*
 * Adds the disk to the pool's count, whether it fits or not. A pool's list of files may be out of
 * date, so an order is left to the last checks, which read it afresh.
 */
static bool add_disk(Ledger *ledger, int vm, const LocalDisk *disk, int to, Refusal *refusal)
{
    const Vm *given = &ledger->snapshot->vms[vm];
    const StoragePool *pool = pool_for(ledger, disk, to);

    if (!pool)
        return disk->kind == DISK_NVRAM ||
               refuse(refusal, (Refusal){REFUSAL_NO_POOL, vm, to, .text = disk->path});

    int64_t *copied_bytes = copied_into(ledger, to, pool);
    int64_t need_bytes = bytes_needed(given, disk, to, pool);
    int64_t have_bytes =
        pool->free_bytes - storage_margin_bytes(pool->capacity_bytes) - *copied_bytes;

    *copied_bytes += need_bytes;
    if (disk->kind == DISK_WRITABLE && !ledger->by_operator && has_file(pool, disk) &&
        !find_stale_copy(given, disk, to))
        return refuse(refusal, (Refusal){REFUSAL_FILE_EXISTS, vm, to, .text = disk->path});
    return need_bytes <= MAX(have_bytes, 0) ||
           refuse(refusal, (Refusal){REFUSAL_DISK_SPACE, vm, to, .need = (double)need_bytes,
                                     .have = (double)MAX(have_bytes, 0), .text = pool->name});
}

bool disk_space_admits(Ledger *ledger, const MoveGroup *group, int to, Refusal *refusal)
{
    bool admits = true;

    for (int n = 0; n < group->count; n++) {
        int vm = move_group_vm(group, n);
        const GArray *disks = disks_to_copy(ledger, vm, to);

        admits = admits && (!disks || is_encrypted(ledger, vm, to, refusal));
        STORAGE_EACH (const LocalDisk, disk, disks)
            admits &= add_disk(ledger, vm, disk, to, admits ? refusal : NULL);
    }
    for (int n = 0; n < group->count; n++)
        disk_space_count(ledger, move_group_vm(group, n), to, -1);
    return admits;
}
