/* placerctl tag: shows and edits a VM's tags, affinity and anti-affinity rules. */
#include "base/units.h"
#include "cli/tag_target.h"
#include "model/rule.h"
#include "virt/tag_edit.h"

static json_t *encode_texts(GStrv texts)
{
    return json_from_texts(texts, texts ? g_strv_length(texts) : 0);
}

static json_t *encode(const VmSpec *spec, bool changed)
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
    return json_pack("{s:s, s:o, s:s, s:s?, s:i, s:f, s:I, s:I, s:o, s:b}", "name", spec->name,
                     "tags", encode_texts(spec->tags), "movable", movable_name(spec->movable),
                     "template", spec->template_name, "priority", spec->priority, "reserved_cpu",
                     spec->reserved_cpu, "reserved_memory_bytes",
                     (json_int_t)spec->reserved_memory_bytes, "network_bytes_per_s",
                     (json_int_t)spec->network_bytes_per_s, "rules", rules, "changed", changed);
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

static void print(const Cli *cli, const VmSpec *spec, bool changed)
{
    if (cli->json) {
        g_autoptr(json_t) answer = encode(spec, changed);
        output_json(answer);
        return;
    }
    g_autofree char *tags = spec->tags ? g_strjoinv(", ", spec->tags) : g_strdup("none");
    output_line("tags: %s", tags);
    output_line("movable: %s%s", movable_name(spec->movable),
                spec->movable_given ? "" : " (by default)");
    if (spec->priority != 0)
        output_line("priority: %d", spec->priority);
    if (spec->reserved_cpu > 0)
        output_line("reserved CPU: %g", spec->reserved_cpu);
    if (spec->reserved_memory_bytes > 0)
        output_line("reserved memory: %s", units_size(spec->reserved_memory_bytes).text);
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
        {"priority", 0, 0, one, &edit->priority, "Higher gets room first and moves last", "N"},
        {"reserved-cpu", 0, 0, one, &edit->reserved_cpu, "Count at least this as used", "THREADS"},
        {"reserved-memory", 0, 0, one, &edit->reserved_memory, "Likewise; 0 for none", "SIZE"},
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
    TagEdit edit = {.strict = true};
    char *uri = NULL;
    if (!parse(cli, &edit, &uri, error))
        return false;

    bool only_show = tag_edit_is_empty(&edit);
    g_autoptr(virDomain) domain = tag_target_open(
        cli, uri, cli->words[0], only_show ? VIRT_READ_ONLY : VIRT_READ_WRITE, error);
    bool changed = false;
    g_autoptr(VmSpec) spec = domain ? tag_edit_run(&edit, domain, &changed, error) : NULL;
    if (spec)
        print(cli, spec, changed);
    return spec != NULL;
}

const CliCommand tag_command = {
    .name = "tag",
    .usage = "VM [TAG...] [OPTION...]",
    .summary = "Show or set a VM's tags, rules, priority and reservations",
    .details =
        "They are kept in the VM's libvirt metadata, live and persistent, and travel with it.\n"
        "placerctl connects to the host itself, with your own libvirt access, so this works\n"
        "in every mode. Options that name a rule, host or removal may be repeated.\n"
        "A rule's hosts are those named, and those that carry all of its labels.\n"
        "A VM on a NAT, routed, isolated or user-mode network loses its connections when it\n"
        "moves, so it stays where it is until you give it --movable.",
    .examples = "placerctl tag web1 frontend production\n"
                "placerctl tag db1 --apart db --movable drain-only\n"
                "placerctl tag db1 --priority 10 --reserved-cpu 2 --reserved-memory 8GiB\n"
                "placerctl tag db1 --only-on h1 --only-on h2 --soft\n"
                "placerctl tag db1 --remove db --uri qemu+ssh://h1/system",
    .run = run,
};
