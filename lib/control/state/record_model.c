/* What must be known without an agent: the facts of a host that is off, and a VM that is waiting.
 */
#include "control/state/record.h"

#include "base/error.h"

static const char *const cpu_modes[] = {"any", "features", "passthrough", NULL};

static const Field vm_fields[] = {
    {"name", FIELD_STRING, offsetof(VmSpec, name), NULL},
    {"uuid", FIELD_STRING, offsetof(VmSpec, uuid), NULL},
    {"vcpus", FIELD_INT, offsetof(VmSpec, vcpus), NULL},
    {"memory_bytes", FIELD_INT64, offsetof(VmSpec, memory_bytes), NULL},
    {"network_bytes_per_s", FIELD_INT64, offsetof(VmSpec, network_bytes_per_s), NULL},
    {"movable", FIELD_ENUM, offsetof(VmSpec, movable), movable_names},
    {"tags", FIELD_STRINGS, offsetof(VmSpec, tags), NULL},
    {"template", FIELD_STRING, offsetof(VmSpec, template_name), NULL},
    {"exclusive_disks", FIELD_STRINGS, offsetof(VmSpec, exclusive_disks), NULL},
    {"shareable_disks", FIELD_STRINGS, offsetof(VmSpec, shareable_disks), NULL},
    {"arch", FIELD_STRING, offsetof(VmSpec, needs.arch), NULL},
    {"virt_type", FIELD_STRING, offsetof(VmSpec, needs.virt_type), NULL},
    {"machine", FIELD_STRING, offsetof(VmSpec, needs.machine), NULL},
    {"cpu_mode", FIELD_ENUM, offsetof(VmSpec, needs.cpu_mode), cpu_modes},
    {"cpu_vendor", FIELD_STRING, offsetof(VmSpec, needs.cpu.vendor), NULL},
    {"cpu_model", FIELD_STRING, offsetof(VmSpec, needs.cpu.model), NULL},
    {"cpu_features", FIELD_STRINGS, offsetof(VmSpec, needs.cpu.features), NULL},
    {"min_cpus", FIELD_INT, offsetof(VmSpec, needs.min_cpus), NULL},
    {"pinned", FIELD_STRING, offsetof(VmSpec, needs.pinned), NULL},
    {"hugepage_bytes", FIELD_INT64, offsetof(VmSpec, needs.hugepage_bytes), NULL},
    {"networks", FIELD_STRINGS, offsetof(VmSpec, needs.networks), NULL},
    {"bridges", FIELD_STRINGS, offsetof(VmSpec, needs.bridges), NULL},
    {"disks", FIELD_STRINGS, offsetof(VmSpec, needs.disks), NULL},
    {"pools", FIELD_STRINGS, offsetof(VmSpec, needs.pools), NULL},
    {"blockers", FIELD_STRINGS, offsetof(VmSpec, needs.blockers), NULL},
    {0},
};

static const Field rule_fields[] = {
    {"name", FIELD_STRING, offsetof(Rule, name), NULL},
    {"type", FIELD_ENUM, offsetof(Rule, type), rule_type_names},
    {"hard", FIELD_BOOL, offsetof(Rule, hard), NULL},
    {"yield_on_drain", FIELD_BOOL, offsetof(Rule, yield_on_drain), NULL},
    {"hosts", FIELD_STRINGS, offsetof(Rule, hosts.names), NULL},
    {"labels", FIELD_STRINGS, offsetof(Rule, hosts.labels), NULL},
    {"across", FIELD_STRING, offsetof(Rule, across), NULL},
    {0},
};

