/* placerctl reload: has the daemon read its configuration again. */
#include "cli/client.h"

static void print(const json_t *answer)
{
    output_line("Reloaded.");
    if (json_get_text(answer, "restart_needed"))
        output_line("A restart is needed to change %s.", json_get_text(answer, "restart_needed"));
}

static bool run(Cli *cli, GError **error)
{
    g_autoptr(json_t) answer =
        cli_parse(cli, NULL, 0, 0, error) ? client_order(cli, "/v1/reload", NULL, error) : NULL;

    return cli_print(cli, answer, print);
}

const CliCommand reload_command = {
    .name = "reload",
    .usage = "",
    .summary = "Have placerd read its configuration and certificates again",
    .details = "If placerd refuses them, it keeps the old settings, and the exit status is 1.",
    .examples = "placerctl reload --reason \"add h4\"",
    .is_order = true,
    .run = run,
};
