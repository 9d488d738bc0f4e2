#include "policies/policies.h"

#include "base/text.h"
#include "planner/policy_api.h"

/* To add a policy, define its Policy in a file of its own and add a row here. */
#define EACH_POLICY(ROW)                                                                           \
    ROW(POLICY_AUTO)                                                                               \
    ROW(POLICY_BALANCE)                                                                            \
    ROW(POLICY_AUCTION)                                                                            \
    ROW(POLICY_QUEUEING)                                                                           \
    ROW(POLICY_PF)                                                                                 \
    ROW(POLICY_NONE)                                                                               \
    ROW(POLICY_THR_MMT)                                                                            \
    ROW(POLICY_LR_MMT)                                                                             \
    ROW(POLICY_RANDOM)                                                                             \
    ROW(POLICY_ROUND_ROBIN)                                                                        \
    ROW(POLICY_FIRST_FIT)                                                                          \
    ROW(POLICY_LEAST_FULL)                                                                         \
    ROW(POLICY_MOST_FULL)

#define DECLARE(policy) extern const Policy policy;
#define ADDRESS(policy) &(policy),

EACH_POLICY(DECLARE)

static const Policy *const POLICIES[] = {EACH_POLICY(ADDRESS)};

__attribute__((constructor)) static void declare_params(void)
{
    for (size_t n = 0; n < G_N_ELEMENTS(POLICIES); n++)
        if (POLICIES[n]->params)
            policy_params_declare(POLICIES[n]->name, POLICIES[n]->params, POLICIES[n]->defaults);
}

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
