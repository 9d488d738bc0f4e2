/* placerctl power: shows the hosts' power, and powers one on or off. */
#include "cli/client.h"
#include "cli/show.h"
#include "cli/watch.h"

static void print_status(const json_t *status)
{
    g_autoptr(Table) table =
        table_new("HOST", "POWER", "DRIVER", "WAKE PATH", ">EST. DRAW", "NOTES", NULL);

    JSON_EACH (host, json_object_get(status, "hosts")) {
        const char *driver = json_get_text(host, "power_driver");
        const char *proof = json_get_flag(host, "wake_proved") ? "trusted" : "untested";
        bool is_silent =
            json_has_text(host, "state", "unknown") && json_has_text(host, "power", "on");

        table_cell(table, "%s", show_text(host, "name"));
        table_cell(table, "%s", is_silent ? "unknown" : show_text(host, "power"));
        table_cell(table, "%s", driver ? driver : "-");
        table_cell(table, "%s", driver ? proof : "-");
        table_cell(table, "%.0f W", json_get_number(host, "estimated_watts"));
        table_cell(table, "%s",
                   json_get_text(host, "power_note") ? json_get_text(host, "power_note") : "");
    }
    output_line(json_get_flag(status, "power_enabled")
                    ? "placerd powers hosts off and on by itself."
                    : "placerd does not power hosts off or on by itself: power.enabled is false.");
    output_line("%s", "");
    output_table(table);
    output_line("%s", "");
    show_energy(status);
}

static bool run(Cli *cli, GError **error)
{
    static const char *const actions[] = {"status", "on", "off", "test", NULL};
    g_auto(Watch) watch = {0};
    gboolean force = false;
    const GOptionEntry options[] = {
        {"force", 0, 0, G_OPTION_ARG_NONE, &force,
         "Test even if the power driver cannot identify the host", NULL},
        WATCH_OPTIONS(watch),
        {0},
    };

    if (!cli_parse(cli, options, 0, 2, error) || !watch_begin(&watch, cli, error))
        return false;

    int action = cli->words[0] ? cli_choose("action", cli->words[0], actions, error) : 0;
    if (action < 0)
        return false;
    if ((action > 0) != (cli->word_count == 2))
        return cli_misuse(cli, error, "expected power %s%s", actions[action],
                          action > 0 ? " HOST" : " alone");
    if (force && !g_str_equal(actions[action], "test"))
        return cli_misuse(cli, error, "--force is only for power test");
    if (action == 0) {
        g_autoptr(json_t) status = client_get(cli, "/v1/status", NULL, error);

        return cli_print(cli, status, print_status);
    }

    g_autofree char *path = g_strconcat("/v1/power/", actions[action], NULL);
    json_t *params = json_pack("{s:o}", "host", json_from_text(cli->words[1]));

    json_set_flag(params, "force", force);
    return watch_request(&watch, path, params, error);
}

const CliCommand power_command = {
    .name = "power",
    .usage = "status\n"
             "on|off HOST [--wait]\n"
             "test HOST [--force] [--wait]",
    .summary = "Show hosts' power, power one on or off, or test its driver",
    .details = "off first moves the host's VMs away. test also powers it on again;\n"
               "placerd powers off only hosts that have passed the test, unless that is waived.\n"
               "A driver that gives no system UUID might shut down another machine. While other\n"
               "hosts have VMs, its first test needs --force, so check its settings first.",
    .examples = "placerctl power status\n"
                "placerctl power test h3 --wait",
    .is_order = true,
    .run = run,
};
