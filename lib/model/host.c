#include "model/host.h"

#include <string.h>

#include "base/strings.h"
#include "base/units.h"

const char *const host_state_names[] = {"up", "maintenance", "excluded", "off", "unknown", NULL};

const Field host_facts_fields[] = {
    {FIELD("uuid", FIELD_STRING, HostFacts, uuid)},
    {FIELD("boot_id", FIELD_STRING, HostFacts, boot_id)},
    {FIELD("cpus", FIELD_INT, HostFacts, cpus)},
    {FIELD("cpu_speed", FIELD_DOUBLE, HostFacts, cpu_speed)},
    {FIELD("memory_bytes", FIELD_INT64, HostFacts, memory_bytes)},
    {FIELD("arch", FIELD_STRING, HostFacts, arch)},
    {FIELD("cpu_vendor", FIELD_STRING, HostFacts, cpu.vendor)},
    {FIELD("cpu_model", FIELD_STRING, HostFacts, cpu.model)},
    {FIELD("cpu_microcode", FIELD_STRING, HostFacts, cpu.microcode)},
    {FIELD("cpu_features", FIELD_STRINGS, HostFacts, cpu.features)},
    {FIELD("virt_types", FIELD_STRINGS, HostFacts, virt_types)},
    {FIELD("machines", FIELD_STRINGS, HostFacts, machines)},
    {FIELD("networks", FIELD_STRINGS, HostFacts, networks)},
    {FIELD("local_networks", FIELD_STRINGS, HostFacts, local_networks)},
    {FIELD("bridges", FIELD_STRINGS, HostFacts, bridges)},
    {FIELD("qemu_tls", FIELD_BOOL, HostFacts, qemu_tls)},
    {FIELD("pools", FIELD_STRINGS, HostFacts, pools)},
    {FIELD("storage", FIELD_STRINGS, HostFacts, storage)},
    {FIELD("qemu_version", FIELD_INT, HostFacts, qemu_version)},
    {FIELD("libvirt_version", FIELD_INT, HostFacts, libvirt_version)},
    {FIELD("default_hugepage_bytes", FIELD_INT64, HostFacts, default_hugepage_bytes)},
    {FIELD("hypervisor_features", FIELD_STRINGS, HostFacts, hypervisor_features)},
    {FIELD("addresses", FIELD_STRINGS, HostFacts, addresses)},
    {FIELD("vfio_devices", FIELD_STRINGS, HostFacts, vfio_devices)},
    {FIELD("secrets", FIELD_STRINGS, HostFacts, secrets)},
    {FIELD("secrets_known", FIELD_BOOL, HostFacts, secrets_known)},
    {FIELD("nwfilters", FIELD_STRINGS, HostFacts, nwfilters)},
    {FIELD("nwfilters_known", FIELD_BOOL, HostFacts, nwfilters_known)},
    {0},
};

const char *cpu_model_difference(const CpuModel *a, const CpuModel *b)
{
    if (strings_known_to_differ(a->vendor, b->vendor))
        return "vendor";
    if (strings_known_to_differ(a->model, b->model))
        return "model";
    if (strings_known_to_differ(a->microcode, b->microcode))
        return "microcode";
    if (a->features && b->features &&
        !g_strv_equal((const char *const *)a->features, (const char *const *)b->features))
        return "features";
    return NULL;
}

void cpu_model_clear(CpuModel *cpu)
{
    g_free(cpu->vendor);
    g_free(cpu->model);
    g_free(cpu->microcode);
    if (cpu->shared)
        g_ptr_array_unref(cpu->shared);
    else
        g_strfreev(cpu->features);
    *cpu = (CpuModel){0};
}

HostFacts *host_facts_new(void)
{
    return g_atomic_rc_box_new0(HostFacts);
}

HostFacts *host_facts_ref(HostFacts *facts)
{
    return g_atomic_rc_box_acquire(facts);
}

static void release_shared(GPtrArray *owner, GStrv *list)
{
    if (!owner)
        return;
    *list = NULL;
    g_ptr_array_unref(owner);
}

static void clear_facts(void *data)
{
    HostFacts *facts = data;

    cpu_model_clear(&facts->cpu); /* first, because its features may be shared */
    release_shared(facts->shared_machines, &facts->machines);
    release_shared(facts->shared_features, &facts->hypervisor_features);
    field_clear(host_facts_fields, facts);
    g_clear_pointer(&facts->hugepages, g_array_unref);
    g_clear_pointer(&facts->numa_nodes, g_array_unref);
}

