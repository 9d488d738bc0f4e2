/* placerctl drain: empties hosts for maintenance, or checks whether it could. */
#include "cli/client.h"
#include "cli/drain_wait.h"
#include "cli/query.h"
#include "cli/show.h"

static void print_stopped(const json_t *stopped)
{
    g_autoptr(Table) table = table_new("VM", "HOST", NULL);

    JSON_EACH (vm, stopped) {
        table_cell(table, "%s", show_text(vm, "vm"));
        table_cell(table, "%s", show_text(vm, "host"));
    }
    if (json_array_size(stopped) > 0)
        output_section("Stopped VMs, whose definitions stay unless you add --stopped:", table);
}

static void print_remaining_vms(const Cli *cli, const json_t *check, const json_t *params)
{
    if (cli->json)
        return;
    if (!json_get_flag(params, "stopped"))
        print_stopped(json_object_get(check, "stopped"));
    show_blockers(json_object_get(check, "blockers"));
}

static void print_estimate(const json_t *estimate)
{
    int64_t bytes = json_get_integer(estimate, "bytes");

    if (bytes > 0)
        output_line("These moves would take about %s, and copy %s at %s.",
                    show_duration(estimate, "duration_s").text, units_size(bytes).text,
                    json_get_flag(estimate, "measured") ? "the speeds of recent moves"
                                                        : "an assumed speed");
}

/* Prints the plan without its unresolved drains, which are listed as blockers instead. */
static void print_plan(const json_t *check)
{
    g_autoptr(json_t) plan = json_copy((json_t *)check);
    json_t *unresolved = json_array();

    JSON_EACH (item, json_object_get(check, "unresolved")) {
        if (!json_has_text(item, "kind", "drain"))
            json_array_append(unresolved, item);
    }
    json_object_set_new(plan, "unresolved", unresolved);
    cli_query_print_plan(plan);
    print_estimate(json_object_get(check, "estimate"));
}

static bool check_drain(const Cli *cli, const CliQuery *query, json_t *params, GError **error)
{
    g_autoptr(json_t) check = query->cluster
                                  ? cli_query_run(cli, query, NULL, query_drain, params, error)
                                  : client_post(cli, "/v1/drain/check", json_incref(params), error);
    size_t blockers = json_array_size(json_object_get(check, "blockers"));

    if (!cli_print(cli, check, print_plan))
        return false;
    print_remaining_vms(cli, check, params);
    if (blockers > 0)
        return error_set(error, ERROR_REFUSED, "the drain would not finish: %zu blocker%s",
                         blockers, show_plural((int64_t)blockers));
    cli_progress(cli, "Nothing blocks the drain.");
    return true;
}

static bool start_drain(const Cli *cli, Watch *watch, json_t *params, GError **error)
{
    g_autoptr(json_t) status = client_get(cli, "/v1/status", NULL, error);
    g_autoptr(json_t) accepted =
        status ? client_order(cli, "/v1/drain", json_incref(params), error) : NULL;
    g_autofree char *names = g_strjoinv(", ", cli->words);

    if (!accepted)
        return false;
    if (json_get_flag(accepted, "changed"))
        cli_progress(cli, "Draining %s, until placerctl undrain.", names);

    g_autofree char *blocker = watch->wait ? NULL : show_blocker(status);
    watch_note(watch, blocker);

    g_autoptr(json_t) check =
        watch->wait ? drain_wait(watch, params, json_get_text(status, "time"), error)
                    : watch_post_query(watch, "/v1/drain/check", json_incref(params), error);
    if (check && watch->wait && !*error)
        cli_progress(cli, "Done: no VM runs on %s.", names);
    json_object_update(accepted, check);
    if (cli->json)
        output_json(accepted);
    print_remaining_vms(cli, check, params);
    return !*error;
}

static bool run(Cli *cli, GError **error)
{
    CliQuery query = {0};
    g_auto(Watch) watch = {0};
    gboolean check = FALSE;
    gboolean stopped = FALSE;
    gboolean copy_storage = FALSE;
    const GOptionEntry options[] = {
        {"check", 0, 0, G_OPTION_ARG_NONE, &check, "Only show what would happen", NULL},
        {"stopped", 0, 0, G_OPTION_ARG_NONE, &stopped, "Move stopped VMs' definitions too", NULL},
        {"copy-storage", 0, 0, G_OPTION_ARG_NONE, &copy_storage, "Copy local disks too", NULL},
        WATCH_OPTIONS(watch),
        CLUSTER_OPTION(query),
        {0},
    };

    if (!cli_parse(cli, options, 1, CLI_ANY, error) || !watch_begin(&watch, cli, error))
        return false;
    if (check && watch.wait)
        return cli_misuse(cli, error, "--check changes nothing, so there is nothing to wait for");
    if (query.cluster && !check)
        return cli_misuse(cli, error, "--cluster needs --check");

    g_autoptr(json_t) params = json_object();
    json_set_texts(params, "hosts", cli->words);
    json_set_flag(params, "stopped", stopped);
    json_set_flag(params, "copy_storage", copy_storage);
    return check ? check_drain(cli, &query, params, error)
                 : start_drain(cli, &watch, params, error);
}

const CliCommand drain_command = {
    .name = "drain",
    .usage = "HOST... [--stopped] [--copy-storage] [--reason TEXT] [--wait]\n"
             "HOST... [--stopped] [--copy-storage] --check [--cluster FILE]",
    .summary = "Empty hosts for maintenance, and keep them empty",
    .details =
        "No guest is ever stopped: one that cannot move stays, and is listed as a blocker.\n"
        "With --check or --wait, the exit status is then 1. A drain lasts through a restart.",
    .examples = "placerctl drain h3 --check\n"
                "placerctl drain h3 --reason 'new disks' --stopped --wait && echo safe to reboot",
    .is_order = true,
    .run = run,
};