static const Field facts_fields[] = {
    {"uuid", FIELD_STRING, offsetof(HostFacts, uuid), NULL},
    {"boot_id", FIELD_STRING, offsetof(HostFacts, boot_id), NULL},
    {"cpus", FIELD_INT, offsetof(HostFacts, cpus), NULL},
    {"cpu_speed", FIELD_DOUBLE, offsetof(HostFacts, cpu_speed), NULL},
    {"memory_bytes", FIELD_INT64, offsetof(HostFacts, memory_bytes), NULL},
    {"arch", FIELD_STRING, offsetof(HostFacts, arch), NULL},
    {"cpu_vendor", FIELD_STRING, offsetof(HostFacts, cpu.vendor), NULL},
    {"cpu_model", FIELD_STRING, offsetof(HostFacts, cpu.model), NULL},
    {"cpu_microcode", FIELD_STRING, offsetof(HostFacts, cpu.microcode), NULL},
    {"cpu_features", FIELD_STRINGS, offsetof(HostFacts, cpu.features), NULL},
    {"virt_types", FIELD_STRINGS, offsetof(HostFacts, virt_types), NULL},
    {"machines", FIELD_STRINGS, offsetof(HostFacts, machines), NULL},
    {"networks", FIELD_STRINGS, offsetof(HostFacts, networks), NULL},
    {"local_networks", FIELD_STRINGS, offsetof(HostFacts, local_networks), NULL},
    {"bridges", FIELD_STRINGS, offsetof(HostFacts, bridges), NULL},
    {"qemu_tls", FIELD_BOOL, offsetof(HostFacts, qemu_tls), NULL},
    {"pools", FIELD_STRINGS, offsetof(HostFacts, pools), NULL},
    {"storage", FIELD_STRINGS, offsetof(HostFacts, storage), NULL},
    {0},
};

static const Field hugepage_fields[] = {
    {"page_bytes", FIELD_INT64, offsetof(HugepagePool, page_bytes), NULL},
    {"total_bytes", FIELD_INT64, offsetof(HugepagePool, total_bytes), NULL},
    {0},
};

/* None of these holds a time. */
static const Instant timeless;

GVariant *record_from_vm_spec(const VmSpec *spec)
{
    GVariantBuilder *dictionary = record_write(vm_fields, spec, timeless);
    GVariantBuilder rules = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("aa{sv}"));

    for (guint i = 0; spec->rules && i < spec->rules->len; i++)
        g_variant_builder_add_value(
            &rules, record_end(record_write(rule_fields, spec->rules->pdata[i], timeless)));
    record_add(dictionary, "rules", g_variant_builder_end(&rules));
    return record_end(dictionary);
}

VmSpec *record_to_vm_spec(GVariant *dictionary, GError **error)
{
    g_autoptr(VmSpec) spec = vm_spec_new("");
    g_autoptr(GPtrArray) rules = record_items(dictionary, "rules");

    if (!record_read(vm_fields, dictionary, spec, timeless, error))
        return NULL;
    if (rules->len > 0)
        spec->rules = rule_array_new();
    for (guint i = 0; i < rules->len; i++) {
        g_ptr_array_add(spec->rules, rule_new("", RULE_APART));
        if (!record_read(rule_fields, rules->pdata[i], spec->rules->pdata[i], timeless, error))
            return NULL;
    }
    return g_steal_pointer(&spec);
}

GVariant *record_from_host_facts(const HostFacts *facts)
{
    GVariantBuilder *dictionary = record_write(facts_fields, facts, timeless);
    GVariantBuilder pools = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("aa{sv}"));

    for (guint i = 0; facts->hugepages && i < facts->hugepages->len; i++) {
        const HugepagePool *pool = &g_array_index(facts->hugepages, HugepagePool, i);

        g_variant_builder_add_value(&pools,
                                    record_end(record_write(hugepage_fields, pool, timeless)));
    }
    record_add(dictionary, "hugepages", g_variant_builder_end(&pools));
    return record_end(dictionary);
}

HostFacts *record_to_host_facts(GVariant *dictionary, GError **error)
{
    g_autoptr(HostFacts) facts = host_facts_new();
    g_autoptr(GPtrArray) pools = record_items(dictionary, "hugepages");

    if (!record_read(facts_fields, dictionary, facts, timeless, error))
        return NULL;
    if (pools->len > 0)
        facts->hugepages = g_array_new(false, false, sizeof(HugepagePool));
    for (guint i = 0; i < pools->len; i++) {
        HugepagePool pool = {0};

        if (!record_read(hugepage_fields, pools->pdata[i], &pool, timeless, error))
            return NULL;
        g_array_append_val(facts->hugepages, pool);
    }
    return g_steal_pointer(&facts);
}
