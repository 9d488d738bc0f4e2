/* Records of what no agent can report: a powered-off host's facts, and a waiting VM's spec. */
#include "control/state/record.h"

static const Field hugepage_fields[] = {
    {FIELD("page_bytes", FIELD_INT64, HugepagePool, page_bytes)},
    {FIELD("total_bytes", FIELD_INT64, HugepagePool, total_bytes)},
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

GVariant *record_from_host_facts(const HostFacts *facts)
{
    GVariantBuilder *dictionary = record_write(host_facts_fields, facts, no_time);
    GVariantBuilder pools = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("aa{sv}"));

    for (guint i = 0; facts->hugepages && i < facts->hugepages->len; i++) {
        const HugepagePool *pool = &g_array_index(facts->hugepages, HugepagePool, i);

        g_variant_builder_add_value(&pools,
                                    record_end(record_write(hugepage_fields, pool, no_time)));
    }
    record_add(dictionary, "hugepages", g_variant_builder_end(&pools));
    return record_end(dictionary);
}

HostFacts *record_to_host_facts(GVariant *dictionary, GError **error)
{
    g_autoptr(HostFacts) facts = host_facts_new();
    g_autoptr(GPtrArray) pools = record_items(dictionary, "hugepages");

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
    return g_steal_pointer(&facts);
}
