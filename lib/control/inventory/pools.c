#include "control/inventory/pools.h"

#include <string.h>

#include "control/inventory/host.h"
#include "control/state/gate.h"

#define REFRESH_MS (5 * MINUTE_MS)
#define MIN_REFRESH_MS (2 * SECOND_MS) /* for a script that gives many orders */

static void refresh(Controller *controller, InventoryHost *host)
{
    if (storage_array_length(host->storage.pools) == 0 ||
        !host_is_reporting(host, controller->now.ms) || !gate_check(controller, GATE_PROTECT, NULL))
        return;

    Command *command = controller_command(controller, COMMAND_REFRESH_POOLS);

    command->to = g_strdup(host->name);
    command->config = control_config_ref(controller->config);
    host->storage.refreshed_ms = controller->now.ms;
    host->storage.refresh_due_ms = controller->now.ms + REFRESH_MS;
}

void pools_refresh_all(Controller *controller)
{
    for (guint i = 0; i < controller->hosts->len; i++) {
        InventoryHost *host = controller->hosts->pdata[i];

        if (controller->now.ms >= host->storage.refreshed_ms + MIN_REFRESH_MS)
            refresh(controller, host);
    }
}

static bool may_copy_unasked(const Controller *controller)
{
    if (controller->settings->migration.copy_storage != COPY_STORAGE_NEVER)
        return true;
    for (guint i = 0; i < controller->hosts->len; i++) {
        if (((const InventoryHost *)controller->hosts->pdata[i])->drain_copies)
            return true;
    }
    return false;
}

void pools_take_report(Controller *controller, InventoryHost *host, const Report *report)
{
    HostStorage *storage = &host->storage;

    if (report->sampled_ms >= storage->changed_ms)
        storage_array_set(&storage->pools, report->pools);
    if (!storage->pools || controller->now.ms < storage->refresh_due_ms)
        return;
    storage->refresh_due_ms = controller->now.ms + REFRESH_MS;
    if (may_copy_unasked(controller))
        refresh(controller, host);
}

/* Replaces the host's pools by a copy that may be changed. Returns the one that holds `path`. */
static StoragePool *change_pool(Controller *controller, InventoryHost *host, const char *path)
{
    if (!storage_pool_find(host->storage.pools, path))
        return NULL;

    g_autoptr(GArray) before = host->storage.pools;

    host->storage.pools = storage_pool_array_new();
    host->storage.changed_ms = controller->now.ms;
    STORAGE_EACH (const StoragePool, pool, before) {
        StoragePool copy = {g_strdup(pool->name), g_strdup(pool->path), pool->capacity_bytes,
                            pool->free_bytes, g_strdupv(pool->volumes)};

        g_array_append_val(host->storage.pools, copy);
    }
    return (StoragePool *)storage_pool_find(host->storage.pools, path);
}

void pools_note_file(Controller *controller, InventoryHost *host, const char *path,
                     int64_t data_bytes)
{
    StoragePool *pool = change_pool(controller, host, path);

    if (!pool)
        return;
    pool->free_bytes = MAX(pool->free_bytes - data_bytes, 0);
    strings_add(&pool->volumes, strrchr(path, '/') + 1);
}

void pools_note_removal(Controller *controller, InventoryHost *host, const char *path,
                        int64_t data_bytes)
{
    StoragePool *pool = change_pool(controller, host, path);

    if (pool && strings_remove(&pool->volumes, strrchr(path, '/') + 1))
        pool->free_bytes = MIN(pool->free_bytes + data_bytes, pool->capacity_bytes);
}
