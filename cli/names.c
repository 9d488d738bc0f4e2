/* placerctl names: lists host or VM names, for shell completion. */
#include "cli/client.h"

static void print(const json_t *answer)
{
    JSON_EACH (name, json_object_get(answer, "names"))
        output_line("%s", json_string_value(name));
}

static bool run(Cli *cli, GError **error)
{
    static const char *const kinds[] = {"hosts", "vms", NULL};
    static const char *const routes[] = {"/v1/status", "/v1/vms"};

    if (!cli_parse(cli, NULL, 1, 1, error))
        return false;
    int kind = cli_choose("kind of name", cli->words[0], kinds, error);
    g_autoptr(json_t) reply = kind < 0 ? NULL : client_get(cli, routes[kind], NULL, error);
    if (!reply)
        return false;

    json_t *names = json_array();
    g_autoptr(json_t) answer = json_pack("{so}", "names", names);
    JSON_EACH (item, json_object_get(reply, kinds[kind]))
        json_array_append(names, json_object_get(item, "name"));
    return cli_print(cli, answer, print);
}

const CliCommand names_command = {
    .name = "names",
    .usage = "hosts|vms",
    .summary = "Print the names of the hosts or the VMs, one a line",
    .details = "For shell loops and completion. Control characters are escaped, except in JSON.",
    .examples = "placerctl names hosts\n"
                "placerctl names vms --json",
    .run = run,
};
