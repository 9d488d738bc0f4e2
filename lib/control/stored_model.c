/* What must be known without an agent: the facts of a host that is off, and a VM that is waiting.
 */
#include "control/stored.h"

#include "base/error.h"

static const char *const cpu_modes[] = {"any", "features", "passthrough", NULL};

static const StoredField vm_fields[] = {
    {"name", STORED_TEXT, offsetof(VmSpec, name), NULL},
    {"uuid", STORED_TEXT, offsetof(VmSpec, uuid), NULL},
    {"vcpus", STORED_INT, offsetof(VmSpec, vcpus), NULL},
    {"memory_bytes", STORED_INT64, offsetof(VmSpec, memory_bytes), NULL},
    {"network_bytes_per_s", STORED_INT64, offsetof(VmSpec, network_bytes_per_s), NULL},
    {"movable", STORED_ENUM, offsetof(VmSpec, movable), movable_names},
    {"tags", STORED_TEXTS, offsetof(VmSpec, tags), NULL},
    {"template", STORED_TEXT, offsetof(VmSpec, template_name), NULL},
    {"exclusive_disks", STORED_TEXTS, offsetof(VmSpec, exclusive_disks), NULL},
    {"shareable_disks", STORED_TEXTS, offsetof(VmSpec, shareable_disks), NULL},
    {"arch", STORED_TEXT, offsetof(VmSpec, needs.arch), NULL},
    {"virt_type", STORED_TEXT, offsetof(VmSpec, needs.virt_type), NULL},
    {"machine", STORED_TEXT, offsetof(VmSpec, needs.machine), NULL},
    {"cpu_mode", STORED_ENUM, offsetof(VmSpec, needs.cpu_mode), cpu_modes},
    {"cpu_vendor", STORED_TEXT, offsetof(VmSpec, needs.cpu.vendor), NULL},
    {"cpu_model", STORED_TEXT, offsetof(VmSpec, needs.cpu.model), NULL},
    {"cpu_features", STORED_TEXTS, offsetof(VmSpec, needs.cpu.features), NULL},
    {"min_cpus", STORED_INT, offsetof(VmSpec, needs.min_cpus), NULL},
    {"pinned", STORED_TEXT, offsetof(VmSpec, needs.pinned), NULL},
    {"hugepage_bytes", STORED_INT64, offsetof(VmSpec, needs.hugepage_bytes), NULL},
    {"networks", STORED_TEXTS, offsetof(VmSpec, needs.networks), NULL},
    {"bridges", STORED_TEXTS, offsetof(VmSpec, needs.bridges), NULL},
    {"disks", STORED_TEXTS, offsetof(VmSpec, needs.disks), NULL},
    {"pools", STORED_TEXTS, offsetof(VmSpec, needs.pools), NULL},
    {"blockers", STORED_TEXTS, offsetof(VmSpec, needs.blockers), NULL},
    {0},
};

static const StoredField rule_fields[] = {
    {"name", STORED_TEXT, offsetof(Rule, name), NULL},
    {"type", STORED_ENUM, offsetof(Rule, type), rule_type_names},
    {"hard", STORED_BOOL, offsetof(Rule, hard), NULL},
    {"yield_on_drain", STORED_BOOL, offsetof(Rule, yield_on_drain), NULL},
    {"hosts", STORED_TEXTS, offsetof(Rule, hosts.names), NULL},
    {"labels", STORED_TEXTS, offsetof(Rule, hosts.labels), NULL},
    {"across", STORED_TEXT, offsetof(Rule, across), NULL},
    {0},
};

