#include "control/restore.h"

#include <string.h>

#include "control/clock_jump.h"
#include "control/inventory/disk_copies.h"
#include "control/inventory/host.h"
#include "control/inventory/last_seen.h"
#include "control/inventory/protection.h"
#include "control/inventory/vm.h"
#include "control/monitor/heartbeat.h"
#include "control/monitor/held_snapshots.h"
#include "control/ops/power.h"
#include "control/queue/admission.h"
#include "control/queue/batch.h"
#include "control/queue/running.h"
#include "control/scheduler/proposals.h"
#include "control/state/schema.h"

typedef struct {
    Controller *controller;
    int64_t wall_ms;       /* see clock_jump_resume() */
    Instant then;          /* that; or when the record was made, if the clock has been set back */
    GPtrArray *operations; /* of Operation, in no batch yet */
    GPtrArray *start_requests; /* of StartRequest */
} Restoring;

static bool read_control(Restoring *restoring, G_GNUC_UNUSED const char *name, GVariant *value,
                         GError **error)
{
    return record_read(schema_control, value, restoring->controller, restoring->then, error);
}

static void read_off_times(Power *power, GVariant *value, Instant then)
{
    g_autoptr(GVariant) times = g_variant_lookup_value(value, "off_times", G_VARIANT_TYPE("ax"));

    for (size_t i = 0; times && i < g_variant_n_children(times); i++) {
        int64_t off_ms = 0;

        g_variant_get_child(times, i, "x", &off_ms);
        off_ms += then.ms - then.wall_ms;
        g_array_append_val(power->off_times_ms, off_ms);
    }
}

static bool read_rates(HostStorage *storage, GVariant *value, Instant then, GError **error)
{
    g_autoptr(GPtrArray) rates = record_items(value, "rates");

    for (guint i = 0; i < rates->len; i++) {
        MeasuredRate rate = {.to = g_strdup("")};
        bool read = record_read(measured_rate_fields, rates->pdata[i], &rate, then, error);

        host_storage_add_rate(storage, rate);
        if (!read)
            return false;
    }
    return true;
}

static bool read_host(Restoring *restoring, const char *name, GVariant *value, GError **error)
{
    Controller *controller = restoring->controller;
    InventoryHost *host = inventory_obtain_host(controller, name);
    Power *power = &host->power;
    g_autoptr(GVariant) stored_facts =
        g_variant_lookup_value(value, "facts", G_VARIANT_TYPE_VARDICT);

    if (!record_read(schema_host, value, host, restoring->then, error) ||
        !read_rates(&host->storage, value, restoring->then, error))
        return false;
    read_off_times(power, value, restoring->then);
    power_restore_host(controller, host);
    host->maintenance.since_ms = controller->now.ms;
    if (!stored_facts || host->facts)
        return true;

    g_autoptr(HostFacts) facts = record_to_host_facts(stored_facts, error);

    host_set_facts(controller, host, facts);
    return facts != NULL;
}

static bool read_vm(Restoring *restoring, const char *name, GVariant *value, GError **error)
{
    InventoryVm *vm = inventory_obtain_vm(restoring->controller, name);
    g_autoptr(GPtrArray) backoffs = record_items(value, "backoffs");

    vm->stored = true;
    for (guint i = 0; i < backoffs->len; i++) {
        Backoff backoff = {.host = g_strdup(""), .reason = g_strdup("")};
        bool read =
            record_read(schema_backoff, backoffs->pdata[i], &backoff, restoring->then, error);

        vm_add_backoff(vm, backoff);
        if (!read)
            return false;
    }
    return record_read(schema_vm, value, vm, restoring->then, error);
}

static bool read_forecast(Restoring *restoring, const char *name, GVariant *value,
                          G_GNUC_UNUSED GError **error)
{
    InventoryVm *vm = inventory_obtain_vm(restoring->controller, name);

    if (vm->forecast.observed_ms == 0)
        vm->forecast =
            forecast_from_variant(value, restoring->controller->now.utc_offset_s * SECOND_MS);
    return true;
}

static bool read_protection(Restoring *restoring, const char *name, GVariant *value, GError **error)
{
    Controller *controller = restoring->controller;

    return protection_restore(controller, inventory_obtain_vm(controller, name), value, error);
}

static bool read_snapshots(Restoring *restoring, const char *name, GVariant *value, GError **error)
{
    Controller *controller = restoring->controller;

    return held_snapshots_restore(controller, inventory_obtain_vm(controller, name), value, error);
}

