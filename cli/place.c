/* placerctl place: advises on a host for a new VM, or on a VM for a container. */
#include "cli/query.h"

#include "query/query.h"

static void print(const json_t *advice)
{
    if (json_get_text(advice, "vm"))
        output_line("VM:     %s", json_get_text(advice, "vm"));
    output_line("Host:   %s", json_get_text(advice, "host"));
    if (json_get_text(advice, "uri"))
        output_line("URI:    %s", json_get_text(advice, "uri"));
    output_line("Reason: %s", json_get_text(advice, "reason"));
}

static void print_placements(const json_t *advice)
{
    g_autoptr(Table) table = table_new("VM", "HOST", "URI", NULL);

    JSON_EACH (placement, json_object_get(advice, "placements")) {
        const char *uri = json_get_text(placement, "uri");

        table_cell(table, "%s", json_get_text(placement, "vm"));
        table_cell(table, "%s", json_get_text(placement, "host"));
        table_cell(table, "%s", uri ? uri : "-");
    }
    output_table(table);
}

static bool run(Cli *cli, GError **error)
{
    CliQuery query = {0};
    NewVmOptions vm = {0};
    char *count = NULL;
    gboolean container = FALSE;
    const GOptionEntry options[] = {
        NEW_VM_OPTIONS(vm),
        {"count", 0, 0, G_OPTION_ARG_STRING, &count, "Find a host for each of this many VMs", "N"},
        {"container", 0, 0, G_OPTION_ARG_NONE, &container, "Name a VM for a container", NULL},
        CLUSTER_OPTION(query),
        WHAT_IF_OPTIONS(query),
        {0},
    };
    g_autoptr(json_t) params = json_object();

    if (!cli_parse(cli, options, 0, 0, error))
        return false;
    if (container && (vm.name || vm.tags))
        return cli_misuse(cli, error, "rules do not apply to a container: drop --name and --tag");
    if (container && (count || vm.cpu_used))
        return cli_misuse(cli, error, "--count and --cpu-used are for VMs, not for a container");
    if (container)
        json_set_text(params, "vcpus", vm.vcpus);
    else if (!cli_set_number(params, "vcpus", vm.vcpus, error) ||
             !cli_set_number(params, "count", count, error))
        return false;
    if (!vm.template && !(vm.vcpus && vm.memory))
        return cli_misuse(cli, error, "expected --vcpus and --memory, or --template");
    cli_query_set_new_vm(&vm, params);

    g_autoptr(json_t) advice =
        cli_query_run(cli, &query, container ? "/v1/place/container" : "/v1/place",
                      container ? query_container : query_place, params, error);
    return cli_print(cli, advice, count ? print_placements : print);
}

const CliCommand place_command = {
    .name = "place",
    .usage = "--vcpus N --memory SIZE [--count N]\n"
             "--template NAME [--count N]\n"
             "--container --vcpus N --memory SIZE",
    .summary = "Advise where to start a new VM or container",
    .details =
        "Nothing is reserved. The exit status is 1 if no host has room just now;\n"
        "submit can make room, or power on a host. A container goes to a VM with the "
        "tag\n" CONTAINER_HOST_TAG ", and its --vcpus may be a fraction. With --count, each VM\n"
        "leaves room for the others, and the exit status is 1 unless all of them fit.",
    .examples = "placerctl place --vcpus 4 --memory 8GiB\n"
                "placerctl place --container --vcpus 0.5 --memory 512MiB\n"
                "placerctl place --template mixed-small --name web --count 5\n"
                "advice=$(placerctl place --template mixed-small --json) &&\n"
                "  virt-install --connect \"$(echo \"$advice\" | jq -r .uri)\" ...",
    .run = run,
};
