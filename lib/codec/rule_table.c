/* A rule's YAML keys. Unmatched names are accepted, as VMs come and go; the planner warns. */
#include "codec/tables.h"

static const YamlField rule_keys[] = {
    {YAML_KEY("name", yaml_string, Rule, name), .required = true},
    {YAML_KEY("type", yaml_enum, Rule, type), .required = true, .names = rule_type_names},
    {YAML_KEY("vms", yaml_strings, Rule, vms)},
    {YAML_KEY("tags", yaml_strings, Rule, tags)},
    {YAML_SPLICE(Rule, hosts), .table = &host_selector_table},
    {YAML_KEY("across", yaml_string, Rule, across)},
    {YAML_KEY("hard", yaml_bool, Rule, hard)},
    {YAML_KEY("yield_on_drain", yaml_bool, Rule, yield_on_drain)},
    {0},
};

static bool check_rule(const YamlFile *file, const YamlNode *node, void *value, GError **error)
{
    const Rule *rule = value;
    const char *type = rule_type_name(rule->type);
    bool about_hosts = rule->type == RULE_ONLY_ON || rule->type == RULE_NEVER_ON;
    bool has_hosts = rule->hosts.names || rule->hosts.labels;

    if (!rule->vms && !rule->tags)
        return yaml_fail(file, node, error, "\"vms\" or \"tags\" is required");
    if (about_hosts && !has_hosts)
        return yaml_fail(file, node, error, "\"hosts\" or \"host_labels\" is required for %s",
                         type);
    if (!about_hosts && has_hosts)
        return yaml_fail(file, yaml_at(node, rule->hosts.names ? "hosts" : "host_labels"), error,
                         "this is for only-on and never-on rules, not for %s", type);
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
    .check = check_rule,
    .create = create_rule,
    .destroy = (GDestroyNotify)rule_unref,
};

const YamlTable memberless_rule_table = {
    .fields = rule_keys,
    .create = create_rule,
    .destroy = (GDestroyNotify)rule_unref,
};