static bool read_disk_copy(Restoring *restoring, G_GNUC_UNUSED const char *name, GVariant *value,
                           GError **error)
{
    return disk_copies_restore(restoring->controller, value, restoring->then, error);
}

static bool read_request(Restoring *restoring, G_GNUC_UNUSED const char *name, GVariant *value,
                         GError **error)
{
    g_autoptr(GVariant) stored_spec = g_variant_lookup_value(value, "vm", G_VARIANT_TYPE_VARDICT);

    if (!stored_spec)
        return error_set(error, ERROR_FAILED, "it names no VM");

    StartRequest *request = g_new0(StartRequest, 1);

    request->info.spec = record_to_vm_spec(stored_spec, error);
    if (!request->info.spec ||
        !record_read(schema_request, value, request, restoring->then, error)) {
        admission_free_request(request);
        return false;
    }
    g_ptr_array_add(restoring->start_requests, request);
    return true;
}

static bool is_whole(const Operation *op)
{
    const OperationInfo *info = &op->info;
    const ActionKind *kind = operation_kind(op);

    return info->id > 0 && info->to && info->reason && kind->has_vm == (info->vm && info->vm_key) &&
           kind->has_source == (info->from != NULL) &&
           (!operation_has_begun(op) || op->driver->stages[info->stage].on_answer);
}

static bool read_operation(Restoring *restoring, G_GNUC_UNUSED const char *name, GVariant *value,
                           GError **error)
{
    const char *type_name = NULL;
    ActionType type = 0;

    g_variant_lookup(value, KEY_TYPE, "&s", &type_name);
    if (!action_type_parse(type_name, &type))
        return error_set(error, ERROR_FAILED, "its \"" KEY_TYPE "\" is not understood");

    g_autoptr(Operation) op = operation_new(restoring->controller, type);
    g_autoptr(GVariant) spec = g_variant_lookup_value(value, KEY_MOVING_VM, G_VARIANT_TYPE_VARDICT);

    if (!record_read(operation_info_fields, value, &op->info, restoring->then, error) ||
        !record_read(schema_operation, value, op, restoring->then, error) ||
        !record_read(op->driver->fields, value, op->data, restoring->then, error))
        return false;
    if (!is_whole(op))
        return error_set(error, ERROR_FAILED, "it is incomplete");
    op->restored = true;
    operation_bind(restoring->controller, op);

    InventoryVm *vm = op->vm;

    g_ptr_array_add(restoring->operations, g_steal_pointer(&op));
    if (!spec || !vm || vm->spec)
        return true;
    vm->spec = record_to_vm_spec(spec, error);
    return vm->spec != NULL;
}

static bool read_report_times(Restoring *restoring, G_GNUC_UNUSED const char *name, GVariant *value,
                              G_GNUC_UNUSED GError **error)
{
    last_seen_restore_times(restoring->controller, value);
    return true;
}

static bool read_host_vms(Restoring *restoring, const char *name, GVariant *value, GError **error)
{
    return last_seen_restore_vms(restoring->controller,
                                 inventory_obtain_host(restoring->controller, name), value, error);
}

static bool read_record(Restoring *restoring, const Record *record, GError **error)
{
    static const struct {
        const char *prefix;
        const char *suffix;
        bool (*read)(Restoring *restoring, const char *name, GVariant *value, GError **error);
    } kinds[] = {
        {KEY_REPORT_TIMES, "", read_report_times},
        {KIND_CONTROL, "", read_control},
        {KIND_HOST "/", SUFFIX_VMS, read_host_vms},
        {KIND_HOST "/", "", read_host},
        {KIND_VM "/", "", read_vm},
        {KIND_FORECAST "/", "", read_forecast},
        {KIND_PROTECTION "/", SUFFIX_SNAPSHOTS, read_snapshots},
        {KIND_PROTECTION "/", "", read_protection},
        {KIND_DISK_COPY "/", "", read_disk_copy},
        {KIND_REQUEST "/", "", read_request},
        {KIND_OPERATION "/", "", read_operation},
    };
    int64_t made_ms = 0;

    if (!record->value || !g_variant_is_of_type(record->value, G_VARIANT_TYPE_VARDICT))
        return error_set(error, ERROR_FAILED, "it is not a dictionary");
    g_variant_lookup(record->value, KEY_MADE, "x", &made_ms);
    restoring->then = restoring->controller->now;
    restoring->then.wall_ms = MAX(restoring->wall_ms, made_ms);

    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (!g_str_has_prefix(record->key, kinds[i].prefix))
            continue;

        const char *rest = record->key + strlen(kinds[i].prefix);
        g_autofree char *name =
            g_str_has_suffix(rest, kinds[i].suffix)
                ? g_uri_unescape_segment(rest, rest + strlen(rest) - strlen(kinds[i].suffix), NULL)
                : NULL;

        if (name)
            return kinds[i].read(restoring, name, record->value, error);
    }
    return error_set(error, ERROR_FAILED, "it is of no known kind");
}

