#include "control/state/persist.h"

#include <inttypes.h>

#include "control/state/gate.h"
#include "control/state/schema.h"

bool persist_is_enabled(const Controller *controller)
{
    return !controller->config->ephemeral && gate_check(controller, GATE_LEAD, NULL);
}

static void put_record(Controller *controller, Record record, GVariantBuilder *dictionary)
{
    if (dictionary) {
        record_add(dictionary, KEY_MADE, g_variant_new_int64(controller->now.wall_ms));
        record.value = g_variant_ref_sink(record_end(dictionary));
    }
    g_array_append_val(controller->effects->records, record);
}

void persist_put(Controller *controller, char *key, GVariantBuilder *dictionary)
{
    put_record(controller, (Record){.key = key}, dictionary);
}

void persist_put_local(Controller *controller, char *key, GVariantBuilder *dictionary)
{
    put_record(controller, (Record){.key = key, .local = true}, dictionary);
}

char *persist_key(const char *kind, const char *name)
{
    g_autofree char *escaped = g_uri_escape_string(name, NULL, false);

    return g_strconcat(kind, "/", escaped, NULL);
}

char *persist_numbered_key(const char *kind, int64_t id)
{
    return g_strdup_printf("%s/%" PRId64, kind, id);
}

int64_t persist_next_id(Controller *controller)
{
    controller->unsaved = true;
    return ++controller->last_id;
}

void persist_mark_host(Controller *controller, InventoryHost *host)
{
    if (!host->unsaved)
        g_ptr_array_add(controller->unsaved_hosts, host);
    host->unsaved = true;
}

void persist_mark_vm(Controller *controller, InventoryVm *vm)
{
    if (!vm->unsaved)
        g_ptr_array_add(controller->unsaved_vms, vm);
    vm->unsaved = true;
}

static GVariant *write_rates(const HostStorage *storage, Instant now)
{
    GVariantBuilder rates = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("aa{sv}"));

    STORAGE_EACH (const MeasuredRate, rate, storage->rates)
        g_variant_builder_add_value(&rates,
                                    record_end(record_write(measured_rate_fields, rate, now)));
    return g_variant_builder_end(&rates);
}

static void save_host(Controller *controller, const InventoryHost *host)
{
    Instant now = controller->now;
    GVariantBuilder *dictionary = record_write(schema_host, host, now);
    GVariantBuilder times = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("ax"));

    for (guint i = 0; i < host->power.off_times_ms->len; i++) {
        int64_t off_ms = g_array_index(host->power.off_times_ms, int64_t, i);

        g_variant_builder_add(&times, "x", off_ms - now.ms + now.wall_ms);
    }
    record_add(dictionary, "off_times", g_variant_builder_end(&times));
    if (host->storage.rates)
        record_add(dictionary, "rates", write_rates(&host->storage, now));
    if (host->facts && host->power.state != POWER_ON)
        record_add(dictionary, "facts", record_from_host_facts(host->facts));
    persist_put(controller, persist_key(KIND_HOST, host->name), dictionary);
}

static void save_vm(Controller *controller, const InventoryVm *vm)
{
    GVariantBuilder *dictionary = record_write(schema_vm, vm, controller->now);
    GVariantBuilder backoffs = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("aa{sv}"));

    for (guint i = 0; vm->backoffs && i < vm->backoffs->len; i++) {
        const Backoff *backoff = &g_array_index(vm->backoffs, Backoff, i);

        g_variant_builder_add_value(
            &backoffs, record_end(record_write(schema_backoff, backoff, controller->now)));
    }
    record_add(dictionary, "backoffs", g_variant_builder_end(&backoffs));
    persist_put(controller, persist_key(KIND_VM, vm->key), dictionary);
}

void persist_flush(Controller *controller)
{
    bool keeps = persist_is_enabled(controller);

    for (guint i = 0; i < controller->unsaved_hosts->len; i++) {
        InventoryHost *host = controller->unsaved_hosts->pdata[i];

        host->unsaved = false;
        if (keeps)
            save_host(controller, host);
    }
    for (guint i = 0; i < controller->unsaved_vms->len; i++) {
        InventoryVm *vm = controller->unsaved_vms->pdata[i];

        vm->unsaved = false;
        vm->stored = true;
        if (keeps)
            save_vm(controller, vm);
    }
    if (controller->unsaved) {
        controller->energy.stored_ms = controller->now.ms;
        if (keeps)
            persist_put(controller, g_strdup(KIND_CONTROL),
                        record_write(schema_control, controller, controller->now));
    }
    controller->unsaved = false;
    g_ptr_array_set_size(controller->unsaved_hosts, 0);
    g_ptr_array_set_size(controller->unsaved_vms, 0);
}

void persist_save_request(Controller *controller, const StartRequest *request)
{
    if (!persist_is_enabled(controller))
        return;

    GVariantBuilder *dictionary = record_write(schema_request, request, controller->now);

    record_add(dictionary, "vm", record_from_vm_spec(request->info.spec));
    persist_put(controller, persist_numbered_key(KIND_REQUEST, request->info.id), dictionary);
}

/* A standby learns forecasts too, so these records are local to each daemon. */
void persist_save_forecast(Controller *controller, InventoryVm *vm)
{
    vm->forecast_stored_ms = controller->now.ms;
    if (controller->config->ephemeral || vm->forecast.observed_ms == 0)
        return;

    g_autoptr(GVariant) forecast = g_variant_ref_sink(forecast_to_variant(&vm->forecast));

    persist_put_local(controller, persist_key(KIND_FORECAST, vm->key), record_reopen(forecast));
}

void persist_forget_request(Controller *controller, const StartRequest *request)
{
    if (persist_is_enabled(controller))
        persist_put(controller, persist_numbered_key(KIND_REQUEST, request->info.id), NULL);
}

void persist_forget_vm(Controller *controller, const InventoryVm *vm)
{
    if (persist_is_enabled(controller) && vm->stored)
        persist_put(controller, persist_key(KIND_VM, vm->key), NULL);
    if (persist_is_enabled(controller) && vm->protection)
        persist_put(controller, persist_key(KIND_PROTECTION, vm->key), NULL);
    if (!controller->config->ephemeral && vm->forecast.observed_ms > 0)
        persist_put_local(controller, persist_key(KIND_FORECAST, vm->key), NULL);
}

void persist_mark_host_vms(Controller *controller, InventoryHost *host)
{
    if (!host->vms_unsaved)
        g_ptr_array_add(controller->changed_hosts, host);
    host->vms_unsaved = true;
    controller->inventory_changed = true;
}
