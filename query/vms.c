/* Lists the VMs of a snapshot. There may be very many, so this uses the streaming writer. */
#include "query/query.h"

#include "base/json_writer.h"
#include "base/strings.h"
#include "model/local_vm.h"

/* Ends the name in a page's `next`. The UUID follows, since two VMs may have one name. */
#define NEXT_SEPARATOR '/'

static const char *host_name(const Snapshot *snapshot, int host)
{
    return host == NO_HOST ? NULL : snapshot->hosts[host].spec->name;
}

/* If its host is not reporting, a VM's state may be stale. */
static bool is_unknown(const Snapshot *snapshot, const Vm *vm)
{
    return vm->host != NO_HOST && (snapshot->hosts[vm->host].state == HOST_UNKNOWN ||
                                   snapshot->hosts[vm->host].last_seen_wall_ms != 0);
}

static const char *listed_state(const Snapshot *snapshot, const Vm *vm)
{
    if (vm->host == NO_HOST)
        return "waiting";
    return is_unknown(snapshot, vm) ? "unknown" : vm_state_name(vm->state);
}

static void write_if_set(GString *out, const char *key, const char *text)
{
    if (text)
        json_write_text(out, key, text);
}

static void write_texts(GString *out, const char *key, GStrv texts)
{
    if (!texts)
        return;
    json_write_open(out, key, '[');
    for (; *texts; texts++)
        json_write_text(out, NULL, *texts);
    json_write_close(out, ']');
}

static void write_blockers(GString *out, const Snapshot *snapshot, const Vm *vm)
{
    g_auto(GStrv) blockers = g_strdupv(vm->spec->needs.blockers);
    bool copied = vm_disks_can_be_copied(vm) && snapshot_allows_copies_from(snapshot, vm->host);
    g_autofree char *local = copied ? NULL : vm_storage_blocker(snapshot->settings, vm);

    if (local)
        strings_add(&blockers, local);
    if (vm->blocker)
        strings_add(&blockers, vm->blocker);
    write_texts(out, "blockers", blockers);
}

static void write_vm(GString *out, const Snapshot *snapshot, const Vm *vm, const char *const *uris)
{
    const VmSpec *spec = vm->spec;

    json_write_open(out, NULL, '{');
    json_write_text(out, "name", spec->name);
    json_write_text(out, "uuid", spec->uuid);
    json_write_text(out, "host", host_name(snapshot, vm->host));
    json_write_text(out, "host_uri", uris && vm->host != NO_HOST ? uris[vm->host] : NULL);
    json_write_text(out, "state", listed_state(snapshot, vm));
    json_write_integer(out, "vcpus", spec->vcpus);
    json_write_integer(out, "memory_bytes", spec->memory_bytes);
    json_write_figure(out, "cpu_used", vm->cpu_used);
    json_write_integer(out, "memory_used_bytes", vm->memory_used_bytes);
    json_write_text(out, "movable", movable_name(spec->movable));
    if (is_unknown(snapshot, vm)) {
        g_autoptr(json_t) time = json_from_time(snapshot->hosts[vm->host].last_seen_wall_ms);

        json_write_text(out, "last_state", vm_state_name(vm->state));
        json_write_text(out, "last_seen", json_string_value(time));
    }
    write_if_set(out, vm->duplicate ? "also_on" : "migrating_to",
                 host_name(snapshot, vm->migrating_to));
    write_if_set(out, "template", spec->template_name);
    write_if_set(out, "frozen", vm->frozen);
    if (spec->priority != 0)
        json_write_integer(out, "priority", spec->priority);
    if (spec->reserved_cpu > 0)
        json_write_figure(out, "reserved_cpu", spec->reserved_cpu);
    if (spec->reserved_memory_bytes > 0)
        json_write_integer(out, "reserved_memory_bytes", spec->reserved_memory_bytes);
    write_texts(out, "tags", spec->tags);
    write_blockers(out, snapshot, vm);
    write_texts(out, "warnings", spec->needs.warnings);
    if (vm->cooldown_ms > 0)
        json_write_figure(out, "cooldown_s", (double)vm->cooldown_ms / 1e3);
    json_write_close(out, '}');
}

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(const Vm *const *)a)->spec->name, (*(const Vm *const *)b)->spec->name);
}