void host_facts_unref(HostFacts *facts)
{
    if (facts)
        g_atomic_rc_box_release_full(facts, clear_facts);
}

void numa_node_clear(NumaNode *node)
{
    g_clear_pointer(&node->threads, g_free);
}

void host_facts_add_node(HostFacts *facts, NumaNode node)
{
    if (!facts->numa_nodes) {
        facts->numa_nodes = g_array_new(false, false, sizeof(NumaNode));
        g_array_set_clear_func(facts->numa_nodes, (GDestroyNotify)numa_node_clear);
    }
    g_array_append_val(facts->numa_nodes, node);
}

HostSpec *host_spec_new(const char *name)
{
    HostSpec *spec = g_atomic_rc_box_new0(HostSpec);

    spec->name = g_strdup(name);
    spec->cpu_speed = 1;
    spec->thresholds = thresholds_inherited();
    spec->boot_time_ms = 2 * MINUTE_MS;
    return spec;
}

HostSpec *host_spec_copy(const HostSpec *spec)
{
    HostSpec *copy = g_atomic_rc_box_new(HostSpec);

    *copy = *spec;
    copy->name = g_strdup(spec->name);
    copy->labels = g_strdupv(spec->labels);
    copy->watts = spec->watts ? g_array_copy(spec->watts) : NULL;
    copy->facts = spec->facts ? host_facts_ref(spec->facts) : NULL;
    return copy;
}

HostSpec *host_spec_ref(HostSpec *spec)
{
    return g_atomic_rc_box_acquire(spec);
}

static void clear_spec(void *data)
{
    HostSpec *spec = data;

    g_free(spec->name);
    g_strfreev(spec->labels);
    g_clear_pointer(&spec->watts, g_array_unref);
    host_facts_unref(spec->facts);
}

void host_spec_unref(HostSpec *spec)
{
    if (spec)
        g_atomic_rc_box_release_full(spec, clear_spec);
}

double host_watts(const HostSpec *spec, double cpu_load)
{
    static const double default_curve[] = {100, 250};
    bool given = spec->watts && spec->watts->len > 0;
    const double *curve = given ? &g_array_index(spec->watts, double, 0) : default_curve;
    size_t last = (given ? spec->watts->len : G_N_ELEMENTS(default_curve)) - 1;
    double position = cpu_load > 0 ? cpu_load * (double)last : 0;

    if (!(position < (double)last))
        return curve[last];

    size_t below = (size_t)position;
    return curve[below] + (position - (double)below) * (curve[below + 1] - curve[below]);
}

const char *host_label(const HostSpec *spec, const char *key)
{
    size_t length = strlen(key);

    for (char **label = spec->labels; label && *label; label++)
        if (strncmp(*label, key, length) == 0 && (*label)[length] == '=')
            return *label + length + 1;
    return NULL;
}

const char *host_state_name(HostState state)
{
    return host_state_names[state];
}

Host host_make(HostSpec *spec)
{
    return (Host){
        .spec = spec,
        .state = HOST_UP,
        .cpu_pressure = NAN,
        .memory_pressure = NAN,
        .overloaded_ms = INT64_MAX,
        .underloaded_ms = INT64_MAX,
    };
}

Host host_copy(const Host *host)
{
    Host copy = *host;

    copy.spec = host_spec_ref(host->spec);
    copy.drain_reason = g_strdup(host->drain_reason);
    copy.stay_on = g_strdup(host->stay_on);
    copy.stay_off = g_strdup(host->stay_off);
    copy.pools = copy.migration_rates = NULL;
    storage_array_set(&copy.pools, host->pools);
    storage_array_set(&copy.migration_rates, host->migration_rates);
    return copy;
}

void host_clear(Host *host)
{
    g_clear_pointer(&host->spec, host_spec_unref);
    g_clear_pointer(&host->drain_reason, g_free);
    g_clear_pointer(&host->stay_on, g_free);
    g_clear_pointer(&host->stay_off, g_free);
    g_clear_pointer(&host->pools, g_array_unref);
    g_clear_pointer(&host->migration_rates, g_array_unref);
}
