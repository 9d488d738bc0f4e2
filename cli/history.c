/* placerctl history: lists past operations. */
#include "cli/client.h"
#include "cli/show.h"

static void print(const json_t *history)
{
    const json_t *operations = json_object_get(history, "operations");
    g_autoptr(Table) table =
        table_new(">ID", "TIME", ">PLAN", "ACTION", "STAGE", "REASON", "DETAIL", NULL);

    JSON_EACH (operation, operations) {
        g_autofree char *action = show_action(operation);
        const char *detail = json_get_text(operation, "detail");

        table_cell(table, "%s", show_id(operation, "id").text);
        table_cell(
            table, "%s",
            show_time(operation, json_get_text(operation, "started") ? "started" : "created").text);
        table_cell(table, "%s", show_id(operation, "plan").text);
        table_cell(table, "%s", action);
        table_cell(table, "%s", show_text(operation, "stage"));
        table_cell(table, "%s", show_text(operation, "reason"));
        table_cell(table, "%s", detail ? detail : "");
    }
    if (json_array_size(operations) > 0)
        output_table(table);
    else
        output_line("No operations.");
}

static bool run(Cli *cli, GError **error)
{
    char *vm = NULL;
    char *host = NULL;
    char *since = NULL;
    char *before = NULL;
    char *limit = NULL;
    const GOptionEntry options[] = {
        {"vm", 0, 0, G_OPTION_ARG_STRING, &vm, "Only those of this VM", "VM"},
        {"host", 0, 0, G_OPTION_ARG_STRING, &host, "Only those that touch this host", "HOST"},
        {"since", 0, 0, G_OPTION_ARG_STRING, &since, "As in 2h, or 2030-01-31", "WHEN"},
        {"before", 0, 0, G_OPTION_ARG_STRING, &before, "Only lower ids, to page back", "ID"},
        {"limit", 0, 0, G_OPTION_ARG_STRING, &limit, "The newest this many; 50 by default", "N"},
        {0},
    };
    g_autoptr(json_t) params = json_object();

    if (!cli_parse(cli, options, 0, 0, error) || !cli_set_number(params, "before", before, error) ||
        !cli_set_number(params, "limit", limit, error))
        return false;
    json_set_text(params, "vm", vm);
    json_set_text(params, "host", host);
    json_set_text(params, "since", since);

    g_autoptr(json_t) history = client_get(cli, "/v1/history", json_incref(params), error);
    return cli_print(cli, history, print);
}

const CliCommand history_command = {
    .name = "history",
    .usage = "[--vm VM] [--host HOST] [--since WHEN]",
    .summary = "List what placerd has done, with reasons and outcomes",
    .examples = "placerctl history\n"
                "placerctl history --vm web1 --since 24h",
    .run = run,
};