static const char *uuid_or_empty(const VmSpec *spec)
{
    return spec->uuid ? spec->uuid : "";
}

static int compare_to(const VmSpec *spec, const char *name, const char *uuid)
{
    int order = strcmp(spec->name, name);

    return order != 0 ? order : strcmp(uuid_or_empty(spec), uuid);
}

/* Pages need an order that has no ties. */
static int compare_names_and_uuids(const void *a, const void *b)
{
    const VmSpec *other = (*(const Vm *const *)b)->spec;

    return compare_to((*(const Vm *const *)a)->spec, other->name, uuid_or_empty(other));
}

static GPtrArray *choose(const Snapshot *snapshot, const json_t *params)
{
    const char *only_host = json_get_text(params, "host");
    int host = only_host ? snapshot_find_host(snapshot, only_host, NULL) : NO_HOST;
    const char *only_vm = json_get_text(params, "vm");
    int one = only_vm ? snapshot_find_vm(snapshot, only_vm, NULL) : NO_VM;
    const char *name = json_get_text(params, "name");
    const char *state = json_get_text(params, "state");
    const char *tag = json_get_text(params, "tag");
    g_autofree char *after_name = g_strdup(json_get_text(params, "after"));
    char *after_uuid = after_name ? strrchr(after_name, NEXT_SEPARATOR) : NULL;
    GPtrArray *chosen = g_ptr_array_new();

    if (after_uuid)
        *after_uuid++ = '\0';
    for (Vm *vm = snapshot->vms; vm < snapshot->vms + snapshot->vm_count; vm++) {
        if ((!only_host || vm->host == host) && (!only_vm || vm - snapshot->vms == one) &&
            (!name || name_matches(name, vm->spec->name)) &&
            (!state || g_str_equal(state, listed_state(snapshot, vm))) &&
            (!tag || vm_spec_has_tag(vm->spec, tag)) &&
            (!after_uuid || compare_to(vm->spec, after_name, after_uuid) > 0))
            g_ptr_array_add(chosen, vm);
    }
    g_ptr_array_sort(chosen, after_uuid || json_get_integer(params, "limit") > 0
                                 ? compare_names_and_uuids
                                 : compare_names);
    return chosen;
}

bool query_vms_check(const Snapshot *snapshot, const json_t *params, GError **error)
{
    static const char *const states[] = {"running", "paused",  "stopped",
                                         "waiting", "unknown", NULL};
    const char *host = json_get_text(params, "host");
    const char *vm = json_get_text(params, "vm");
    const char *after = json_get_text(params, "after");

    if (after && !strchr(after, NEXT_SEPARATOR))
        return error_set(error, ERROR_INVALID, "after: expected the \"next\" of the previous page");
    return json_check_choice(params, "state", states, error) &&
           (!host || snapshot_find_host(snapshot, host, error) != NO_HOST) &&
           (!vm || snapshot_find_vm(snapshot, vm, error) != NO_VM);
}

void query_vms_write(const Snapshot *snapshot, const json_t *params, const char *const *uris,
                     GString *out, Sink *sink)
{
    g_autoptr(GPtrArray) chosen = choose(snapshot, params);
    int64_t limit = json_get_integer(params, "limit");
    guint count = limit > 0 ? (guint)MIN(limit, chosen->len) : chosen->len;

    json_write_open(out, NULL, '{');
    json_write_open(out, "vms", '[');
    for (guint i = 0; i < count && !sink_has_failed(sink); i++) {
        write_vm(out, snapshot, chosen->pdata[i], uris);
        sink_drain(sink, out);
    }
    json_write_close(out, ']');
    if (count < chosen->len) {
        const VmSpec *last = ((const Vm *)chosen->pdata[count - 1])->spec;
        g_autofree char *next =
            g_strdup_printf("%s%c%s", last->name, NEXT_SEPARATOR, uuid_or_empty(last));

        json_write_text(out, "next", next);
    }
    json_write_close(out, '}');
    g_string_append_c(out, '\n');
}

json_t *query_vms(Snapshot *snapshot, const json_t *params, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);

    if (!query_vms_check(snapshot, params, error))
        return NULL;
    query_vms_write(snapshot, params, NULL, text, NULL);
    return json_loadb(text->str, text->len, 0, NULL);
}
