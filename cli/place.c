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

static bool run(Cli *cli, GError **error)
{
    CliQuery query = {0};
    char *vcpus = NULL;
    char *memory = NULL;
    char *template = NULL;
    char *name = NULL;
    GStrv tags = NULL;
    gboolean container = FALSE;
    const GOptionEntry options[] = {
        {"vcpus", 0, 0, G_OPTION_ARG_STRING, &vcpus, "Its vCPUs", "N"},
        {"memory", 0, 0, G_OPTION_ARG_STRING, &memory, "Its memory, with a unit", "SIZE"},
        {"template", 0, 0, G_OPTION_ARG_STRING, &template, "Take its size from a template", "NAME"},
        {"name", 0, 0, G_OPTION_ARG_STRING, &name, "Its name, so that rules apply", "NAME"},
        {"tag", 0, 0, G_OPTION_ARG_STRING_ARRAY, &tags, "A tag, so that rules apply; repeatable",
         "TAG"},
        {"container", 0, 0, G_OPTION_ARG_NONE, &container, "Name a VM for a container", NULL},
        CLUSTER_OPTION(query),
        WHAT_IF_OPTIONS(query),
        {0},
    };
    g_autoptr(json_t) params = json_object();

    if (!cli_parse(cli, options, 0, 0, error))
        return false;
    if (container && (name || tags))
        return cli_misuse(cli, error, "rules do not apply to a container: drop --name and --tag");
    if (container)
        json_set_text(params, "vcpus", vcpus);
    else if (!cli_set_number(params, "vcpus", vcpus, error))
        return false;
    if (!template && !(vcpus && memory))
        return cli_misuse(cli, error, "expected --vcpus and --memory, or --template");
    json_set_text(params, "memory", memory);
    json_set_text(params, "template", template);
    json_set_text(params, "name", name);
    json_set_texts(params, "tag", tags);

    g_autoptr(json_t) advice =
        cli_query_run(cli, &query, container ? "/v1/place/container" : "/v1/place",
                      container ? query_container : query_place, params, error);
    return cli_print(cli, advice, print);
}

const CliCommand place_command = {
    .name = "place",
    .usage = "--vcpus N --memory SIZE\n"
             "--template NAME\n"
             "--container --vcpus N --memory SIZE",
    .summary = "Advise where to start a new VM or container",
    .details = "Nothing is reserved. The exit status is 1 if no host has room just now;\n"
               "submit can make room, or power on a host. A container goes to a VM with the "
               "tag\n" CONTAINER_HOST_TAG ", and its --vcpus may be a fraction.",
    .examples = "placerctl place --vcpus 4 --memory 8GiB\n"
                "placerctl place --container --vcpus 0.5 --memory 512MiB\n"
                "uri=$(placerctl place --template mixed-small --json | jq -r .uri)\n"
                "virt-install --connect \"$uri\" ...",
    .run = run,
};
