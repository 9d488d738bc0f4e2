#include "control/inventory/tagged_rules.h"

#include "base/strings.h"

/* One rule, while its members are being collected. */
typedef struct {
    Rule *rule;
    GPtrArray *members;  /* their keys, borrowed */
    GPtrArray *acrosses; /* each `across` that a member gives, borrowed; NULL for the host */
} Draft;

static Draft *draft_new(const Rule *declared)
{
    Draft *draft = g_new(Draft, 1);

    *draft = (Draft){rule_copy(declared), g_ptr_array_new(), g_ptr_array_new()};
    return draft;
}

static void draft_free(void *data)
{
    Draft *draft = data;

    rule_unref(draft->rule);
    g_ptr_array_unref(draft->members);
    g_ptr_array_unref(draft->acrosses);
    g_free(draft);
}

/* VMs whose metadata has an apart or together rule of the same name are members of one rule. */
static Draft *draft_to_join(GPtrArray *drafts, GHashTable *by_key, const Rule *declared)
{
    char *key = g_strdup_printf("%d %s", declared->type, declared->name);
    bool collective = declared->type == RULE_APART || declared->type == RULE_TOGETHER;
    Draft *draft = collective ? g_hash_table_lookup(by_key, key) : NULL;

    if (!draft) {
        draft = draft_new(declared);
        g_ptr_array_add(drafts, draft);
    }
    g_hash_table_replace(by_key, key, draft);
    return draft;
}

static gboolean same_label(const void *a, const void *b)
{
    return g_strcmp0(a, b) == 0;
}

/* Where members disagree, the stricter setting wins. */
static void add_member(Draft *draft, const Rule *declared, const VmSpec *spec)
{
    g_ptr_array_add(draft->members, (char *)vm_spec_key(spec));
    draft->rule->hard |= declared->hard;
    draft->rule->yield_on_drain &= declared->yield_on_drain;
    if (!g_ptr_array_find_with_equal_func(draft->acrosses, declared->across, same_label, NULL))
        g_ptr_array_add(draft->acrosses, declared->across);
}

/* No label is stricter than another, so each makes a rule for all the members. The plan warns. */
static void add_rules(Snapshot *snapshot, Draft *draft)
{
    g_ptr_array_add(draft->members, NULL);
    for (guint i = 0; i < draft->acrosses->len; i++) {
        Rule *rule = rule_copy(draft->rule);

        rule->vms = g_strdupv((char **)draft->members->pdata);
        replace_text(&rule->across, draft->acrosses->pdata[i]);
        g_ptr_array_add(snapshot->rules, rule);
    }
}

void tagged_rules_add(Snapshot *snapshot)
{
    g_autoptr(GPtrArray) drafts = g_ptr_array_new_with_free_func(draft_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (int i = 0; i < snapshot->vm_count; i++) {
        const VmSpec *spec = snapshot->vms[i].spec;

        for (guint j = 0; spec->rules && j < spec->rules->len; j++) {
            const Rule *declared = spec->rules->pdata[j];

            add_member(draft_to_join(drafts, by_key, declared), declared, spec);
        }
    }
    for (guint i = 0; i < drafts->len; i++)
        add_rules(snapshot, drafts->pdata[i]);
}
