/* Chooses a VM for a container, by the Power Full ranking of hosts. */
#include "query/query.h"

#include "base/units.h"
#include "codec/tables.h"
#include "policies/power_full.h"

/* Explicit parameters override the template. */
static bool read_rated(const Settings *settings, const json_t *params, Footprint *rated,
                       GError **error)
{
    const char *name = json_get_text(params, "template");
    const char *vcpus = json_get_text(params, "vcpus");
    const char *memory = json_get_text(params, "memory");
    const Template *template = name ? query_find_template(settings, name, error) : NULL;

    if (name && !template)
        return false;
    *rated = template ? (Footprint){template->vcpus, template->memory_bytes} : (Footprint){0};
    if (vcpus && !units_parse_number(vcpus, &rated->cpu, error)) {
        g_prefix_error(error, "vcpus: ");
        return false;
    }
    if (memory && !units_parse_size(memory, &rated->memory_bytes, error)) {
        g_prefix_error(error, "memory: ");
        return false;
    }
    if (rated->cpu > MAX_THREADS)
        return error_set(error, ERROR_INVALID, "vcpus: expected %d at most", MAX_THREADS);
    return (rated->cpu > 0 && rated->memory_bytes > 0) ||
           error_set(error, ERROR_INVALID, "expected vcpus and memory above 0, or a template");
}

static bool is_available(const Snapshot *snapshot, const Vm *vm)
{
    return vm->state == VM_RUNNING && vm->host != NO_HOST && vm->migrating_to == NO_HOST &&
           !vm->frozen && snapshot->hosts[vm->host].state == HOST_UP;
}

static ContainerVm describe(const Snapshot *snapshot, const Vm *vm, const LoadSpan *spans)
{
    const HostSpec *host = snapshot->hosts[vm->host].spec;

    return (ContainerVm){
        .size = {vm->spec->vcpus * host->cpu_speed, vm->spec->memory_bytes},
        .used = {vm->cpu_used, vm->memory_used_bytes},
        .host = host,
        .host_load = spans[vm->host],
        .cpu_threshold = settings_thresholds(snapshot->settings, host).of[RESOURCE_CPU],
    };
}

static Footprint room_in(const ContainerVm *vm)
{
    return (Footprint){MAX(vm->size.cpu - vm->used.cpu, 0),
                       MAX(vm->size.memory_bytes - vm->used.memory_bytes, 0)};
}

static void refuse(const GArray *candidates, int tagged, Footprint rated, GError **error)
{
    Footprint most = {0};

    for (guint i = 0; i < candidates->len; i++) {
        Footprint room = room_in(&g_array_index(candidates, ContainerVm, i));

        most = (Footprint){MAX(most.cpu, room.cpu), MAX(most.memory_bytes, room.memory_bytes)};
    }
    if (tagged == 0)
        error_set(error, ERROR_REFUSED, "no VM has the tag " CONTAINER_HOST_TAG);
    else if (candidates->len == 0)
        error_set(error, ERROR_REFUSED,
                  "no VM with the tag " CONTAINER_HOST_TAG
                  " is running on a host that is up, and is neither migrating nor frozen");
    else
        error_set(error, ERROR_REFUSED,
                  "no container host has room for both %.2f threads and %s; the most that any has "
                  "free is %.2f threads, and %s",
                  rated.cpu, units_size(rated.memory_bytes).text, most.cpu,
                  units_size(most.memory_bytes).text);
}

static json_t *choice_json(const char *name, const ContainerVm *vm, Footprint rated)
{
    static const char *const class_texts[] = {
        [LOAD_CLASS_NORMAL] = "within their thresholds",
        [LOAD_CLASS_UNDERLOADED] = "that are underloaded, and none is within its thresholds",
        [LOAD_CLASS_OVERLOADED] = "that the container may overload, and there is no other",
    };
    g_autofree char *reason = g_strdup_printf(
        "%s has %.2f threads and %s free; its host %s drew %.1f W over the last interval, the "
        "least of the candidates' hosts %s",
        name, room_in(vm).cpu, units_size(room_in(vm).memory_bytes).text, vm->host->name,
        power_full_watts(vm->host, vm->host_load), class_texts[container_load_class(vm, rated)]);

    return json_pack("{s:o, s:o, s:o}", "vm", json_from_text(name), "host",
                     json_from_text(vm->host->name), "reason", json_from_text(reason));
}

json_t *query_container(Snapshot *snapshot, const json_t *params, GError **error)
{
    Footprint rated;

    if (!what_if_apply(snapshot, params, error) ||
        !read_rated(snapshot->settings, params, &rated, error))
        return NULL;

    g_autofree LoadSpan *spans = power_full_spans(snapshot);
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(ContainerVm));
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    int tagged = 0;

    for (int i = 0; i < snapshot->vm_count; i++) {
        const Vm *vm = &snapshot->vms[i];

        if (!vm_spec_has_tag(vm->spec, CONTAINER_HOST_TAG))
            continue;
        tagged++;
        if (is_available(snapshot, vm)) {
            ContainerVm candidate = describe(snapshot, vm, spans);

            g_array_append_val(candidates, candidate);
            g_ptr_array_add(names, vm->spec->name);
        }
    }

    int chosen = container_choose_vm((const void *)candidates->data, (int)candidates->len, rated);

    if (chosen >= 0)
        return choice_json(names->pdata[chosen], &g_array_index(candidates, ContainerVm, chosen),
                           rated);
    refuse(candidates, tagged, rated, error);
    return NULL;
}
