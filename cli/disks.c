/* placerctl disks: lists local pools, and the copies that migrations are making or have left. */
#include "cli/client.h"
#include "cli/request.h"
#include "cli/show.h"

static void size_cell(Table *table, const json_t *object, const char *key)
{
    int64_t bytes = json_get_integer(object, key);

    table_cell(table, "%s", bytes > 0 ? units_size(bytes).text : "-");
}

static void print_pools(const json_t *pools)
{
    g_autoptr(Table) table =
        table_new("HOST", "POOL", "FOLDER", ">SIZE", ">FREE", ">INCOMING", ">STALE", NULL);

    JSON_EACH (pool, pools) {
        table_cell(table, "%s", show_text(pool, "host"));
        table_cell(table, "%s", show_text(pool, "name"));
        table_cell(table, "%s", show_text(pool, "path"));
        size_cell(table, pool, "capacity_bytes");
        table_cell(table, "%s", units_size(json_get_integer(pool, "free_bytes")).text);
        size_cell(table, pool, "incoming_bytes");
        size_cell(table, pool, "stale_bytes");
    }
    if (json_array_size(pools) > 0)
        output_section("Local pools:", table);
    else
        output_line("No host reports a directory pool outside shared_storage.");
}

static char *describe(const json_t *copy)
{
    const char *note = json_get_text(copy, "note");

    if (json_has_text(copy, "state", "copying"))
        return g_strdup_printf("being copied from %s", show_text(copy, "from"));
    if (json_has_text(copy, "state", "in_doubt"))
        return g_strdup_printf("in doubt: %s", note);
    if (note)
        return g_strdup_printf("%s; not removed yet: %s", show_text(copy, "state"), note);
    if (json_has_text(copy, "state", "stale"))
        return g_strdup_printf("stale; to be removed after %s",
                               show_time(copy, "remove_after").text);
    return g_strdup("partial; being removed");
}

static void print_disks(const json_t *disks)
{
    const json_t *copies = json_object_get(disks, "copies");
    g_autoptr(Table) table = table_new("VM", "HOST", "FILE", ">SIZE", "STATE", NULL);

    print_pools(json_object_get(disks, "pools"));
    JSON_EACH (copy, copies) {
        g_autofree char *state = describe(copy);

        table_cell(table, "%s", show_text(copy, "vm"));
        table_cell(table, "%s", show_text(copy, "host"));
        table_cell(table, "%s", show_text(copy, "path"));
        size_cell(table, copy, "bytes");
        table_cell(table, "%s", state);
    }
    if (json_array_size(copies) > 0)
        output_section("Copies:", table);
}

static bool run(Cli *cli, GError **error)
{
    const char *host = NULL;
    const char *discard = NULL;
    const GOptionEntry options[] = {
        {"host", 0, 0, G_OPTION_ARG_STRING, &host, "Only this host", "HOST"},
        {"discard-snapshots", 0, 0, G_OPTION_ARG_STRING, &discard,
         "Give up the snapshots that could not be defined after a move", "VM"},
        {0},
    };

    if (!cli_parse(cli, options, 0, 0, error))
        return false;

    json_t *params = json_object();

    if (discard) {
        json_set_text(params, "vm", discard);
        return cli_request_send(cli, "/v1/snapshots/discard", params, error,
                                "Discarded the stored snapshots and checkpoints of %s.", discard);
    }
    json_set_text(params, "host", host);

    g_autoptr(json_t) disks = client_get(cli, "/v1/disks", params, error);

    return cli_print(cli, disks, print_disks);
}

const CliCommand disks_command = {
    .name = "disks",
    .usage = "[--host HOST]\n"
             "--discard-snapshots VM",
    .summary = "List local pools, disk copies in flight, and stale copies",
    .details = "A move that copies a disk leaves a stale copy on its source. placerd removes that\n"
               "after migration.keep_stale, or before the guest moves back.",
    .examples = "placerctl disks\n"
                "placerctl disks --host h3 --json",
    .run = run,
};
