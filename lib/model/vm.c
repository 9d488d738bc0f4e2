#include "model/vm.h"

#include "base/error.h"
#include "base/strings.h"

const char *const vm_state_names[] = {"running", "paused", "stopped", NULL};
const char *const movable_names[] = {"always", "drain-only", "never", NULL};
const char *const cpu_mode_names[] = {"any", "features", "passthrough", NULL};

const Field vm_spec_fields[] = {
    {FIELD("name", FIELD_STRING, VmSpec, name)},
    {FIELD("uuid", FIELD_STRING, VmSpec, uuid)},
    {FIELD("vcpus", FIELD_INT, VmSpec, vcpus)},
    {FIELD("memory_bytes", FIELD_INT64, VmSpec, memory_bytes)},
    {FIELD("network_bytes_per_s", FIELD_INT64, VmSpec, network_bytes_per_s)},
    {FIELD("movable", FIELD_ENUM, VmSpec, movable), .names = movable_names},
    {FIELD("tags", FIELD_STRINGS, VmSpec, tags)},
    {FIELD("template", FIELD_STRING, VmSpec, template_name)},
    {FIELD("priority", FIELD_INT, VmSpec, priority)},
    {FIELD("reserved_cpu", FIELD_DOUBLE, VmSpec, reserved_cpu)},
    {FIELD("reserved_memory_bytes", FIELD_INT64, VmSpec, reserved_memory_bytes)},
    {FIELD("boot_stamp", FIELD_STRING, VmSpec, boot_stamp)},
    {FIELD("exclusive_disks", FIELD_STRINGS, VmSpec, exclusive_disks)},
    {FIELD("shareable_disks", FIELD_STRINGS, VmSpec, shareable_disks)},
    {FIELD("arch", FIELD_STRING, VmSpec, needs.arch)},
    {FIELD("virt_type", FIELD_STRING, VmSpec, needs.virt_type)},
    {FIELD("machine", FIELD_STRING, VmSpec, needs.machine)},
    {FIELD("cpu_mode", FIELD_ENUM, VmSpec, needs.cpu_mode), .names = cpu_mode_names},
    {FIELD("cpu_vendor", FIELD_STRING, VmSpec, needs.cpu.vendor)},
    {FIELD("cpu_model", FIELD_STRING, VmSpec, needs.cpu.model)},
    {FIELD("cpu_features", FIELD_STRINGS, VmSpec, needs.cpu.features)},
    {FIELD("min_cpus", FIELD_INT, VmSpec, needs.min_cpus)},
    {FIELD("pinned", FIELD_STRING, VmSpec, needs.pinned)},
    {FIELD("bound_threads", FIELD_STRING, VmSpec, needs.bound_threads)},
    {FIELD("bound_nodes", FIELD_STRING, VmSpec, needs.bound_nodes)},
    {FIELD("bound_strictly", FIELD_BOOL, VmSpec, needs.bound_strictly)},
    {FIELD("hugepage_bytes", FIELD_INT64, VmSpec, needs.hugepage_bytes)},
    {FIELD("networks", FIELD_STRINGS, VmSpec, needs.networks)},
    {FIELD("bridges", FIELD_STRINGS, VmSpec, needs.bridges)},
    {FIELD("disks", FIELD_STRINGS, VmSpec, needs.disks)},
    {FIELD("nvram", FIELD_STRING, VmSpec, needs.nvram)},
    {FIELD("pools", FIELD_STRINGS, VmSpec, needs.pools)},
    {FIELD("blockers", FIELD_STRINGS, VmSpec, needs.blockers)},
    {FIELD("likely_blockers", FIELD_STRINGS, VmSpec, needs.likely_blockers)},
    {FIELD("warnings", FIELD_STRINGS, VmSpec, needs.warnings)},
    {FIELD("addresses", FIELD_STRINGS, VmSpec, needs.addresses)},
    {FIELD("nwfilters", FIELD_STRINGS, VmSpec, needs.nwfilters)},
    {FIELD("secrets", FIELD_STRINGS, VmSpec, needs.secrets)},
    {FIELD("vfio_devices", FIELD_STRINGS, VmSpec, needs.vfio_devices)},
    {0},
};

VmSpec *vm_spec_new(const char *name)
{
    VmSpec *spec = g_atomic_rc_box_new0(VmSpec);

    spec->name = g_strdup(name);
    return spec;
}

VmSpec *vm_spec_copy(const VmSpec *spec)
{
    VmSpec *copy = g_atomic_rc_box_new(VmSpec);

    *copy = *spec;
    field_copy(vm_spec_fields, copy, spec);
    copy->needs.cpu.microcode = g_strdup(spec->needs.cpu.microcode);
    copy->needs.cpu.shared = NULL; /* the copy owns its features */
    copy->rules = rule_array_copy(spec->rules);
    return copy;
}

VmSpec *vm_spec_ref(VmSpec *spec)
{
    return g_atomic_rc_box_acquire(spec);
}

static void clear_spec(void *data)
{
    VmSpec *spec = data;

    cpu_model_clear(&spec->needs.cpu); /* first, because its features may be shared */
    field_clear(vm_spec_fields, spec);
    g_clear_pointer(&spec->rules, g_ptr_array_unref);
}

