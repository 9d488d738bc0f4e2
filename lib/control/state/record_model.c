/* Records of what no agent can report: a powered-off host's facts, and a waiting VM's spec. */
#include "control/state/record.h"

static const Field hugepage_fields[] = {
    {FIELD("page_bytes", FIELD_INT64, HugepagePool, page_bytes)},
    {FIELD("total_bytes", FIELD_INT64, HugepagePool, total_bytes)},
    {0},
};

static const Field numa_node_fields[] = {
    {FIELD("id", FIELD_INT, NumaNode, id)},
    {FIELD("memory_bytes", FIELD_INT64, NumaNode, memory_bytes)},
    {FIELD("threads", FIELD_STRING, NumaNode, threads)},
    {0},
};

/* None of these tables has a FIELD_TIME. */
static const Instant no_time;

GVariant *record_from_vm_spec(const VmSpec *spec)
{
    GVariantBuilder *dictionary = record_write(vm_spec_fields, spec, no_time);
    GVariantBuilder rules = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("aa{sv}"));

    for (guint i = 0; spec->rules && i < spec->rules->len; i++)
        g_variant_builder_add_value(
            &rules, record_end(record_write(rule_fields, spec->rules->pdata[i], no_time)));
    record_add(dictionary, "rules", g_variant_builder_end(&rules));
    return record_end(dictionary);
}

VmSpec *record_to_vm_spec(GVariant *dictionary, GError **error)
{
    g_autoptr(VmSpec) spec = vm_spec_new("");
    g_autoptr(GPtrArray) rules = record_items(dictionary, "rules");

    if (!record_read(vm_spec_fields, dictionary, spec, no_time, error))
        return NULL;
    if (rules->len > 0)
        spec->rules = rule_array_new();
    for (guint i = 0; i < rules->len; i++) {
        g_ptr_array_add(spec->rules, rule_new("", RULE_APART));
        if (!record_read(rule_fields, rules->pdata[i], spec->rules->pdata[i], no_time, error))
            return NULL;
    }
    return g_steal_pointer(&spec);
}

/* `structs` may be NULL. */
static GVariant *write_array(const Field *fields, GArray *structs)
{
    GVariantBuilder items = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("aa{sv}"));

    for (size_t i = 0; structs && i < structs->len; i++) {
        const char *item = structs->data + i * g_array_get_element_size(structs);

        g_variant_builder_add_value(&items, record_end(record_write(fields, item, no_time)));
    }
    return g_variant_builder_end(&items);
}

GVariant *record_from_host_facts(const HostFacts *facts)
{
    GVariantBuilder *dictionary = record_write(host_facts_fields, facts, no_time);

    record_add(dictionary, "hugepages", write_array(hugepage_fields, facts->hugepages));
    if (facts->numa_nodes)
        record_add(dictionary, "numa_nodes", write_array(numa_node_fields, facts->numa_nodes));
    return record_end(dictionary);
}

HostFacts *record_to_host_facts(GVariant *dictionary, GError **error)
{
    g_autoptr(HostFacts) facts = host_facts_new();
    g_autoptr(GPtrArray) pools = record_items(dictionary, "hugepages");
    g_autoptr(GPtrArray) nodes = record_items(dictionary, "numa_nodes");

    if (!record_read(host_facts_fields, dictionary, facts, no_time, error))
        return NULL;
    if (pools->len > 0)
        facts->hugepages = g_array_new(false, false, sizeof(HugepagePool));
    for (guint i = 0; i < pools->len; i++) {
        HugepagePool pool = {0};

        if (!record_read(hugepage_fields, pools->pdata[i], &pool, no_time, error))
            return NULL;
        g_array_append_val(facts->hugepages, pool);
    }
    for (guint i = 0; i < nodes->len; i++) {
        host_facts_add_node(facts, (NumaNode){0});
        if (!record_read(numa_node_fields, nodes->pdata[i],
                         &g_array_index(facts->numa_nodes, NumaNode, i), no_time, error))
            return NULL;
    }
    return g_steal_pointer(&facts);
}
