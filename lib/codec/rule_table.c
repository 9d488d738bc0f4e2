/* A rule's YAML keys. Unmatched names are accepted, as VMs come and go; the planner warns. */
#include "base/strings.h"
#include "codec/tables.h"

static const YamlField rule_keys[] = {
    {YAML_KEY("name", yaml_string, Rule, name), .required = true},
    {YAML_KEY("type", yaml_enum, Rule, type), .required = true, .names = rule_type_names},
    {YAML_KEY("vms", yaml_strings, Rule, vms)},
    {YAML_KEY("tags", yaml_strings, Rule, tags)},
    {YAML_KEY("except_vms", yaml_strings, Rule, except_vms)},
    {YAML_KEY("except_tags", yaml_strings, Rule, except_tags)},
    {YAML_SPLICE(Rule, hosts), .table = &host_selector_table},
    {YAML_SPLICE(Rule, except_hosts), .table = &host_exception_table},
    {YAML_KEY("across", yaml_string, Rule, across)},
    {YAML_KEY("hard", yaml_bool, Rule, hard)},
    {YAML_KEY("yield_on_drain", yaml_bool, Rule, yield_on_drain)},
    {0},
};

/* The first key that a rule has of those that select hosts, or NULL. */
static const char *host_key(const Rule *rule)
{
    if (rule->hosts.names || rule->hosts.labels)
        return rule->hosts.names ? "hosts" : "host_labels";
    if (rule->except_hosts.names || rule->except_hosts.labels)
        return rule->except_hosts.names ? "except_hosts" : "except_host_labels";
    return NULL;
}

/* Exceptions that stand alone are exceptions from everything. An empty list selects nothing. */
static void select_all_by_default(const YamlNode *node, Rule *rule)
{
    if ((rule->except_vms || rule->except_tags) && !yaml_get(node, "vms") &&
        !yaml_get(node, "tags"))
        strings_add(&rule->vms, "*");
    if ((rule->except_hosts.names || rule->except_hosts.labels) && !yaml_get(node, "hosts") &&
        !yaml_get(node, "host_labels"))
        strings_add(&rule->hosts.names, "*");
}

static bool finish_rule(const YamlFile *file, const YamlNode *node, void *value, GError **error)
{
    Rule *rule = value;
    const char *type = rule_type_name(rule->type);
    bool about_hosts = rule->type == RULE_ONLY_ON || rule->type == RULE_NEVER_ON;

    if (!about_hosts && host_key(rule))
        return yaml_fail(file, yaml_at(node, host_key(rule)), error,
                         "this is for only-on and never-on rules, not for %s", type);
    select_all_by_default(node, rule);
    if (!rule->vms && !rule->tags)
        return yaml_fail(file, node, error, "\"vms\" or \"tags\" is required");
    if (about_hosts && !rule->hosts.names && !rule->hosts.labels)
        return yaml_fail(file, node, error, "\"hosts\" or \"host_labels\" is required for %s",
                         type);
    if (rule->across && rule->type != RULE_APART)
        return yaml_fail(file, yaml_at(node, "across"), error,
                         "this is for apart rules, not for %s", type);
    return true;
}

static void *create_rule(void)
{
    return rule_new(NULL, RULE_APART);
}

const YamlTable rule_table = {
    .fields = rule_keys,
    .check = finish_rule,
    .create = create_rule,
    .destroy = (GDestroyNotify)rule_unref,
};

const YamlTable memberless_rule_table = {
    .fields = rule_keys,
    .create = create_rule,
    .destroy = (GDestroyNotify)rule_unref,
};
