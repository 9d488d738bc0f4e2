/* placerctl cancel: stops a queued or running migration. */
#include "cli/request.h"

static bool run(Cli *cli, GError **error)
{
    gboolean is_vm = FALSE;
    const GOptionEntry options[] = {
        {"vm", 0, 0, G_OPTION_ARG_NONE, &is_vm, "The number is a VM's name, not an id", NULL},
        {0},
    };

    return cli_parse(cli, options, 1, 1, error) &&
           cli_request_send(cli, "/v1/cancel", cli_request_id_or_vm(cli->words[0], is_vm), error,
                            "Cancelling; placerctl history will show the outcome.");
}

const CliCommand cancel_command = {
    .name = "cancel",
    .usage = "ID|VM",
    .summary = "Stop a queued or running migration",
    .details = "The guest keeps running on its source, unless the migration was finishing.",
    .examples = "placerctl cancel web1\n"
                "placerctl cancel 42",
    .run = run,
};
