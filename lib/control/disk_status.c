/* The view of interface/disk_status.h. */
#include "control/interface/disk_status.h"

#include "control/inventory/disk_copies.h"
#include "control/monitor/leftovers.h"

static void clear_copy_status(void *data)
{
    g_free(((CopyStatus *)data)->note);
}

static CopyStatus copy_status(const Controller *controller, const DiskCopy *copy, Instant now)
{
    const InventoryHost *holder = disk_copy_holder(controller, copy);
    int64_t offset_ms = now.wall_ms - now.ms;

    return (CopyStatus){
        .state = copy->state,
        .kind = copy->kind,
        .operation_id = copy->operation_id,
        .vm = copy->vm,
        .path = copy->path,
        .from = copy->from,
        .to = copy->to,
        .host = holder ? holder->name : disk_copy_holder_name(copy),
        .data_bytes = copy->data_bytes,
        .since_wall_ms = copy->since_ms + offset_ms,
        .remove_wall_ms =
            copy->state == COPY_STALE ? leftovers_due_ms(controller, copy) + offset_ms : 0,
        .note = leftovers_why_kept(controller, copy, now.ms),
    };
}

DiskStatus *controller_disks(const Controller *controller, Instant now)
{
    DiskStatus *status = g_new(DiskStatus, 1);
    g_autofree guint *first_pool = g_new(guint, controller->hosts->len);

    status->pools = g_array_new(false, false, sizeof(PoolStatus));
    status->copies = g_array_new(false, false, sizeof(CopyStatus));
    g_array_set_clear_func(status->copies, clear_copy_status);
    for (guint i = 0; i < controller->hosts->len; i++) {
        const InventoryHost *host = controller->hosts->pdata[i];

        first_pool[i] = status->pools->len;
        STORAGE_EACH (const StoragePool, pool, host->storage.pools)
            g_array_append_val(status->pools, ((PoolStatus){.host = host->name, .pool = pool}));
    }
    for (guint i = 0; i < controller->disk_copies->len; i++) {
        const DiskCopy *copy = controller->disk_copies->pdata[i];
        const InventoryHost *holder = disk_copy_holder(controller, copy);
        const GArray *pools = holder ? holder->storage.pools : NULL;
        const StoragePool *pool = storage_pool_find(pools, copy->path);
        CopyStatus entry = copy_status(controller, copy, now);

        g_array_append_val(status->copies, entry);
        if (!holder || !pool)
            continue;

        PoolStatus *sums = &g_array_index(status->pools, PoolStatus, first_pool[holder->index]) +
                           (pool - (const StoragePool *)(void *)pools->data);

        *(copy->state == COPY_IN_FLIGHT ? &sums->incoming_bytes : &sums->stale_bytes) +=
            copy->data_bytes;
    }
    return status;
}