static const StoredField facts_fields[] = {
    {"uuid", STORED_TEXT, offsetof(HostFacts, uuid), NULL},
    {"boot_id", STORED_TEXT, offsetof(HostFacts, boot_id), NULL},
    {"cpus", STORED_INT, offsetof(HostFacts, cpus), NULL},
    {"cpu_speed", STORED_DOUBLE, offsetof(HostFacts, cpu_speed), NULL},
    {"memory_bytes", STORED_INT64, offsetof(HostFacts, memory_bytes), NULL},
    {"arch", STORED_TEXT, offsetof(HostFacts, arch), NULL},
    {"cpu_vendor", STORED_TEXT, offsetof(HostFacts, cpu.vendor), NULL},
    {"cpu_model", STORED_TEXT, offsetof(HostFacts, cpu.model), NULL},
    {"cpu_microcode", STORED_TEXT, offsetof(HostFacts, cpu.microcode), NULL},
    {"cpu_features", STORED_TEXTS, offsetof(HostFacts, cpu.features), NULL},
    {"virt_types", STORED_TEXTS, offsetof(HostFacts, virt_types), NULL},
    {"machines", STORED_TEXTS, offsetof(HostFacts, machines), NULL},
    {"networks", STORED_TEXTS, offsetof(HostFacts, networks), NULL},
    {"local_networks", STORED_TEXTS, offsetof(HostFacts, local_networks), NULL},
    {"bridges", STORED_TEXTS, offsetof(HostFacts, bridges), NULL},
    {"qemu_tls", STORED_BOOL, offsetof(HostFacts, qemu_tls), NULL},
    {"pools", STORED_TEXTS, offsetof(HostFacts, pools), NULL},
    {"storage", STORED_TEXTS, offsetof(HostFacts, storage), NULL},
    {0},
};

static const StoredField hugepage_fields[] = {
    {"page_bytes", STORED_INT64, offsetof(HugepagePool, page_bytes), NULL},
    {"total_bytes", STORED_INT64, offsetof(HugepagePool, total_bytes), NULL},
    {0},
};

/* None of these holds a time. */
static const Instant timeless;

GVariant *stored_from_vm_spec(const VmSpec *spec)
{
    GVariantBuilder *dictionary = stored_write(vm_fields, spec, timeless);
    GVariantBuilder rules = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("aa{sv}"));

    for (guint i = 0; spec->rules && i < spec->rules->len; i++)
        g_variant_builder_add_value(
            &rules, stored_end(stored_write(rule_fields, spec->rules->pdata[i], timeless)));
    stored_add(dictionary, "rules", g_variant_builder_end(&rules));
    return stored_end(dictionary);
}

VmSpec *stored_to_vm_spec(GVariant *dictionary, GError **error)
{
    g_autoptr(VmSpec) spec = vm_spec_new("");
    g_autoptr(GPtrArray) rules = stored_items(dictionary, "rules");

    if (!stored_read(vm_fields, dictionary, spec, timeless, error))
        return NULL;
    if (rules->len > 0)
        spec->rules = rule_array_new();
    for (guint i = 0; i < rules->len; i++) {
        g_ptr_array_add(spec->rules, rule_new("", RULE_APART));
        if (!stored_read(rule_fields, rules->pdata[i], spec->rules->pdata[i], timeless, error))
            return NULL;
    }
    return g_steal_pointer(&spec);
}

GVariant *stored_from_host_facts(const HostFacts *facts)
{
    GVariantBuilder *dictionary = stored_write(facts_fields, facts, timeless);
    GVariantBuilder pools = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("aa{sv}"));

    for (guint i = 0; facts->hugepages && i < facts->hugepages->len; i++) {
        const HugepagePool *pool = &g_array_index(facts->hugepages, HugepagePool, i);

        g_variant_builder_add_value(&pools,
                                    stored_end(stored_write(hugepage_fields, pool, timeless)));
    }
    stored_add(dictionary, "hugepages", g_variant_builder_end(&pools));
    return stored_end(dictionary);
}

HostFacts *stored_to_host_facts(GVariant *dictionary, GError **error)
{
    g_autoptr(HostFacts) facts = host_facts_new();
    g_autoptr(GPtrArray) pools = stored_items(dictionary, "hugepages");

    if (!stored_read(facts_fields, dictionary, facts, timeless, error))
        return NULL;
    if (pools->len > 0)
        facts->hugepages = g_array_new(false, false, sizeof(HugepagePool));
    for (guint i = 0; i < pools->len; i++) {
        HugepagePool pool = {0};

        if (!stored_read(hugepage_fields, pools->pdata[i], &pool, timeless, error))
            return NULL;
        g_array_append_val(facts->hugepages, pool);
    }
    return g_steal_pointer(&facts);
}
