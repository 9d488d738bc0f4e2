#include "cli/tag_edit.h"

#include "base/strings.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "model/rule.h"
#include "virt/metadata.h"

static bool adds_rules(const TagEdit *edit)
{
    return edit->apart || edit->together || edit->only_on || edit->never_on;
}

bool tag_edit_is_empty(const TagEdit *edit)
{
    return !(edit->tags && *edit->tags) && !edit->removals && !edit->clear && !edit->movable &&
           !edit->template_name && !edit->network && !edit->priority && !adds_rules(edit);
}

/* Refuses control characters and outer spaces, which XML would drop or alter. */
static bool check_words(char *const *words, GError **error)
{
    for (char *const *word = words; word && *word; word++) {
        g_autofree char *plain = g_strstrip(text_printable(*word));
        if (!*plain || !g_str_equal(plain, *word))
            return error_set(error, ERROR_INVALID,
                             "expected a name with no control characters and no space at either "
                             "end, not \"%s\"",
                             *word);
    }
    return true;
}

bool tag_edit_check(const TagEdit *edit, GError **error)
{
    if (edit->across && !edit->apart)
        return error_set(error, ERROR_INVALID, "--across goes with --apart");
    if ((edit->soft || edit->yield_on_drain) && !adds_rules(edit))
        return error_set(error, ERROR_INVALID,
                         "--soft and --yield-on-drain go with --apart, --together, --only-on or "
                         "--never-on");
    char *template_name = edit->template_name && *edit->template_name ? edit->template_name : NULL;
    g_autoptr(VmSpec) trial = vm_spec_new("");
    return check_words(edit->tags, error) && check_words(edit->apart, error) &&
           check_words(edit->together, error) && check_words(edit->only_on, error) &&
           check_words(edit->never_on, error) &&
           check_words((char *[]){edit->across, NULL}, error) &&
           check_words((char *[]){template_name, NULL}, error) &&
           tag_edit_apply(edit, trial, error);
}

static void remove_rules(VmSpec *spec, const char *name)
{
    for (unsigned i = spec->rules ? spec->rules->len : 0; i-- > 0;) {
        if (g_str_equal(((Rule *)spec->rules->pdata[i])->name, name))
            g_ptr_array_remove_index(spec->rules, i);
    }
}

static void remove_named(VmSpec *spec, const char *name)
{
    g_auto(GStrv) before = g_steal_pointer(&spec->tags);
    for (char **tag = before; tag && *tag; tag++) {
        if (!g_str_equal(*tag, name))
            strings_add(&spec->tags, *tag);
    }
    remove_rules(spec, name);
}

static Rule *set_rule(const TagEdit *edit, VmSpec *spec, const char *name, RuleType type)
{
    remove_rules(spec, name);
    Rule *rule = rule_new(name, type);
    rule->hard = !edit->soft;
    rule->yield_on_drain = edit->yield_on_drain;
    if (!spec->rules)
        spec->rules = rule_array_new();
    g_ptr_array_add(spec->rules, rule);
    return rule;
}

/* Rules with the same name are merged across VMs, so this rule's name includes the VM's. */
static void set_host_rule(const TagEdit *edit, VmSpec *spec, RuleType type, GStrv hosts)
{
    if (!hosts)
        return;
    g_autofree char *name = g_strdup_printf("%s-%s", spec->name, rule_type_name(type));
    HostSelector *selector = &set_rule(edit, spec, name, type)->hosts;
    for (char **host = hosts; *host; host++)
        strings_add(strchr(*host, '=') ? &selector->labels : &selector->names, *host);
}

static bool set_values(const TagEdit *edit, VmSpec *spec, GError **error)
{
    if (edit->template_name) {
        g_free(spec->template_name);
        spec->template_name = *edit->template_name ? g_strdup(edit->template_name) : NULL;
    }
    if (edit->network)
        spec->network_bytes_per_s = 0;
    if (edit->network && *edit->network &&
        !units_parse_rate(edit->network, &spec->network_bytes_per_s, error)) {
        g_prefix_error(error, "--network: ");
        return false;
    }
    if (edit->priority && !metadata_parse_number("priority", edit->priority, spec, error))
        return false;
    if (!edit->movable)
        return true;
    spec->movable_given = *edit->movable != '\0';
    int movable = spec->movable_given
                      ? cli_choose("value of --movable", edit->movable, movable_names, error)
                      : MOVABLE_ALWAYS;
    if (movable >= 0)
        spec->movable = (Movable)movable;
    return movable >= 0;
}

bool tag_edit_apply(const TagEdit *edit, VmSpec *spec, GError **error)
{
    for (char **name = edit->removals; name && *name; name++)
        remove_named(spec, *name);
    strings_add_all(&spec->tags, edit->tags);
    for (char **name = edit->apart; name && *name; name++)
        set_rule(edit, spec, *name, RULE_APART)->across = g_strdup(edit->across);
    for (char **name = edit->together; name && *name; name++)
        set_rule(edit, spec, *name, RULE_TOGETHER);
    set_host_rule(edit, spec, RULE_ONLY_ON, edit->only_on);
    set_host_rule(edit, spec, RULE_NEVER_ON, edit->never_on);
    return set_values(edit, spec, error);
}

void tag_edit_list_removable(const VmSpec *spec, GStrv *names)
{
    strings_add_all(names, spec->tags);
    for (unsigned i = 0; spec->rules && i < spec->rules->len; i++)
        strings_add(names, ((Rule *)spec->rules->pdata[i])->name);
}
