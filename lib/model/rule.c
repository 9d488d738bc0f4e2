#include "model/rule.h"

#include <fnmatch.h>
#include <string.h>

const char *const rule_type_names[] = {"apart", "together", "only-on", "never-on", NULL};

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

static bool carries_all(const HostSpec *host, GStrv labels)
{
    for (char **label = labels; *label; label++)
        if (!host->labels || !g_strv_contains((const char *const *)host->labels, *label))
            return false;
    return true;
}

bool host_selector_matches(const HostSelector *selector, const HostSpec *host)
{
    for (char **name = selector->names; name && *name; name++)
        if (name_matches(*name, host->name))
            return true;
    return selector->labels && selector->labels[0] && carries_all(host, selector->labels);
}

HostSelector host_selector_copy(const HostSelector *selector)
{
    return (HostSelector){g_strdupv(selector->names), g_strdupv(selector->labels)};
}

void host_selector_clear(HostSelector *selector)
{
    g_clear_pointer(&selector->names, g_strfreev);
    g_clear_pointer(&selector->labels, g_strfreev);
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
    copy->name = g_strdup(rule->name);
    copy->vms = g_strdupv(rule->vms);
    copy->tags = g_strdupv(rule->tags);
    copy->hosts = host_selector_copy(&rule->hosts);
    copy->across = g_strdup(rule->across);
    return copy;
}

Rule *rule_ref(Rule *rule)
{
    return g_atomic_rc_box_acquire(rule);
}

static void clear_rule(void *data)
{
    Rule *rule = data;

    g_free(rule->name);
    g_strfreev(rule->vms);
    g_strfreev(rule->tags);
    host_selector_clear(&rule->hosts);
    g_free(rule->across);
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

bool rule_has_member(const Rule *rule, const VmSpec *vm)
{
    for (char **name = rule->vms; name && *name; name++)
        if (name_matches(*name, vm->name) || (vm->uuid && g_ascii_strcasecmp(*name, vm->uuid) == 0))
            return true;
    for (char **tag = rule->tags; tag && *tag; tag++)
        if (vm_spec_has_tag(vm, *tag))
            return true;
    return false;
}

const char *rule_type_name(RuleType type)
{
    return rule_type_names[type];
}
