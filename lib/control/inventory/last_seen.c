#include "control/inventory/last_seen.h"

#include "base/strings.h"
#include "control/inventory/host.h"
#include "control/inventory/vm.h"
#include "control/state/persist.h"
#include "control/state/schema.h"

#define SAVE_TIMES_MS MINUTE_MS

static void save_times(Controller *controller)
{
    controller->report_times_due = false;
    controller->report_times_stored_ms = controller->now.ms;
    if (controller->config->ephemeral)
        return;

    GVariantBuilder *dictionary = g_variant_builder_new(G_VARIANT_TYPE_VARDICT);
    GVariantBuilder times = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a{sx}"));

    for (guint i = 0; i < controller->hosts->len; i++) {
        const InventoryHost *host = controller->hosts->pdata[i];

        g_variant_builder_add(&times, "{sx}", host->name, host->last_seen_wall_ms);
    }
    record_add(dictionary, "times", g_variant_builder_end(&times));
    persist_put_local(controller, g_strdup(KEY_REPORT_TIMES), dictionary);
}

void last_seen_note_report(Controller *controller, InventoryHost *host)
{
    host->last_seen_wall_ms = controller->now.wall_ms - (controller->now.ms - host->reported_ms);
    if (!host->vms_known)
        persist_mark_host_vms(controller, host);
    host->vms_known = true;
    controller->report_times_due |=
        controller->now.ms >= controller->report_times_stored_ms + SAVE_TIMES_MS;
}

/* Leaves out VmNeeds, which is most of the record and matters only once the VM can move again. */
static GVariant *write_vm(const InventoryVm *vm, const InventoryHost *host, Instant now)
{
    GVariantBuilder *dictionary = record_write(schema_observation, vm_observation(vm, host), now);
    VmSpec brief = *vm->spec;

    brief.needs = (VmNeeds){.disks = vm->spec->needs.disks};
    record_add(dictionary, "vm", record_from_vm_spec(&brief));
    return record_end(dictionary);
}

static GVariantBuilder *write_vms(const InventoryHost *host, Instant now)
{
    GVariantBuilder *dictionary = g_variant_builder_new(G_VARIANT_TYPE_VARDICT);
    GVariantBuilder vms = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("aa{sv}"));

    for (guint i = 0; i < host->vms->len; i++)
        g_variant_builder_add_value(&vms, write_vm(host->vms->pdata[i], host, now));
    record_add(dictionary, "guests", g_variant_builder_end(&vms));
    record_add(dictionary, "seen", g_variant_new_int64(host->last_seen_wall_ms));
    return dictionary;
}

void last_seen_flush(Controller *controller)
{
    for (guint i = 0; i < controller->changed_hosts->len; i++) {
        InventoryHost *host = controller->changed_hosts->pdata[i];

        if (host->vms_unsaved && !controller->config->ephemeral) {
            g_autofree char *host_key = persist_key(KIND_HOST, host->name);

            persist_put_local(controller, g_strconcat(host_key, SUFFIX_VMS, NULL),
                              host->vms_known ? write_vms(host, controller->now) : NULL);
        }
        host->vms_unsaved = false;
    }
    g_ptr_array_set_size(controller->changed_hosts, 0);
    if (controller->report_times_due)
        save_times(controller);
}

static bool restore_vm(Controller *controller, InventoryHost *host, GVariant *item, GError **error)
{
    g_autoptr(GVariant) stored_spec = g_variant_lookup_value(item, "vm", G_VARIANT_TYPE_VARDICT);
    Observation observation = {.host = host, .sampled_ms = LONG_AGO};

    if (!stored_spec)
        return error_set(error, ERROR_FAILED, "it names no VM");

    g_autoptr(VmSpec) spec = record_to_vm_spec(stored_spec, error);

    if (!spec || !record_read(schema_observation, item, &observation, controller->now, error))
        return false;

    InventoryVm *vm = inventory_obtain_vm(controller, vm_spec_key(spec));

    strings_add(&spec->needs.blockers, "has not been reported since placerd started");
    if (!vm->spec)
        vm->spec = g_steal_pointer(&spec);
    vm_observe(controller, vm, observation);
    return true;
}

bool last_seen_restore_vms(Controller *controller, InventoryHost *host, GVariant *record,
                           GError **error)
{
    if (!host->config || host->vms_known)
        return true;

    g_autoptr(GPtrArray) items = record_items(record, "guests");
    int64_t seen_wall_ms = 0;

    for (guint i = 0; i < items->len; i++) {
        if (!restore_vm(controller, host, items->pdata[i], error))
            return false;
    }
    g_variant_lookup(record, "seen", "x", &seen_wall_ms);
    host->last_seen_wall_ms = MAX(host->last_seen_wall_ms, seen_wall_ms);
    host->vms_known = true;
    host->vms_unsaved = false;
    return true;
}

void last_seen_restore_times(Controller *controller, GVariant *record)
{
    g_autoptr(GVariant) times = g_variant_lookup_value(record, "times", G_VARIANT_TYPE("a{sx}"));

    for (size_t i = 0; times && i < g_variant_n_children(times); i++) {
        const char *name = NULL;
        int64_t wall_ms = 0;

        g_variant_get_child(times, i, "{&sx}", &name, &wall_ms);

        InventoryHost *host = inventory_obtain_host(controller, name);

        host->last_seen_wall_ms = MAX(host->last_seen_wall_ms, wall_ms);
    }
}