static void forget_stored_state(Controller *controller)
{
    GHashTableIter iterator;
    void *value = NULL;

    g_ptr_array_set_size(controller->running, 0);
    g_ptr_array_set_size(controller->batches, 0);
    g_ptr_array_set_size(controller->start_requests, 0);
    g_ptr_array_set_size(controller->disk_copies, 0);
    g_ptr_array_set_size(controller->snapshot_holders, 0);
    controller->paused = false;
    g_clear_pointer(&controller->pause_reason, g_free);
    maintenance_info_clear(&controller->maintenance.info);
    controller->maintenance = (Maintenance){.heard_ms = controller->now.ms, .blocked_ms = NEVER};
    for (guint i = 0; i < controller->vms->len; i++) {
        InventoryVm *vm = controller->vms->pdata[i];

        vm->operation = NULL;
        vm->cooldown_until_ms = LONG_AGO;
        vm->paused_by_id = 0;
        vm_forget_protection(vm);
        g_clear_pointer(&vm->snapshots, held_snapshots_free);
        vm_outdate_sums(vm);
        g_clear_pointer(&vm->backoffs, g_array_unref);
    }
    g_hash_table_iter_init(&iterator, controller->hosts_by_name);
    while (g_hash_table_iter_next(&iterator, NULL, &value))
        host_forget_stored(value);
}

static int compare_ids(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int compare_operations(const void *a, const void *b)
{
    return compare_ids((*(Operation *const *)a)->info.id, (*(Operation *const *)b)->info.id);
}

static int compare_requests(const void *a, const void *b)
{
    return compare_ids((*(StartRequest *const *)a)->info.id, (*(StartRequest *const *)b)->info.id);
}

static void take_up(const Restoring *restoring)
{
    Controller *controller = restoring->controller;
    Batch *batch = NULL;

    g_ptr_array_sort(restoring->start_requests, compare_requests);
    for (guint i = 0; i < restoring->start_requests->len; i++)
        admission_add(controller, restoring->start_requests->pdata[i]);

    g_ptr_array_sort(restoring->operations, compare_operations);
    for (guint i = 0; i < restoring->operations->len; i++) {
        Operation *op = restoring->operations->pdata[i];

        if (!batch || batch_goal(batch)->info.batch_id != op->info.batch_id) {
            batch = batch_new();
            g_ptr_array_add(controller->batches, batch);
        }
        batch_add(batch, op);
        batch->committed = op->info.stage != STAGE_PROPOSED;
        if (!batch->committed)
            proposals_restore(controller, batch);
        else if (operation_is_restart(op) && !op->vm->protection)
            operation_close(controller, op, operation_has_begun(op) ? STAGE_FAILED : STAGE_DROPPED,
                            "a backup was restored, which lacks the guest's definition");
        else if (operation_has_begun(op))
            running_resume(controller, op);
    }
}

bool restore_records(Controller *controller, const GArray *records, GError **error)
{
    g_autoptr(GPtrArray) operations = g_ptr_array_new();
    g_autoptr(GPtrArray) start_requests = g_ptr_array_new();
    Restoring restoring = {.controller = controller,
                           .wall_ms = clock_jump_resume(controller, records),
                           .operations = operations,
                           .start_requests = start_requests};
    bool whole = true;

    forget_stored_state(controller);
    /* The hosts' VM lists come last, because an open migration has a fuller spec of its VM. */
    for (int pass = 0; pass < 2; pass++) {
        for (guint i = 0; i < records->len; i++) {
            const Record *record = &g_array_index(records, Record, i);

            if (g_str_has_suffix(record->key, SUFFIX_VMS) == pass &&
                !read_record(&restoring, record, whole ? error : NULL) && whole) {
                g_prefix_error(error, "the stored record %s is damaged: ", record->key);
                whole = false;
            }
        }
    }
    protection_observe_all(controller);
    controller->last_fence_ms =
        controller->config->recovery.mode == RECOVERY_OFF ? LONG_AGO : controller->now.ms;
    take_up(&restoring);
    heartbeat_check(controller);
    discard_plan(controller);
    return whole;
}
