/* placerctl vms: lists the VMs. */
#include "base/units.h"
#include "cli/query.h"
#include "cli/show.h"

static char *notes_on(const json_t *vm)
{
    GString *notes = g_string_new(NULL);

    if (json_get_text(vm, "last_state"))
        show_add_note(notes, "last seen %s%s%s", json_get_text(vm, "last_state"),
                      json_get_text(vm, "last_seen") ? " at " : "",
                      json_get_text(vm, "last_seen") ? show_time(vm, "last_seen").text : "");
    if (json_get_text(vm, "also_on"))
        show_add_note(notes, "ALSO ON %s", json_get_text(vm, "also_on"));
    if (json_get_text(vm, "frozen"))
        show_add_note(notes, "%s", json_get_text(vm, "frozen"));
    else if (json_get_text(vm, "migrating_to"))
        show_add_note(notes, "migrating to %s", json_get_text(vm, "migrating_to"));
    if (!json_has_text(vm, "movable", "always"))
        show_add_note(notes, "movable: %s", json_get_text(vm, "movable"));
    JSON_EACH (blocker, json_object_get(vm, "blockers"))
        show_add_note(notes, "%s", json_string_value(blocker));
    JSON_EACH (warning, json_object_get(vm, "warnings"))
        show_add_note(notes, "warning: %s", json_string_value(warning));
    if (json_get_number(vm, "cooldown_s") > 0)
        show_add_note(notes, "cooldown %s", show_duration(vm, "cooldown_s").text);
    JSON_EACH (tag, json_object_get(vm, "tags"))
        show_add_note(notes, "tag %s", json_string_value(tag));
    return g_string_free(notes, FALSE);
}

static void print(const json_t *answer)
{
    const json_t *vms = json_object_get(answer, "vms");
    g_autoptr(Table) table = table_new("VM", "HOST", "STATE", ">VCPUS", ">CPU USED", ">MEMORY",
                                       ">MEMORY USED", "NOTES", NULL);

    JSON_EACH (vm, vms) {
        g_autofree char *notes = notes_on(vm);
        bool active = json_has_text(vm, "state", "running") || json_has_text(vm, "state", "paused");

        table_cell(table, "%s", json_get_text(vm, "name"));
        table_cell(table, "%s", show_text(vm, "host"));
        table_cell(table, "%s", json_get_text(vm, "state"));
        table_cell(table, "%d", (int)json_get_integer(vm, "vcpus"));
        if (active)
            table_cell(table, "%.2f", json_get_number(vm, "cpu_used"));
        else
            table_cell(table, "-");
        table_cell(table, "%s", units_size(json_get_integer(vm, "memory_bytes")).text);
        table_cell(table, "%s",
                   active ? units_size(json_get_integer(vm, "memory_used_bytes")).text : "-");
        table_cell(table, "%s", notes);
    }
    if (json_array_size(vms) > 0)
        output_table(table);
    else
        output_line("No VMs.");
}

static bool run(Cli *cli, GError **error)
{
    CliQuery query = {0};
    char *vm = NULL;
    const GOptionEntry options[] = {
        {"vm", 0, 0, G_OPTION_ARG_STRING, &vm, "Only the VM with this name or UUID", "VM"},
        CLUSTER_OPTION(query),
        {0},
    };

    if (!cli_parse(cli, options, 0, 1, error))
        return false;

    g_autoptr(json_t) params = json_object();
    json_set_text(params, "host", cli->words[0]);
    json_set_text(params, "vm", vm);

    g_autoptr(json_t) answer = cli_query_run(cli, &query, "/v1/vms", query_vms, params, error);
    return cli_print(cli, answer, print);
}

const CliCommand vms_command = {
    .name = "vms",
    .usage = "[HOST] [--vm VM] [--cluster FILE]",
    .summary = "List the VMs, or those of one host",
    .details = "CPU USED is the window's mean, in busy threads.",
    .examples = "placerctl vms\n"
                "placerctl vms h1 --json\n"
                "placerctl vms --vm web1 --json | jq -r '.vms[0].host_uri'",
    .run = run,
};
