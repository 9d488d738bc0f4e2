#include "lib/net/wire_spec.h"

#include "base/strings.h"
#include "model/cpu_set.h"
#include "model/rule.h"
#include "virt/metadata.h"

#include <inttypes.h>

#define MAX_CPUS 65536
#define MAX_FEATURE_LISTS 8

#define STRINGS(message, field) wire_strings((message)->field, (message)->n_##field)

bool wire_check_range(const char *name, int64_t value, int64_t least, int64_t most, GError **error)
{
    return (value >= least && value <= most) ||
           error_set(error, ERROR_INVALID,
                     "%s is %" PRId64 ", which is not between %" PRId64 " and %" PRId64, name,
                     value, least, most);
}

static GPtrArray *share_features(const Wire__Cpu *wire, GPtrArray *lists)
{
    g_autofree char **sorted = g_new0(char *, wire->n_features + 1);
    memcpy(sorted, wire->features, wire->n_features * sizeof *sorted);
    strings_sort(sorted);

    for (guint i = 0; lists && i < lists->len; i++) {
        GPtrArray *known = lists->pdata[i];
        if (g_strv_equal((const char *const *)known->pdata, (const char *const *)sorted))
            return g_ptr_array_ref(known);
    }

    GPtrArray *list = g_ptr_array_new_full(wire->n_features + 1, g_free);
    for (size_t i = 0; i <= wire->n_features; i++)
        g_ptr_array_add(list, g_strdup(sorted[i]));
    if (lists && lists->len == MAX_FEATURE_LISTS)
        g_ptr_array_remove_index(lists, 0);
    if (lists)
        g_ptr_array_add(lists, g_ptr_array_ref(list));
    return list;
}

/* `feature_lists` may be NULL. */
static CpuModel decode_cpu(const Wire__Cpu *wire, GPtrArray *feature_lists)
{
    GPtrArray *features = wire->n_features > 0 ? share_features(wire, feature_lists) : NULL;
    return (CpuModel){
        .vendor = g_strdup(wire->vendor),
        .model = g_strdup(wire->model),
        .microcode = g_strdup(wire->microcode),
        .features = features ? (GStrv)features->pdata : NULL,
        .shared = features,
    };
}

static bool check_host(const Wire__Facts *wire, GError **error)
{
    if (wire->has_cpu_speed &&
        (wire->cpu_speed < WIRE_MIN_CPU_SPEED || wire->cpu_speed > WIRE_MAX_CPU_SPEED))
        return error_set(error, ERROR_INVALID, "cpu_speed is %g, which is not between %g and %g",
                         wire->cpu_speed, WIRE_MIN_CPU_SPEED, WIRE_MAX_CPU_SPEED);
    for (size_t i = 0; i < wire->n_hugepages; i++) {
        const Wire__Facts__Hugepages *pool = wire->hugepages[i];
        if (!wire_check_range("page_bytes", pool->page_bytes, KIB, TIB, error) ||
            !wire_check_range("total_bytes", pool->total_bytes, 0, PIB, error))
            return false;
    }
    return wire_check_range("cpus", wire->cpus, 1, MAX_CPUS, error) &&
           wire_check_range("memory_bytes", wire->memory_bytes, MIB, PIB, error);
}

HostFacts *wire_spec_decode_host(ProtobufCBinaryData packed, GError **error)
{
    g_autoptr(Wire__Facts) wire =
        wire_unpack(&wire__facts__descriptor, packed.data, packed.len, error);
    if (!wire || !check_host(wire, error))
        return NULL;

    HostFacts *facts = host_facts_new();
    facts->uuid = g_strdup(wire->uuid);
    facts->boot_id = g_strdup(wire->boot_id);
    facts->cpus = wire->cpus;
    facts->cpu_speed = wire->cpu_speed;
    facts->memory_bytes = wire->memory_bytes;
    facts->arch = g_strdup(wire->arch);
    facts->cpu = decode_cpu(wire->cpu, NULL);
    facts->virt_types = STRINGS(wire, virt_types);
    facts->machines = STRINGS(wire, machines);
    facts->networks = STRINGS(wire, networks);
    facts->local_networks = STRINGS(wire, local_networks);
    facts->bridges = STRINGS(wire, bridges);
    facts->pools = STRINGS(wire, pools);
    facts->storage = STRINGS(wire, storage);
    facts->qemu_tls = wire->qemu_tls;
    if (wire->n_hugepages > 0)
        facts->hugepages = g_array_new(false, false, sizeof(HugepagePool));
    for (size_t i = 0; i < wire->n_hugepages; i++) {
        HugepagePool pool = {wire->hugepages[i]->page_bytes, wire->hugepages[i]->total_bytes};
        g_array_append_val(facts->hugepages, pool);
    }
    return facts;
}

