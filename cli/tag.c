/* placerctl tag: shows and edits a VM's tags, affinity and anti-affinity rules. */
#include "base/strings.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/tag_edit.h"
#include "cli/tag_target.h"
#include "model/rule.h"
#include "virt/metadata.h"

/* A domain's metadata. libvirt keeps one copy for the running domain and one in its definition. */
typedef struct {
    unsigned which[2];
    VmSpec *specs[2];
    int count;
} Copies;

static void copies_clear(Copies *copies)
{
    for (int i = 0; i < copies->count; i++)
        vm_spec_unref(copies->specs[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Copies, copies_clear)

static bool load_copy(virDomain *domain, unsigned which, bool blank, Copies *copies, GError **error)
{
    VmSpec *spec = vm_spec_new(virDomainGetName(domain));
    copies->which[copies->count] = which;
    copies->specs[copies->count++] = spec;
    if (blank || metadata_load(domain, which, spec, error))
        return true;
    g_prefix_error(error, "the placerd metadata of %s (which --clear discards): ", spec->name);
    return false;
}

static bool load_copies(virDomain *domain, bool blank, Copies *copies, GError **error)
{
    int active = virDomainIsActive(domain);
    int persistent = active < 0 ? -1 : virDomainIsPersistent(domain);
    if (persistent < 0)
        return virt_error(error, "cannot read the state of the VM");
    return (!active || load_copy(domain, VIR_DOMAIN_AFFECT_LIVE, blank, copies, error)) &&
           ((active && !persistent) ||
            load_copy(domain, VIR_DOMAIN_AFFECT_CONFIG, blank, copies, error));
}

static bool check_removals(const TagEdit *edit, const Copies *copies, GError **error)
{
    g_auto(GStrv) names = g_new0(char *, 1);
    for (int i = 0; i < copies->count; i++)
        tag_edit_list_removable(copies->specs[i], &names);
    for (char **name = edit->removals; name && *name; name++) {
        if (!strings_contain(names, *name))
            return text_unknown(error, "tag or rule", *name, (const char *const *)names,
                                g_strv_length(names));
    }
    return true;
}

static bool change(virDomain *domain, const TagEdit *edit, const Copies *copies, GError **error)
{
    if (!check_removals(edit, copies, error))
        return false;
    for (int i = 0; i < copies->count; i++) {
        if (!tag_edit_apply(edit, copies->specs[i], error) ||
            !metadata_store(domain, copies->which[i], copies->specs[i], error)) {
            g_prefix_error(error, "%s", i > 0 ? "changed only until the VM stops: " : "");
            return false;
        }
    }
    return true;
}

static json_t *encode_texts(GStrv texts)
{
    return json_from_texts(texts, texts ? g_strv_length(texts) : 0);
}

static json_t *encode(const VmSpec *spec)
{
    json_t *rules = json_array();
    for (unsigned i = 0; spec->rules && i < spec->rules->len; i++) {
        const Rule *rule = spec->rules->pdata[i];
        json_array_append_new(rules,
                              json_pack("{s:s, s:s, s:b, s:b, s:s?, s:o, s:o}", "name", rule->name,
                                        "type", rule_type_name(rule->type), "hard", rule->hard,
                                        "yield_on_drain", rule->yield_on_drain, "across",
                                        rule->across, "hosts", encode_texts(rule->hosts.names),
                                        "labels", encode_texts(rule->hosts.labels)));
    }
    return json_pack("{s:s, s:o, s:s, s:s?, s:i, s:I, s:o}", "name", spec->name, "tags",
                     encode_texts(spec->tags), "movable", movable_name(spec->movable), "template",
                     spec->template_name, "priority", spec->priority, "network_bytes_per_s",
                     (json_int_t)spec->network_bytes_per_s, "rules", rules);
}

static void print_rule(const Rule *rule)
{
    g_autoptr(GString) text = g_string_new(rule_type_name(rule->type));
    for (char **name = rule->hosts.names; name && *name; name++)
        g_string_append_printf(text, " %s", *name);
    for (char **label = rule->hosts.labels; label && *label; label++)
        g_string_append_printf(text, "%s%s", label == rule->hosts.labels ? " " : " and ", *label);
    if (rule->across)
        g_string_append_printf(text, " across %s", rule->across);
    output_line("rule %s: %s (%s%s)", rule->name, text->str, rule->hard ? "hard" : "soft",
                rule->yield_on_drain ? ", yields to a drain" : "");
}

static void print(const Cli *cli, const VmSpec *spec)
{
    if (cli->json) {
        g_autoptr(json_t) answer = encode(spec);
        output_json(answer);
        return;
    }
    g_autofree char *tags = spec->tags ? g_strjoinv(", ", spec->tags) : g_strdup("none");
    output_line("tags: %s", tags);
    output_line("movable: %s%s", movable_name(spec->movable),
                spec->movable_given ? "" : " (by default)");
    if (spec->priority != 0)
        output_line("priority: %d", spec->priority);
    if (spec->template_name)
        output_line("template: %s", spec->template_name);
    if (spec->network_bytes_per_s > 0)
        output_line("network: %s", units_rate(spec->network_bytes_per_s).text);
    for (unsigned i = 0; spec->rules && i < spec->rules->len; i++)
        print_rule(spec->rules->pdata[i]);
}

static bool parse(Cli *cli, TagEdit *edit, char **uri, GError **error)
{
    const GOptionArg one = G_OPTION_ARG_FILENAME;
    const GOptionArg many = G_OPTION_ARG_FILENAME_ARRAY;
    const GOptionArg flag = G_OPTION_ARG_NONE;
    const GOptionEntry options[] = {
        {"remove", 0, 0, many, &edit->removals, "Remove a tag or a rule", "NAME"},
        {"clear", 0, 0, flag, &edit->clear, "Remove everything first", NULL},
        {"movable", 0, 0, one, &edit->movable, "always, drain-only or never; '' to unset", "WHEN"},
        {"template", 0, 0, one, &edit->template_name, "Its template; '' for none", "NAME"},
        {"network", 0, 0, one, &edit->network, "The bandwidth that it needs; '' for none", "RATE"},
        {"priority", 0, 0, one, &edit->priority, "Higher is restarted first; 0 by default", "N"},
        {"apart", 0, 0, many, &edit->apart, "Join this anti-affinity rule", "RULE"},
        {"together", 0, 0, many, &edit->together, "Join this affinity rule", "RULE"},
        {"only-on", 0, 0, many, &edit->only_on, "A host, glob or label=value to keep it on",
         "HOST"},
        {"never-on", 0, 0, many, &edit->never_on, "A host, glob or label=value to keep it off",
         "HOST"},
        {"across", 0, 0, one, &edit->across, "Apart by this label, such as rack", "LABEL"},
        {"soft", 0, 0, flag, &edit->soft, "The rules given are preferences", NULL},
        {"yield-on-drain", 0, 0, flag, &edit->yield_on_drain, "A drain may break them", NULL},
        {"uri", 0, 0, one, uri, "The libvirt URI of its host; needs no daemon", "URI"},
        {0},
    };
    if (!cli_parse(cli, options, 1, CLI_ANY, error))
        return false;
    edit->tags = cli->words + 1;
    return tag_edit_check(edit, error);
}

static bool run(Cli *cli, GError **error)
{
    TagEdit edit = {0};
    char *uri = NULL;
    if (!parse(cli, &edit, &uri, error))
        return false;

    bool only_show = tag_edit_is_empty(&edit);
    g_autoptr(virDomain) domain = tag_target_open(
        cli, uri, cli->words[0], only_show ? VIRT_READ_ONLY : VIRT_READ_WRITE, error);
    g_auto(Copies) copies = {0};
    if (!domain || !load_copies(domain, edit.clear, &copies, error) ||
        (!only_show && !change(domain, &edit, &copies, error)))
        return false;
    print(cli, copies.specs[0]);
    return true;
}

const CliCommand tag_command = {
    .name = "tag",
    .usage = "VM [TAG...] [OPTION...]",
    .summary = "Show or set a VM's tags, rules and movability",
    .details =
        "They are kept in the VM's libvirt metadata, live and persistent, and travel with it.\n"
        "placerctl connects to the host itself, with your own libvirt access, so this works\n"
        "in every mode. Options that name a rule, host or removal may be repeated.\n"
        "A rule's hosts are those named, and those that carry all of its labels.\n"
        "A VM on a NAT, routed, isolated or user-mode network loses its connections when it\n"
        "moves, so it stays where it is until you give it --movable.",
    .examples = "placerctl tag web1 frontend production\n"
                "placerctl tag db1 --apart db --movable drain-only\n"
                "placerctl tag db1 --only-on h1 --only-on h2 --soft\n"
                "placerctl tag db1 --remove db --uri qemu+ssh://h1/system",
    .run = run,
};
