#include "policies/policies.h"

#include "base/text.h"
#include "policies/table.h"

static const Policy *const POLICIES[] = {
    &POLICY_AUTO,      &POLICY_BALANCE,    &POLICY_AUCTION,   &POLICY_QUEUEING, &POLICY_PF,
    &POLICY_NONE,      &POLICY_THR_MMT,    &POLICY_LR_MMT,    &POLICY_RANDOM,   &POLICY_ROUND_ROBIN,
    &POLICY_FIRST_FIT, &POLICY_LEAST_FULL, &POLICY_MOST_FULL,
};

const char **policies_names(void)
{
    const char **names = g_new0(const char *, G_N_ELEMENTS(POLICIES) + 1);

    for (size_t n = 0; n < G_N_ELEMENTS(POLICIES); n++)
        names[n] = POLICIES[n]->name;
    return names;
}

const Policy *policies_find(const char *name, GError **error)
{
    for (size_t n = 0; n < G_N_ELEMENTS(POLICIES); n++)
        if (g_str_equal(POLICIES[n]->name, name))
            return POLICIES[n];

    g_autofree const char **names = policies_names();
    g_autofree char *list = g_strjoinv(", ", (char **)names);
    g_autoptr(GError) unknown = NULL;

    text_unknown(&unknown, "policy", name, names, G_N_ELEMENTS(POLICIES));
    g_set_error(error, unknown->domain, unknown->code, "%s (there are: %s)", unknown->message,
                list);
    return NULL;
}
