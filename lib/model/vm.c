#include "model/vm.h"

#include "base/strings.h"
#include "model/rule.h"

const char *const vm_state_names[] = {"running", "paused", "stopped", NULL};
const char *const movable_names[] = {"always", "drain-only", "never", NULL};

static VmNeeds needs_copy(const VmNeeds *needs)
{
    VmNeeds copy = *needs;

    copy.arch = g_strdup(needs->arch);
    copy.virt_type = g_strdup(needs->virt_type);
    copy.machine = g_strdup(needs->machine);
    copy.cpu = cpu_model_copy(&needs->cpu);
    copy.pinned = g_strdup(needs->pinned);
    copy.networks = g_strdupv(needs->networks);
    copy.bridges = g_strdupv(needs->bridges);
    copy.disks = g_strdupv(needs->disks);
    copy.pools = g_strdupv(needs->pools);
    copy.blockers = g_strdupv(needs->blockers);
    return copy;
}

static void needs_clear(VmNeeds *needs)
{
    g_free(needs->arch);
    g_free(needs->virt_type);
    g_free(needs->machine);
    cpu_model_clear(&needs->cpu);
    g_free(needs->pinned);
    g_strfreev(needs->networks);
    g_strfreev(needs->bridges);
    g_strfreev(needs->disks);
    g_strfreev(needs->pools);
    g_strfreev(needs->blockers);
}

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
    copy->name = g_strdup(spec->name);
    copy->uuid = g_strdup(spec->uuid);
    copy->tags = g_strdupv(spec->tags);
    copy->template_name = g_strdup(spec->template_name);
    copy->needs = needs_copy(&spec->needs);
    copy->exclusive_disks = g_strdupv(spec->exclusive_disks);
    copy->shareable_disks = g_strdupv(spec->shareable_disks);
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

    g_free(spec->name);
    g_free(spec->uuid);
    g_strfreev(spec->tags);
    g_free(spec->template_name);
    needs_clear(&spec->needs);
    g_strfreev(spec->exclusive_disks);
    g_strfreev(spec->shareable_disks);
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
    copy.excluded_hosts = NULL;
    for (guint i = 0; vm->excluded_hosts && i < vm->excluded_hosts->len; i++) {
        const ExcludedHost *barrier = &g_array_index(vm->excluded_hosts, ExcludedHost, i);

        vm_exclude_host(&copy, barrier->host, barrier->reason);
    }
    return copy;
}

void vm_clear(Vm *vm)
{
    g_clear_pointer(&vm->spec, vm_spec_unref);
    g_clear_pointer(&vm->samples, g_free);
    forecast_clear(&vm->forecast);
    g_clear_pointer(&vm->frozen, g_free);
    g_clear_pointer(&vm->excluded_hosts, g_array_unref);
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

void excluded_host_clear(ExcludedHost *barrier)
{
    g_clear_pointer(&barrier->reason, g_free);
}

void vm_exclude_host(Vm *vm, int host, const char *reason)
{
    ExcludedHost barrier = {host, g_strdup(reason)};

    if (!vm->excluded_hosts) {
        vm->excluded_hosts = g_array_new(FALSE, FALSE, sizeof(ExcludedHost));
        g_array_set_clear_func(vm->excluded_hosts, (GDestroyNotify)excluded_host_clear);
    }
    g_array_append_val(vm->excluded_hosts, barrier);
}
