/* placerctl explain: gives the planner's reasons about one VM or host. */
#include "cli/query.h"

static void print(const json_t *explanation)
{
    const json_t *candidates = json_object_get(explanation, "verdicts");
    bool of_vm = json_has_text(explanation, "kind", "vm");
    g_autoptr(Table) table =
        table_new(of_vm ? "HOST" : "VM", of_vm ? "CAN TAKE IT" : "CAN MOVE", "WHY", NULL);

    JSON_EACH (sentence, json_object_get(explanation, "summary"))
        output_line("%s", json_string_value(sentence));
    JSON_EACH (candidate, candidates) {
        table_cell(table, "%s", json_get_text(candidate, "name"));
        table_cell(table, "%s", json_get_flag(candidate, "possible") ? "yes" : "no");
        table_cell(table, "%s", json_get_text(candidate, "text"));
    }
    if (json_array_size(candidates) > 0)
        output_section(of_vm ? "Host by host:" : "VM by VM:", table);
}

static bool run(Cli *cli, GError **error)
{
    CliQuery query = {0};
    gboolean is_vm = FALSE;
    gboolean is_host = FALSE;
    const GOptionEntry options[] = {
        CLUSTER_OPTION(query),
        WHAT_IF_OPTIONS(query),
        {"vm", 0, 0, G_OPTION_ARG_NONE, &is_vm, "The name is a VM's, if a host has it too", NULL},
        {"host", 0, 0, G_OPTION_ARG_NONE, &is_host, "The name is a host's", NULL},
        {0},
    };

    if (!cli_parse(cli, options, 1, 1, error))
        return false;
    if (is_vm && is_host)
        return cli_misuse(cli, error, "--vm and --host exclude each other");

    g_autoptr(json_t) params = json_object();
    const char *key = is_vm ? "vm" : "host";
    json_set_text(params, is_vm || is_host ? key : "name", cli->words[0]);

    g_autoptr(json_t) explanation =
        cli_query_run(cli, &query, "/v1/explain", query_explain, params, error);
    return cli_print(cli, explanation, print);
}

const CliCommand explain_command = {
    .name = "explain",
    .usage = "VM|HOST [--cluster FILE] [WHAT-IF...]",
    .summary = "Say why a VM is where it is, or explain a host's state",
    .details = "A VM may be given by its name or its UUID.",
    .examples = "placerctl explain web1\n"
                "placerctl explain h2\n"
                "placerctl explain db1 --drain h1",
    .run = run,
};
