#include "control/inventory/last_seen.h"

#include "base/strings.h"
#include "control/inventory/host.h"
#include "control/inventory/vm.h"
#include "control/state/persist.h"
#include "control/state/schema.h"

#define SAVE_TIMES_MS MINUTE_MS

void last_seen_mark(Controller *controller, InventoryHost *node)
{
    if (!node->guests_unsaved)
        g_ptr_array_add(controller->changed_nodes, node);
    node->guests_unsaved = true;
    controller->inventory_changed = true;
}

static void save_times(Controller *controller)
{
    controller->report_times_due = false;
    controller->report_times_saved_ms = controller->now.ms;
    if (controller->config->ephemeral)
        return;

    GVariantBuilder *dictionary = g_variant_builder_new(G_VARIANT_TYPE_VARDICT);
    GVariantBuilder times = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a{sx}"));

    for (guint i = 0; i < controller->nodes->len; i++) {
        const InventoryHost *node = controller->nodes->pdata[i];

        g_variant_builder_add(&times, "{sx}", node->name, node->last_seen_wall_ms);
    }
    record_add(dictionary, "times", g_variant_builder_end(&times));
    durable_put_local(controller, g_strdup(KEY_REPORT_TIMES), dictionary);
}

void last_seen_note_report(Controller *controller, InventoryHost *node)
{
    node->last_seen_wall_ms = controller->now.wall_ms - (controller->now.ms - node->reported_ms);
    if (!node->guests_known)
        last_seen_mark(controller, node);
    node->guests_known = true;
    controller->report_times_due |=
        controller->now.ms >= controller->report_times_saved_ms + SAVE_TIMES_MS;
}

/* What a guest needs of a host is most of its size, and matters only once it can move again. */
static GVariant *write_guest(const InventoryVm *guest, const InventoryHost *node, Instant now)
{
    GVariantBuilder *dictionary = record_write(schema_sighting, guest_sighting(guest, node), now);
    VmSpec brief = *guest->spec;

    brief.needs = (VmNeeds){.disks = guest->spec->needs.disks};
    record_add(dictionary, "vm", record_from_vm_spec(&brief));
    return record_end(dictionary);
}

static GVariantBuilder *write_guests(const InventoryHost *node, Instant now)
{
    GVariantBuilder *dictionary = g_variant_builder_new(G_VARIANT_TYPE_VARDICT);
    GVariantBuilder guests = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("aa{sv}"));

    for (guint i = 0; i < node->guests->len; i++)
        g_variant_builder_add_value(&guests, write_guest(node->guests->pdata[i], node, now));
    record_add(dictionary, "guests", g_variant_builder_end(&guests));
    record_add(dictionary, "seen", g_variant_new_int64(node->last_seen_wall_ms));
    return dictionary;
}

void last_seen_flush(Controller *controller)
{
    for (guint i = 0; i < controller->changed_nodes->len; i++) {
        InventoryHost *node = controller->changed_nodes->pdata[i];

        if (node->guests_unsaved && !controller->config->ephemeral) {
            g_autofree char *host_key = durable_key(KIND_HOST, node->name);

            durable_put_local(controller, g_strconcat(host_key, SUFFIX_GUESTS, NULL),
                              node->guests_known ? write_guests(node, controller->now) : NULL);
        }
        node->guests_unsaved = false;
    }
    g_ptr_array_set_size(controller->changed_nodes, 0);
    if (controller->report_times_due)
        save_times(controller);
}

static bool restore_guest(Controller *controller, InventoryHost *node, GVariant *item,
                          GError **error)
{
    g_autoptr(GVariant) vm = g_variant_lookup_value(item, "vm", G_VARIANT_TYPE_VARDICT);
    Observation sighting = {.node = node, .sampled_ms = LONG_AGO};

    if (!vm)
        return error_set(error, ERROR_FAILED, "it names no VM");

    g_autoptr(VmSpec) spec = record_to_vm_spec(vm, error);

    if (!spec || !record_read(schema_sighting, item, &sighting, controller->now, error))
        return false;

    InventoryVm *guest = guest_obtain(controller, vm_spec_key(spec));

    strings_add(&spec->needs.blockers, "has not been reported since placerd started");
    if (!guest->spec)
        guest->spec = g_steal_pointer(&spec);
    guest_sight(controller, guest, sighting);
    return true;
}

bool last_seen_restore_guests(Controller *controller, InventoryHost *node, GVariant *record,
                              GError **error)
{
    if (!node->config || node->guests_known)
        return true;

    g_autoptr(GPtrArray) items = record_items(record, "guests");
    int64_t seen_wall_ms = 0;

    for (guint i = 0; i < items->len; i++) {
        if (!restore_guest(controller, node, items->pdata[i], error))
            return false;
    }
    g_variant_lookup(record, "seen", "x", &seen_wall_ms);
    node->last_seen_wall_ms = MAX(node->last_seen_wall_ms, seen_wall_ms);
    node->guests_known = true;
    node->guests_unsaved = false;
    return true;
}

void last_seen_restore_times(Controller *controller, GVariant *record)
{
    g_autoptr(GVariant) times = g_variant_lookup_value(record, "times", G_VARIANT_TYPE("a{sx}"));

    for (size_t i = 0; times && i < g_variant_n_children(times); i++) {
        const char *name = NULL;
        int64_t wall_ms = 0;

        g_variant_get_child(times, i, "{&sx}", &name, &wall_ms);

        InventoryHost *node = node_obtain(controller, name);

        node->last_seen_wall_ms = MAX(node->last_seen_wall_ms, wall_ms);
    }
}
