/*
 * Each name in a rule is indexed by text that a matching VM's name must contain: all of a plain
 * name, or the literal part of a glob that the fewest other globs have.
 */
#include "planner/ledger/affinity_members.h"

#include <string.h>

#define GLOB_SYNTAX "*?[]\\"
#define TAG (-1)

typedef struct {
    int rule;
    int name; /* its index in Rule.vms, or TAG */
} Entry;

typedef enum {
    AT_START,
    AT_END,
    ANYWHERE,
} Anchor;

/* A literal part of a glob. */
typedef struct {
    Anchor anchor;
    size_t length;
    const char *text;
} Literal;

/* The tables map text to arrays of Entry. */
typedef struct {
    RuleSet *rules;
    GHashTable *names;
    GHashTable *tags;
    GHashTable *literals;
    GArray *shapes; /* of Literal: one for each anchor and length in `literals` */
    GArray *of_vms;
    GString *scratch;
} Index;

static GHashTable *table_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
}

static void index_add(GHashTable *table, const char *text, Entry entry)
{
    GArray *entries = g_hash_table_lookup(table, text);

    if (!entries) {
        entries = g_array_new(false, false, sizeof(Entry));
        g_hash_table_insert(table, g_strdup(text), entries);
    }
    g_array_append_val(entries, entry);
}

/* The literal's text, prefixed with a digit for its anchor. Valid until the next call. */
static const char *key_of(const Index *index, Literal literal)
{
    g_string_truncate(index->scratch, 0);
    g_string_append_c(index->scratch, (char)('0' + literal.anchor));
    g_string_append_len(index->scratch, literal.text, (gssize)literal.length);
    return index->scratch->str;
}

/* Finds the next literal from `*at` on. Skips everything from the first "[" to the last "]". */
static bool next_literal(const char *glob, const char **at, Literal *literal)
{
    while (**at && strchr(GLOB_SYNTAX, **at)) {
        const char *close = **at == '[' ? strrchr(*at, ']') : NULL;

        *at = (close ? close : *at) + 1;
    }
    *literal = (Literal){.length = strcspn(*at, GLOB_SYNTAX), .text = *at};
    *at += literal->length;
    literal->anchor = literal->text == glob ? AT_START : **at ? ANYWHERE : AT_END;
    return literal->length > 0;
}

/* Maps key_of() each literal to how often it occurs. */
static GHashTable *count_literals(const Index *index)
{
    GHashTable *counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Literal literal;

    for (int r = 0; r < index->rules->count; r++) {
        for (char **name = index->rules->all[r].rule->vms; name && *name; name++) {
            for (const char *at = *name;
                 name_is_glob(*name) && next_literal(*name, &at, &literal);) {
                const char *key = key_of(index, literal);
                int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, key));

                g_hash_table_insert(counts, g_strdup(key), GINT_TO_POINTER(count + 1));
            }
        }
    }
    return counts;
}

static void index_glob(Index *index, GHashTable *counts, const char *glob, Entry entry)
{
    Literal best = {.anchor = AT_START, .text = ""}, literal;
    int fewest = G_MAXINT;

    for (const char *at = glob; next_literal(glob, &at, &literal);) {
        int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, key_of(index, literal)));

        if (count < fewest || (count == fewest && literal.anchor < best.anchor)) {
            fewest = count;
            best = literal;
        }
    }
    index_add(index->literals, key_of(index, best), entry);
    for (guint n = 0; n < index->shapes->len; n++) {
        const Literal *shape = &g_array_index(index->shapes, Literal, n);

        if (shape->anchor == best.anchor && shape->length == best.length)
            return;
    }
    g_array_append_val(index->shapes, best);
}

static void index_rule(Index *index, GHashTable *counts, int r)
{
    BoundRule *bound = &index->rules->all[r];
    GStrv names = bound->rule->vms;

    bound->name_matched = g_new0(bool, names ? g_strv_length(names) : 0);
    for (int n = 0; names && names[n]; n++) {
        if (name_is_glob(names[n]))
            index_glob(index, counts, names[n], (Entry){r, n});
        else
            index_add(index->names, names[n], (Entry){r, n});
        if (g_uuid_string_is_valid(names[n])) {
            g_autofree char *uuid = g_ascii_strdown(names[n], -1);
            index_add(index->names, uuid, (Entry){r, n});
        }
    }
    for (char **tag = bound->rule->tags; tag && *tag; tag++)
        index_add(index->tags, *tag, (Entry){r, TAG});
}

static void add_matches(Index *index, GHashTable *table, const char *text, const VmSpec *spec,
                        int vm)
{
    const GArray *entries = g_hash_table_lookup(table, text);

    for (guint i = 0; entries && i < entries->len; i++) {
        Entry entry = g_array_index(entries, Entry, i);
        BoundRule *bound = &index->rules->all[entry.rule];
        GArray *members = bound->members;

        if (entry.name != TAG) {
            if (!vm_spec_is_named(spec, bound->rule->vms[entry.name]))
                continue;
            bound->name_matched[entry.name] = true;
        }
        if (rule_excepts_vm(bound->rule, spec))
            continue;
        if (members->len == 0 || g_array_index(members, int, members->len - 1) != vm) {
            g_array_append_val(members, vm);
            g_array_append_val(index->of_vms, entry.rule);
        }
    }
}

static void add_glob_matches(Index *index, const VmSpec *spec, int vm)
{
    size_t length = strlen(spec->name);

    for (guint n = 0; n < index->shapes->len; n++) {
        Literal part = g_array_index(index->shapes, Literal, n);

        if (part.length > length)
            continue;

        size_t first = part.anchor == AT_END ? length - part.length : 0;
        size_t last = part.anchor == AT_START ? 0 : length - part.length;
        for (part.text = spec->name + first; part.text <= spec->name + last; part.text++)
            add_matches(index, index->literals, key_of(index, part), spec, vm);
    }
}

void affinity_members_find(RuleSet *rules, const Snapshot *snapshot)
{
    g_autoptr(GHashTable) names = table_new();
    g_autoptr(GHashTable) tags = table_new();
    g_autoptr(GHashTable) literals = table_new();
    g_autoptr(GArray) shapes = g_array_new(false, false, sizeof(Literal));
    g_autoptr(GString) scratch = g_string_new(NULL);
    GArray *of_vms = g_array_new(false, false, sizeof(int));
    Index index = {rules, names, tags, literals, shapes, of_vms, scratch};
    g_autoptr(GHashTable) counts = count_literals(&index);

    for (int r = 0; r < rules->count; r++)
        index_rule(&index, counts, r);
    rules->first = g_new0(int, snapshot->vm_count + 1);
    for (int vm = 0; vm < snapshot->vm_count; vm++) {
        const VmSpec *spec = snapshot->vms[vm].spec;

        add_glob_matches(&index, spec, vm);
        add_matches(&index, names, spec->name, spec, vm);
        if (spec->uuid)
            add_matches(&index, names, spec->uuid, spec, vm);
        for (char **tag = spec->tags; tag && *tag; tag++)
            add_matches(&index, tags, *tag, spec, vm);
        rules->first[vm + 1] = (int)of_vms->len;
    }
    rules->of_vms = (int *)(void *)g_array_free(of_vms, false);
}
