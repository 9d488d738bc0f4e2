/* placerctl migrate: requests one VM's migration. */
#include "cli/watch.h"

static bool run(Cli *cli, GError **error)
{
    g_auto(Watch) watch = {0};
    gboolean copy_storage = FALSE;
    const GOptionEntry options[] = {
        {"copy-storage", 0, 0, G_OPTION_ARG_NONE, &copy_storage, "Copy its local disks", NULL},
        WATCH_OPTIONS(watch),
        {0},
    };

    if (!cli_parse(cli, options, 1, 2, error) || !watch_begin(&watch, cli, error))
        return false;

    json_t *params = json_object();
    json_set_text(params, "vm", cli->words[0]);
    json_set_text(params, "host", cli->words[1]);
    json_set_flag(params, "copy_storage", copy_storage);
    return watch_request(&watch, "/v1/migrate", params, error);
}

const CliCommand migrate_command = {
    .name = "migrate",
    .usage = "VM [HOST] [--copy-storage] [--wait]",
    .summary = "Move a VM, under the same checks as any other move",
    .details =
        "With no HOST, the policy chooses. VMs that a rule keeps together move together.\n"
        "For a stopped VM, only the definition moves, and with --copy-storage its local disks.",
    .examples = "placerctl migrate web1 h2 --wait\n"
                "placerctl migrate db1 --copy-storage",
    .is_order = true,
    .run = run,
};
