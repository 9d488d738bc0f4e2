/* placerctl migrate: requests one VM's migration. */
#include "cli/watch.h"

static bool run(Cli *cli, GError **error)
{
    g_auto(Watch) watch = {0};
    const GOptionEntry options[] = {WATCH_OPTIONS(watch), {0}};

    if (!cli_parse(cli, options, 1, 2, error) || !watch_begin(&watch, cli, error))
        return false;

    json_t *params = json_object();
    json_set_text(params, "vm", cli->words[0]);
    json_set_text(params, "host", cli->words[1]);
    return watch_request(&watch, "/v1/migrate", params, error);
}

const CliCommand migrate_command = {
    .name = "migrate",
    .usage = "VM [HOST] [--wait]",
    .summary = "Move a VM, under the same checks as any other move",
    .details = "With no HOST, the policy chooses. VMs that a rule keeps together move together.\n"
               "For a stopped VM, only the definition moves.",
    .examples = "placerctl migrate web1 h2 --wait\n"
                "placerctl migrate web1",
    .is_order = true,
    .run = run,
};
