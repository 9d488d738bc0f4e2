#include "daemon/store/etcd/lineage.h"

#include <glib.h>
#include <inttypes.h>

static GStrv split_terms(const char *lineage)
{
    return g_strsplit(lineage ? lineage : "", "\n", -1);
}

char *lineage_extend(const char *lineage, int64_t entry)
{
    g_auto(GStrv) terms = split_terms(lineage);
    int count = (int)g_strv_length(terms);
    GString *extended = g_string_new(NULL);
    for (int i = MAX(count + 1 - LINEAGE_MAX_TERMS, 0); i < count; i++)
        g_string_append_printf(extended, "%s\n", terms[i]);
    g_string_append_printf(extended, "%" PRId64 " %08x%08x", entry, g_random_int(), g_random_int());
    return g_string_free(extended, false);
}

static const char *term_at(GStrv terms, int64_t entry)
{
    const char *found = NULL;
    for (; *terms && g_ascii_strtoll(*terms, NULL, 10) <= entry; terms++)
        found = *terms;
    return found;
}

bool lineage_agrees(const char *one, const char *other, int64_t entry)
{
    g_auto(GStrv) these = split_terms(one);
    g_auto(GStrv) those = split_terms(other);
    return g_strcmp0(term_at(these, entry), term_at(those, entry)) == 0;
}
