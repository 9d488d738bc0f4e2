/* placerctl history: lists operations, orders and moves by hand. */
#include "cli/client.h"
#include "cli/show.h"

#include <inttypes.h>

static const char *who(const json_t *entry)
{
    if (json_has_text(entry, "category", "operation"))
        return "placerd";
    return json_has_text(entry, "category", "manual") ? "(by hand)" : show_text(entry, "user");
}

static void print(const json_t *history)
{
    const json_t *entries = json_object_get(history, "entries");
    g_autoptr(Table) table =
        table_new(">ID", "TIME", "BY", ">PLAN", "ACTION", "OUTCOME", "REASON", "DETAIL", NULL);

    JSON_EACH (entry, entries) {
        const char *detail = json_get_text(entry, "detail");

        table_cell(table, "%s", show_id(entry, "id").text);
        table_cell(table, "%s", show_time(entry, "time").text);
        table_cell(table, "%s", who(entry));
        table_cell(table, "%s", show_id(entry, "plan").text);
        table_cell(table, "%s", show_text(entry, "summary"));
        table_cell(table, "%s", show_text(entry, "outcome"));
        table_cell(table, "%s", show_text(entry, "reason"));
        table_cell(table, "%s", detail ? detail : "");
    }
    if (json_array_size(entries) > 0)
        output_table(table);
    else
        output_line("No entries.");
    if (json_object_get(history, "next"))
        output_line("For older entries, use --before %" PRId64 ".",
                    json_get_integer(history, "next"));
}

static bool run(Cli *cli, GError **error)
{
    struct {
        char *vm, *host, *user, *since, *until, *before, *limit;
        GStrv kinds, outcomes;
        gboolean expired;
    } given = {0};
    const GOptionEntry options[] = {
        {"vm", 0, 0, G_OPTION_ARG_STRING, &given.vm, "Only those of this VM", "VM"},
        {"host", 0, 0, G_OPTION_ARG_STRING, &given.host, "Only those that touch this host", "HOST"},
        {"user", 0, 0, G_OPTION_ARG_STRING, &given.user, "Only this account's orders", "USER"},
        {"kind", 0, 0, G_OPTION_ARG_STRING_ARRAY, &given.kinds,
         "order, operation or manual; or drain, migrate, ...", "KIND"},
        {"outcome", 0, 0, G_OPTION_ARG_STRING_ARRAY, &given.outcomes,
         "done, failed, accepted, refused, ...", "OUTCOME"},
        {"expired", 0, 0, G_OPTION_ARG_NONE, &given.expired, "Show expired proposals too", NULL},
        {"since", 0, 0, G_OPTION_ARG_STRING, &given.since, "As in 2h, or 2030-01-31", "WHEN"},
        {"until", 0, 0, G_OPTION_ARG_STRING, &given.until, "Only those before then", "WHEN"},
        {"before", 0, 0, G_OPTION_ARG_STRING, &given.before, "Only lower ids, to page back", "ID"},
        {"limit", 0, 0, G_OPTION_ARG_STRING, &given.limit, "The newest this many; 50 by default",
         "N"},
        {0},
    };
    g_autoptr(json_t) params = json_object();

    if (!cli_parse(cli, options, 0, 0, error) ||
        !cli_set_number(params, "before", given.before, error) ||
        !cli_set_number(params, "limit", given.limit, error))
        return false;
    json_set_text(params, "vm", given.vm);
    json_set_text(params, "host", given.host);
    json_set_text(params, "user", given.user);
    json_set_texts(params, "kind", given.kinds);
    json_set_texts(params, "outcome", given.outcomes);
    json_set_flag(params, "expired", given.expired);
    json_set_text(params, "since", given.since);
    json_set_text(params, "until", given.until);

    g_autoptr(json_t) history = client_get(cli, "/v1/history", json_incref(params), error);
    return cli_print(cli, history, print);
}

const CliCommand history_command = {
    .name = "history",
    .usage = "[--vm VM] [--host HOST] [--user USER] [--kind KIND] [--since WHEN]",
    .summary = "List who ordered what, and what placerd has done",
    .details = "--kind and --outcome may be repeated, or list several values with commas.",
    .examples = "placerctl history\n"
                "placerctl history --vm web1 --since 24h\n"
                "placerctl history --kind drain,undrain --user alice\n"
                "placerctl history --outcome failed,refused",
    .run = run,
};
