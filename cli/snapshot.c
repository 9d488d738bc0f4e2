/* placerctl snapshot: prints the cluster as a cluster file. */
#include "cli/client.h"

static bool run(Cli *cli, GError **error)
{
    g_autoptr(json_t) params = json_object();

    if (!cli_parse(cli, NULL, 0, 1, error) || !cli_set_number(params, "plan", cli->words[0], error))
        return false;
    json_set_text(params, "format", cli->json ? "json" : "yaml");

    g_autoptr(GString) text = client_get_text(cli, "/v1/snapshot", json_incref(params), error);
    if (text)
        fputs(text->str, stdout);
    return text;
}

const CliCommand snapshot_command = {
    .name = "snapshot",
    .usage = "[PLAN]",
    .summary = "Write the cluster as a cluster file",
    .details = "With a number from the PLAN column of history, writes the cluster as it was when\n"
               "that plan was made. Planning on that file gives the same plan.",
    .examples = "placerctl snapshot > cluster.yaml\n"
                "placerctl snapshot 42 > then.yaml && placerctl plan --cluster then.yaml",
    .run = run,
};
