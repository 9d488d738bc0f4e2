#include "control/clock_jump.h"

#include "control/inventory/disk_copies.h"
#include "control/queue/operation.h"
#include "control/state/persist.h"
#include "control/state/schema.h"

#define MAX_GAP_MS (7 * DAY_MS)

/* The control record is stored every few minutes and at a stop, so it dates the whole state. */
int64_t clock_jump_resume(Controller *controller, const GArray *records)
{
    Instant now = controller->now;
    int64_t stored_wall_ms = now.wall_ms;

    for (guint i = 0; i < records->len; i++) {
        const Record *record = &g_array_index(records, Record, i);

        if (g_str_equal(record->key, KIND_CONTROL) && record->value &&
            g_variant_is_of_type(record->value, G_VARIANT_TYPE_VARDICT))
            g_variant_lookup(record->value, KEY_MADE, "x", &stored_wall_ms);
    }

    int64_t wall_ms = ABS(now.wall_ms - stored_wall_ms) > MAX_GAP_MS ? stored_wall_ms : now.wall_ms;

    controller->stored_offset_ms = wall_ms - now.ms;
    return wall_ms;
}

static void save_deadlines(Controller *controller)
{
    GHashTableIter hosts;

    controller->unsaved = true;
    g_hash_table_iter_init(&hosts, controller->hosts_by_name);
    for (void *host; g_hash_table_iter_next(&hosts, NULL, &host);)
        persist_mark_host(controller, host);
    for (guint i = 0; i < controller->vms->len; i++) {
        InventoryVm *vm = controller->vms->pdata[i];

        if (vm->stored)
            persist_mark_vm(controller, vm);
    }
    for (guint i = 0; i < controller->start_requests->len; i++)
        persist_save_request(controller, controller->start_requests->pdata[i]);
    for (guint i = 0; i < controller->running->len; i++)
        operation_save(controller, controller->running->pdata[i]);
    for (guint i = 0; i < controller->disk_copies->len; i++)
        disk_copy_save(controller, controller->disk_copies->pdata[i]);
}

void clock_jump_check(Controller *controller)
{
    int64_t offset_ms = controller->now.wall_ms - controller->now.ms;
    int64_t jump_ms = offset_ms - controller->stored_offset_ms;

    if (ABS(jump_ms) <= MAX_GAP_MS || !persist_is_enabled(controller))
        return;
    effects_notice(controller->effects, LEVEL_WARNING, "warning", NULL, NULL,
                   "the clock is %s %s the stored state, which does not count against any deadline",
                   units_duration(ABS(jump_ms)).text, jump_ms > 0 ? "ahead of" : "behind");
    controller->stored_offset_ms = offset_ms;
    save_deadlines(controller);
}
