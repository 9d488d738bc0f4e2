#include "control/inventory/rates.h"

#include "control/state/persist.h"

#define MIN_SAMPLES 4  /* of progress, which is two seconds */
#define MAX_TARGETS 16 /* that are remembered for each source */
#define NEW_WEIGHT 0.5

/* Without `migration.timeout`, the time allowed is a base plus this many copies of each. */
#define MEMORY_COPIES 8
#define DISK_COPIES 4
#define BASE_TIMEOUT_MS (2 * MINUTE_MS)
#define ASSUMED_BYTES_PER_S (100 * MIB)

/* A speed that was measured under another limit says little about the present one. */
static bool is_current(const Controller *controller, const MeasuredRate *rate)
{
    return rate->limit_bytes_per_s == controller->settings->migration.bandwidth_bytes_per_s;
}

static int find_rate(const InventoryHost *from, const InventoryHost *to)
{
    for (guint i = 0; i < storage_array_length(from->storage.rates); i++) {
        if (g_str_equal(g_array_index(from->storage.rates, MeasuredRate, i).to, to->name))
            return (int)i;
    }
    return -1;
}

static int64_t measured_bytes_per_s(const Controller *controller, const Operation *op)
{
    int index = op->from ? find_rate(op->from, op->to) : -1;
    const MeasuredRate *rate =
        index < 0 ? NULL : &g_array_index(op->from->storage.rates, MeasuredRate, index);

    return rate && is_current(controller, rate) ? rate->bytes_per_s : 0;
}

void rates_learn(Controller *controller, const Operation *op)
{
    if (op->offline || op->rate_samples < MIN_SAMPLES)
        return;

    double mean = op->rate_sum / op->rate_samples;
    double before = (double)measured_bytes_per_s(controller, op);
    int index = find_rate(op->from, op->to);

    if (index >= 0 || storage_array_length(op->from->storage.rates) == MAX_TARGETS)
        g_array_remove_index(op->from->storage.rates, MAX(index, 0));
    host_storage_add_rate(
        &op->from->storage,
        (MeasuredRate){g_strdup(op->to->name),
                       (int64_t)(before > 0 ? before + NEW_WEIGHT * (mean - before) : mean),
                       op->config->settings->migration.bandwidth_bytes_per_s});
    persist_mark_host(controller, op->from);
}

GArray *rates_list(const Controller *controller, const InventoryHost *from)
{
    GArray *list = NULL;

    STORAGE_EACH (const MeasuredRate, rate, from->storage.rates) {
        const InventoryHost *to = g_hash_table_lookup(controller->hosts_by_name, rate->to);

        if (!to || !to->config || !is_current(controller, rate) || rate->bytes_per_s <= 0)
            continue;
        if (!list)
            list = g_array_new(false, false, sizeof(MigrationRate));
        g_array_append_val(list, ((MigrationRate){to->index, rate->bytes_per_s}));
    }
    return list;
}

static int64_t time_to_copy_ms(int64_t bytes, int64_t bytes_per_s)
{
    return MIN(bytes / bytes_per_s, 365 * DAY_MS / SECOND_MS) * SECOND_MS;
}

/*
 * A fast link counts as half as fast, because other moves may come to share it. Disks are taken to
 * be no faster than the assumed speed, whatever the link, and their holes take time too.
 */
int64_t rates_allowed_ms(const Controller *controller, const Operation *op)
{
    const MigrationSettings *settings = &controller->settings->migration;
    int64_t measured = measured_bytes_per_s(controller, op);
    int64_t rate =
        measured > 0 ? MAX(measured / 2, MIN(measured, ASSUMED_BYTES_PER_S)) : ASSUMED_BYTES_PER_S;
    int64_t disk_bytes = op->copies ? local_disks_size_bytes(op->vm->local_disks) : 0;

    if (settings->timeout_ms > 0)
        return settings->timeout_ms;
    if (settings->bandwidth_bytes_per_s > 0)
        rate = MIN(rate, settings->bandwidth_bytes_per_s);
    return BASE_TIMEOUT_MS + MEMORY_COPIES * time_to_copy_ms(op->vm->spec->memory_bytes, rate) +
           DISK_COPIES * time_to_copy_ms(disk_bytes, MIN(rate, ASSUMED_BYTES_PER_S));
}
