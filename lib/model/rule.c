#include "model/rule.h"

#include <fnmatch.h>
#include <string.h>

#include "base/error.h"
#include "base/strings.h"

const char *const rule_type_names[] = {"apart", "together", "only-on", "never-on", NULL};

const Field rule_fields[] = {
    {FIELD("name", FIELD_STRING, Rule, name)},
    {FIELD("type", FIELD_ENUM, Rule, type), .names = rule_type_names},
    {FIELD("hard", FIELD_BOOL, Rule, hard)},
    {FIELD("yield_on_drain", FIELD_BOOL, Rule, yield_on_drain)},
    {FIELD("hosts", FIELD_STRINGS, Rule, hosts.names)},
    {FIELD("labels", FIELD_STRINGS, Rule, hosts.labels)},
    {FIELD("across", FIELD_STRING, Rule, across)},
    {0},
};

static const Field unstored_fields[] = {
    {FIELD("vms", FIELD_STRINGS, Rule, vms)},
    {FIELD("tags", FIELD_STRINGS, Rule, tags)},
    {FIELD("except_vms", FIELD_STRINGS, Rule, except_vms)},
    {FIELD("except_tags", FIELD_STRINGS, Rule, except_tags)},
    {FIELD("except_hosts", FIELD_STRINGS, Rule, except_hosts.names)},
    {FIELD("except_labels", FIELD_STRINGS, Rule, except_hosts.labels)},
    {0},
};

bool name_is_glob(const char *pattern)
{
    return strpbrk(pattern, "*?[") != NULL;
}

bool name_matches(const char *pattern, const char *name)
{
    /* fnmatch() is slow on UTF-8, and most names differ before the first wildcard. */
    if (strncmp(pattern, name, strcspn(pattern, "*?[\\")) != 0)
        return false;
    return strcmp(pattern, name) == 0 || (name_is_glob(pattern) && fnmatch(pattern, name, 0) == 0);
}

static bool has_all_labels(const HostSpec *host, GStrv labels)
{
    for (char **label = labels; *label; label++)
        if (!strings_contain(host->labels, *label))
            return false;
    return true;
}

bool host_selector_matches(const HostSelector *selector, const HostSpec *host)
{
    for (char **name = selector->names; name && *name; name++)
        if (name_matches(*name, host->name))
            return true;
    return selector->labels && selector->labels[0] && has_all_labels(host, selector->labels);
}

bool rule_has_host(const Rule *rule, const HostSpec *host)
{
    return host_selector_matches(&rule->hosts, host) &&
           !host_selector_matches(&rule->except_hosts, host);
}

Rule *rule_new(const char *name, RuleType type)
{
    Rule *rule = g_atomic_rc_box_new0(Rule);

    rule->name = g_strdup(name);
    rule->type = type;
    rule->hard = true;
    return rule;
}

Rule *rule_copy(const Rule *rule)
{
    Rule *copy = g_atomic_rc_box_new(Rule);

    *copy = *rule;
    field_copy(rule_fields, copy, rule);
    field_copy(unstored_fields, copy, rule);
    return copy;
}

Rule *rule_ref(Rule *rule)
{
    return g_atomic_rc_box_acquire(rule);
}

static void clear_rule(void *data)
{
    Rule *rule = data;

    field_clear(rule_fields, rule);
    field_clear(unstored_fields, rule);
}

void rule_unref(Rule *rule)
{
    if (rule)
        g_atomic_rc_box_release_full(rule, clear_rule);
}

GPtrArray *rule_array_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)rule_unref);
}

GPtrArray *rule_array_copy(const GPtrArray *rules)
{
    GPtrArray *copy = rules ? rule_array_new() : NULL;

    for (guint i = 0; rules && i < rules->len; i++)
        g_ptr_array_add(copy, rule_ref(rules->pdata[i]));
    return copy;
}

static bool check_labels(GStrv labels, GError **error)
{
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (char **label = labels; label && *label; label++) {
        size_t key_length = strcspn(*label, "=");
        if (key_length == 0 || strlen(*label) <= key_length + 1)
            return error_set(error, ERROR_INVALID, "expected a label as key=value, not \"%s\"",
                             *label);
        g_autofree char *key = g_strndup(*label, key_length);
        const char *earlier = g_hash_table_lookup(by_key, key);
        if (earlier)
            return error_set(
                error, ERROR_INVALID,
                "a rule's hosts must carry all of its labels, and no host can have both %s and %s",
                earlier, *label);
        g_hash_table_insert(by_key, g_steal_pointer(&key), *label);
    }
    return true;
}

bool rule_check_metadata(const Rule *rule, GError **error)
{
    bool needs_hosts = rule->type == RULE_ONLY_ON || rule->type == RULE_NEVER_ON;
    if (!*rule->name)
        return error_set(error, ERROR_INVALID, "a rule needs a name");
    if (needs_hosts != (rule->hosts.names || rule->hosts.labels))
        return error_set(error, ERROR_INVALID, "rule \"%s\" %s <host> or <label>", rule->name,
                         needs_hosts ? "needs a" : "cannot have a");
    if (rule->across && rule->type != RULE_APART)
        return error_set(error, ERROR_INVALID, "rule \"%s\": only apart rules have \"across\"",
                         rule->name);
    return check_labels(rule->hosts.labels, error);
}

const char *rule_type_name(RuleType type)
{
    return rule_type_names[type];
}
