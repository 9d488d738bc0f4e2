#include "control/state/persist.h"

#include <inttypes.h>

#include "control/state/schema.h"

static bool keeps_records(const Controller *controller)
{
    return !controller->config->ephemeral && !controller->holds[HOLD_STANDBY];
}

static void put_record(Controller *controller, Record record, GVariantBuilder *dictionary)
{
    if (dictionary) {
        record_add(dictionary, KEY_MADE, g_variant_new_int64(controller->now.wall_ms));
        record.value = g_variant_ref_sink(record_end(dictionary));
    }
    g_array_append_val(controller->effects->records, record);
}

/* Takes over `key` and `dictionary`, which is NULL to delete. */
static void put(Controller *controller, char *key, GVariantBuilder *dictionary)
{
    put_record(controller, (Record){.key = key}, dictionary);
}

void durable_put_local(Controller *controller, char *key, GVariantBuilder *dictionary)
{
    put_record(controller, (Record){.key = key, .local = true}, dictionary);
}

char *durable_key(const char *kind, const char *name)
{
    g_autofree char *escaped = g_uri_escape_string(name, NULL, false);

    return g_strconcat(kind, "/", escaped, NULL);
}

static char *numbered_key(const char *kind, int64_t id)
{
    return g_strdup_printf("%s/%" PRId64, kind, id);
}

int64_t durable_next_id(Controller *controller)
{
    controller->unsaved = true;
    return ++controller->last_id;
}

void durable_mark_node(Controller *controller, InventoryHost *node)
{
    if (!node->unsaved)
        g_ptr_array_add(controller->unsaved_nodes, node);
    node->unsaved = true;
}

void durable_mark_guest(Controller *controller, InventoryVm *guest)
{
    if (!guest->unsaved)
        g_ptr_array_add(controller->unsaved_guests, guest);
    guest->unsaved = true;
}

static void save_node(Controller *controller, const InventoryHost *node)
{
    Instant now = controller->now;
    GVariantBuilder *dictionary = record_write(schema_host, node, now);
    GVariantBuilder times = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("ax"));

    for (guint i = 0; i < node->power.off_times_ms->len; i++) {
        int64_t off_ms = g_array_index(node->power.off_times_ms, int64_t, i);

        g_variant_builder_add(&times, "x", off_ms - now.ms + now.wall_ms);
    }
    record_add(dictionary, "off_times", g_variant_builder_end(&times));
    if (node->facts && node->power.state != POWER_ON)
        record_add(dictionary, "facts", record_from_host_facts(node->facts));
    put(controller, durable_key(KIND_HOST, node->name), dictionary);
}

static void save_guest(Controller *controller, const InventoryVm *guest)
{
    GVariantBuilder *dictionary = record_write(schema_guest, guest, controller->now);
    GVariantBuilder backoffs = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("aa{sv}"));

    for (guint i = 0; guest->backoffs && i < guest->backoffs->len; i++) {
        const Backoff *backoff = &g_array_index(guest->backoffs, Backoff, i);

        g_variant_builder_add_value(
            &backoffs, record_end(record_write(schema_backoff, backoff, controller->now)));
    }
    record_add(dictionary, "backoffs", g_variant_builder_end(&backoffs));
    put(controller, durable_key(KIND_GUEST, guest->key), dictionary);
}

void durable_flush(Controller *controller)
{
    bool keeps = keeps_records(controller);

    for (guint i = 0; i < controller->unsaved_nodes->len; i++) {
        InventoryHost *node = controller->unsaved_nodes->pdata[i];

        node->unsaved = false;
        if (keeps)
            save_node(controller, node);
    }
    for (guint i = 0; i < controller->unsaved_guests->len; i++) {
        InventoryVm *guest = controller->unsaved_guests->pdata[i];

        guest->unsaved = false;
        guest->stored = true;
        if (keeps)
            save_guest(controller, guest);
    }
    if (controller->unsaved) {
        controller->energy.saved_ms = controller->now.ms;
        if (keeps)
            put(controller, g_strdup(KIND_CONTROL),
                record_write(schema_control, controller, controller->now));
    }
    controller->unsaved = false;
    g_ptr_array_set_size(controller->unsaved_nodes, 0);
    g_ptr_array_set_size(controller->unsaved_guests, 0);
}

static GVariantBuilder *write_task(const Operation *task, Instant now)
{
    GVariantBuilder *dictionary = record_write(schema_task, task, now);

    /* After a restart its room on the target must be kept, even if its source is not heard. */
    if (task->op.stage >= STAGE_RUNNING && task->from && task->guest->spec)
        record_add(dictionary, "guest", record_from_vm_spec(task->guest->spec));
    return dictionary;
}

void durable_save_task(Controller *controller, const Operation *task)
{
    if (!keeps_records(controller))
        return;

    OperationInfo row = operation_info_copy(&task->op);

    g_array_append_val(controller->effects->history, row);
    put(controller, numbered_key(KIND_TASK, task->op.id),
        stage_is_final(task->op.stage) ? NULL : write_task(task, controller->now));
}

void durable_save_ticket(Controller *controller, const StartRequest *ticket)
{
    if (!keeps_records(controller))
        return;

    GVariantBuilder *dictionary = record_write(schema_request, ticket, controller->now);

    record_add(dictionary, "vm", record_from_vm_spec(ticket->request.spec));
    put(controller, numbered_key(KIND_REQUEST, ticket->request.id), dictionary);
}

/* A standby learns too, and these records are its own. */
void durable_save_forecast(Controller *controller, InventoryVm *guest)
{
    guest->forecast_saved_ms = controller->now.ms;
    if (controller->config->ephemeral || guest->forecast.observed_ms == 0)
        return;

    g_autoptr(GVariant) learnt = g_variant_ref_sink(forecast_to_variant(&guest->forecast));

    durable_put_local(controller, durable_key(KIND_FORECAST, guest->key), record_reopen(learnt));
}

void durable_forget_ticket(Controller *controller, const StartRequest *ticket)
{
    if (keeps_records(controller))
        put(controller, numbered_key(KIND_REQUEST, ticket->request.id), NULL);
}

void durable_forget_guest(Controller *controller, const InventoryVm *guest)
{
    if (keeps_records(controller) && guest->stored)
        put(controller, durable_key(KIND_GUEST, guest->key), NULL);
    if (!controller->config->ephemeral && guest->forecast.observed_ms > 0)
        durable_put_local(controller, durable_key(KIND_FORECAST, guest->key), NULL);
}
