/* placerctl fence: tests a host's fence devices. */
#include "cli/client.h"
#include "cli/watch.h"

static bool run(Cli *cli, GError **error)
{
    static const char *const actions[] = {"test", NULL};
    g_auto(Watch) watch = {0};
    gboolean force = false;
    const GOptionEntry options[] = {
        {"force", 0, 0, G_OPTION_ARG_NONE, &force, "Test even if a device cannot identify the host",
         NULL},
        WATCH_OPTIONS(watch),
        {0},
    };

    if (!cli_parse(cli, options, 2, 2, error) || !watch_begin(&watch, cli, error) ||
        cli_choose("action", cli->words[0], actions, error) < 0)
        return false;

    g_autoptr(json_t) host = json_pack("{s:o}", "host", json_from_text(cli->words[1]));
    json_t *params = json_copy(host);

    watch.wait = TRUE;
    json_set_flag(params, "force", force);
    if (!watch_request(&watch, "/v1/fence/test", params, error))
        return false;

    g_autoptr(json_t) recovery = watch_get(&watch, "/v1/recovery", json_incref(host), error);
    if (!recovery)
        return false;
    if (!json_get_flag(recovery, "fence_tested"))
        return error_set(error, ERROR_FAILED,
                         "%s came back without a new boot id, so it was not seen to lose power",
                         cli->words[1]);
    cli_progress(cli, "Passed: placerd may fence %s.", cli->words[1]);
    return true;
}

const CliCommand fence_command = {
    .name = "fence",
    .usage = "test HOST [--force]",
    .summary = "Prove that a host's fence devices lead to that host",
    .details =
        "placerd fences only with devices that have passed. If the host runs no VM, each device\n"
        "cuts its power, with no shutdown, and restores it. If it runs VMs, nothing is cut, and\n"
        "only a BMC that gives the host's own UUID can pass. A device that gives no UUID might\n"
        "cut another machine. While other hosts have VMs, it needs --force, so check it first.\n"
        "The command waits for the outcome.",
    .examples = "placerctl fence test h3\n"
                "placerctl drain h3 --wait && placerctl fence test h3 --force",
    .is_order = true,
    .run = run,
};
