/* placerctl undrain: returns drained hosts to service. */
#include "cli/request.h"

static bool run(Cli *cli, GError **error)
{
    if (!cli_parse(cli, NULL, 1, CLI_ANY, error))
        return false;

    g_autofree char *names = g_strjoinv(", ", cli->words);
    return cli_request_send(
        cli, "/v1/undrain",
        json_pack("{s:o}", "hosts", json_from_texts(cli->words, cli->word_count)), error,
        "%s may take VMs again.", names);
}

const CliCommand undrain_command = {
    .name = "undrain",
    .usage = "HOST...",
    .summary = "Return drained hosts to service",
    .details = "VMs come back only as far as load and rules call for it.",
    .examples = "placerctl undrain h3",
    .is_order = true,
    .run = run,
};
