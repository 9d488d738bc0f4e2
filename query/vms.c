/* Lists the VMs of a snapshot. */
#include "query/query.h"

static const char *host_name(const Snapshot *snapshot, int host)
{
    return host == NO_HOST ? NULL : snapshot->hosts[host].spec->name;
}

/* Marks the VM's state as unknown if its host is not reporting, since it may be stale. */
static void mark_last_seen(json_t *object, const Host *host, const Vm *vm)
{
    if (host->state != HOST_UNKNOWN && host->last_seen_wall_ms == 0)
        return;
    json_set_text(object, "state", "unknown");
    json_set_text(object, "last_state", vm_state_name(vm->state));
    json_object_set_new(object, "last_seen", json_from_time(host->last_seen_wall_ms));
}

static json_t *vm_json(const Snapshot *snapshot, const Vm *vm)
{
    const VmSpec *spec = vm->spec;
    // clang-format off
    json_t *object = json_pack(
        "{s:o, s:s?, s:o, s:s, s:i, s:I, s:o, s:I, s:s}",
        "name", json_from_text(spec->name),
        "uuid", spec->uuid,
        "host", json_from_text(host_name(snapshot, vm->host)),
        "state", vm->host == NO_HOST ? "waiting" : vm_state_name(vm->state),
        "vcpus", spec->vcpus,
        "memory_bytes", (json_int_t)spec->memory_bytes,
        "cpu_used", json_from_rounded(vm->cpu_used),
        "memory_used_bytes", (json_int_t)vm->memory_used_bytes,
        "movable", movable_name(spec->movable));
    // clang-format on

    if (vm->host != NO_HOST)
        mark_last_seen(object, &snapshot->hosts[vm->host], vm);
    json_set_text(object, vm->duplicate ? "also_on" : "migrating_to",
                  host_name(snapshot, vm->migrating_to));
    json_set_text(object, "template", spec->template_name);
    json_set_text(object, "frozen", vm->frozen);
    json_set_texts(object, "tags", spec->tags);
    json_set_texts(object, "blockers", spec->needs.blockers);
    if (vm->cooldown_ms > 0)
        json_object_set_new(object, "cooldown_s", json_from_rounded((double)vm->cooldown_ms / 1e3));
    return object;
}

static int compare_names(const void *a, const void *b)
{
    const Vm *const *one = a;
    const Vm *const *other = b;

    return strcmp((*one)->spec->name, (*other)->spec->name);
}

json_t *query_vms(Snapshot *snapshot, const json_t *params, GError **error)
{
    const char *only = json_get_text(params, "host");
    int host = only ? snapshot_find_host(snapshot, only, error) : NO_HOST;

    if (only && host == NO_HOST)
        return NULL;

    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    for (int i = 0; i < snapshot->vm_count; i++) {
        if (!only || snapshot->vms[i].host == host)
            g_ptr_array_add(chosen, &snapshot->vms[i]);
    }
    g_ptr_array_sort(chosen, compare_names);

    json_t *vms = json_array();
    for (guint i = 0; i < chosen->len; i++)
        json_array_append_new(vms, vm_json(snapshot, chosen->pdata[i]));
    return json_pack("{s:o}", "vms", vms);
}