static Rule *decode_rule(const Wire__Rule *wire)
{
    static const RuleType types[] = {
        [WIRE__RULE__TYPE__APART] = RULE_APART,
        [WIRE__RULE__TYPE__TOGETHER] = RULE_TOGETHER,
        [WIRE__RULE__TYPE__ONLY_ON] = RULE_ONLY_ON,
        [WIRE__RULE__TYPE__NEVER_ON] = RULE_NEVER_ON,
    };
    Rule *rule = rule_new(wire->name, types[wire->type]);
    rule->hard = wire->hard;
    rule->yield_on_drain = wire->yield_on_drain;
    rule->hosts = (HostSelector){STRINGS(wire, hosts), STRINGS(wire, labels)};
    rule->across = g_strdup(wire->across);
    return rule;
}

static VmNeeds decode_needs(const Wire__Spec *wire, GPtrArray *feature_lists)
{
    static const CpuMode modes[] = {
        [WIRE__SPEC__CPU_MODE__ANY] = CPU_MODE_ANY,
        [WIRE__SPEC__CPU_MODE__FEATURES] = CPU_MODE_FEATURES,
        [WIRE__SPEC__CPU_MODE__PASSTHROUGH] = CPU_MODE_PASSTHROUGH,
    };
    return (VmNeeds){
        .arch = g_strdup(wire->arch),
        .virt_type = g_strdup(wire->virt_type),
        .machine = g_strdup(wire->machine),
        .cpu_mode = modes[wire->cpu_mode],
        .cpu = decode_cpu(wire->cpu, feature_lists),
        .min_cpus = wire->min_cpus,
        .hugepage_bytes = wire->hugepage_bytes,
        .networks = STRINGS(wire, networks),
        .bridges = STRINGS(wire, bridges),
        .disks = STRINGS(wire, disks),
        .pools = STRINGS(wire, pools),
        .blockers = STRINGS(wire, blockers),
    };
}

static bool check_guest(const Wire__Spec *wire, GError **error)
{
    if (!*wire->name)
        return error_set(error, ERROR_INVALID, "name is empty");
    return wire_check_range("vcpus", wire->vcpus, 1, MAX_CPUS, error) &&
           wire_check_range("memory_bytes", wire->memory_bytes, 1, PIB, error) &&
           wire_check_range("network_bytes_per_s", wire->network_bytes_per_s, 0, PIB, error) &&
           wire_check_range("min_cpus", wire->min_cpus, 0, MAX_CPUS, error) &&
           wire_check_range("hugepage_bytes", wire->hugepage_bytes, -1, PIB, error);
}

static bool decode_pinned(const char *text, VmNeeds *needs, GError **error)
{
    CpuSet threads;
    if (!cpu_set_parse(text, &threads))
        return error_set(error, ERROR_INVALID, "pinned is not a list of threads such as 0-3,8");
    needs->pinned = cpu_set_format(&threads);
    return true;
}

VmSpec *wire_spec_decode_vm(const char *uuid, ProtobufCBinaryData packed, GPtrArray *feature_lists,
                            GError **error)
{
    static const Movable movables[] = {
        [WIRE__SPEC__MOVABLE__ALWAYS] = MOVABLE_ALWAYS,
        [WIRE__SPEC__MOVABLE__DRAIN_ONLY] = MOVABLE_DRAIN_ONLY,
        [WIRE__SPEC__MOVABLE__NEVER] = MOVABLE_NEVER,
    };
    g_autoptr(Wire__Spec) wire =
        wire_unpack(&wire__spec__descriptor, packed.data, packed.len, error);
    if (!wire || !check_guest(wire, error))
        return NULL;

    g_autoptr(VmSpec) spec = vm_spec_new(wire->name);
    spec->uuid = g_strdup(uuid);
    spec->vcpus = wire->vcpus;
    spec->memory_bytes = wire->memory_bytes;
    spec->network_bytes_per_s = wire->network_bytes_per_s;
    spec->movable = movables[wire->movable];
    spec->tags = STRINGS(wire, tags);
    spec->template_name = g_strdup(wire->template_name);
    spec->exclusive_disks = STRINGS(wire, exclusive_disks);
    spec->shareable_disks = STRINGS(wire, shareable_disks);
    spec->needs = decode_needs(wire, feature_lists);
    if (wire->pinned && !decode_pinned(wire->pinned, &spec->needs, error))
        return NULL;
    if (wire->n_rules > 0)
        spec->rules = rule_array_new();
    for (size_t i = 0; i < wire->n_rules; i++) {
        g_ptr_array_add(spec->rules, decode_rule(wire->rules[i]));
        if (!metadata_check_rule(spec->rules->pdata[i], error))
            return NULL;
    }
    return g_steal_pointer(&spec);
}