void vm_spec_unref(VmSpec *spec)
{
    if (spec)
        g_atomic_rc_box_release_full(spec, clear_spec);
}

const char *vm_spec_key(const VmSpec *spec)
{
    return spec->uuid ? spec->uuid : spec->name;
}

bool vm_spec_has_tag(const VmSpec *spec, const char *tag)
{
    return strings_contain(spec->tags, tag);
}

bool vm_spec_is_named(const VmSpec *spec, const char *name)
{
    return name_matches(name, spec->name) ||
           (spec->uuid && g_ascii_strcasecmp(name, spec->uuid) == 0);
}

static bool is_selected(const VmSpec *vm, GStrv names, GStrv tags)
{
    for (char **name = names; name && *name; name++)
        if (vm_spec_is_named(vm, *name))
            return true;
    for (char **tag = tags; tag && *tag; tag++)
        if (vm_spec_has_tag(vm, *tag))
            return true;
    return false;
}

bool rule_excepts_vm(const Rule *rule, const VmSpec *vm)
{
    return is_selected(vm, rule->except_vms, rule->except_tags);
}

bool rule_has_member(const Rule *rule, const VmSpec *vm)
{
    return is_selected(vm, rule->vms, rule->tags) && !rule_excepts_vm(rule, vm);
}

bool vm_spec_check_reservations(const VmSpec *spec, GError **error)
{
    if (spec->reserved_cpu > spec->vcpus)
        return error_set(error, ERROR_INVALID, "%s reserves %g threads but has only %d vCPU%s",
                         spec->name, spec->reserved_cpu, spec->vcpus, spec->vcpus == 1 ? "" : "s");
    if (spec->reserved_memory_bytes > spec->memory_bytes)
        return error_set(error, ERROR_INVALID, "%s reserves %s of memory but has only %s",
                         spec->name, units_exact_size(spec->reserved_memory_bytes).text,
                         units_exact_size(spec->memory_bytes).text);
    return true;
}

const char *vm_state_name(VmState state)
{
    return vm_state_names[state];
}

const char *movable_name(Movable movable)
{
    return movable_names[movable];
}

Vm vm_make(VmSpec *spec, int host)
{
    return (Vm){
        .spec = spec,
        .state = VM_RUNNING,
        .host = host,
        .migrating_to = NO_HOST,
        .memory_used_bytes = spec->memory_bytes,
        .cpu_delay = NAN,
        .dirty_bytes_per_s = NAN,
        .max_wait_ms = INT64_MAX,
    };
}

Vm vm_copy(const Vm *vm)
{
    Vm copy = *vm;

    copy.spec = vm_spec_ref(vm->spec);
    copy.samples = g_memdup2(vm->samples, (size_t)vm->sample_count * sizeof *vm->samples);
    copy.forecast = forecast_copy(&vm->forecast);
    copy.frozen = g_strdup(vm->frozen);
    copy.blocker = g_strdup(vm->blocker);
    copy.excluded_hosts = copy.local_disks = copy.stale_copies = NULL;
    storage_array_set(&copy.local_disks, vm->local_disks);
    storage_array_set(&copy.stale_copies, vm->stale_copies);
    for (guint i = 0; vm->excluded_hosts && i < vm->excluded_hosts->len; i++) {
        const ExcludedHost *excluded = &g_array_index(vm->excluded_hosts, ExcludedHost, i);

        vm_exclude_host(&copy, excluded->host, excluded->reason);
    }
    return copy;
}

void vm_clear(Vm *vm)
{
    g_clear_pointer(&vm->spec, vm_spec_unref);
    g_clear_pointer(&vm->samples, g_free);
    forecast_clear(&vm->forecast);
    g_clear_pointer(&vm->frozen, g_free);
    g_clear_pointer(&vm->blocker, g_free);
    g_clear_pointer(&vm->excluded_hosts, g_array_unref);
    g_clear_pointer(&vm->local_disks, g_array_unref);
    g_clear_pointer(&vm->stale_copies, g_array_unref);
}

void vm_set_samples(Vm *vm, const double *samples, int sample_count, int window_count)
{
    g_autofree double *previous = vm->samples; /* `samples` may point into it */
    double sum = 0;

    g_assert(window_count >= 0 && window_count <= sample_count);
    vm->samples = g_memdup2(samples, (size_t)sample_count * sizeof *samples);
    vm->sample_count = sample_count;
    vm->window_count = window_count;
    for (int i = sample_count - window_count; i < sample_count; i++)
        sum += samples[i];
    vm->cpu_used = window_count > 0 ? sum / window_count : 0;
}

void excluded_host_clear(ExcludedHost *excluded)
{
    g_clear_pointer(&excluded->reason, g_free);
}

void vm_exclude_host(Vm *vm, int host, const char *reason)
{
    ExcludedHost excluded = {host, g_strdup(reason)};

    if (!vm->excluded_hosts) {
        vm->excluded_hosts = g_array_new(FALSE, FALSE, sizeof(ExcludedHost));
        g_array_set_clear_func(vm->excluded_hosts, (GDestroyNotify)excluded_host_clear);
    }
    g_array_append_val(vm->excluded_hosts, excluded);
}
