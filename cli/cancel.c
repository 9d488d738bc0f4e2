/* placerctl cancel: stops a queued or running migration, or gives up restarting a VM. */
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
    .summary = "Stop a queued or running migration, or give up restarting a VM",
    .details = "The guest keeps running on its source, unless the migration was finishing.\n"
               "Given a VM that went down with its host and is not yet running again, placerd\n"
               "stops trying to start it.",
    .examples = "placerctl cancel web1\n"
                "placerctl cancel 42",
    .is_order = true,
    .run = run,
};
