#include "cli/client.h"
#include "cli/order.h"
#include "cli/output.h"
#include "cli/queue_model.h"
#include "cli/show.h"

static void print(const json_t *queue)
{
    const json_t *requests = json_object_get(queue, "requests");
    g_autoptr(Table) table =
        table_new(">ID", "VM", ">VCPUS", ">MEMORY", "SUBMITTED", "STATE", "HOST", "DETAIL", NULL);

    JSON_EACH (request, requests) {
        table_cell(table, "%s", show_id(request, "id").text);
        table_cell(table, "%s", show_text(request, "vm"));
        table_cell(table, "%d", (int)json_get_integer(request, "vcpus"));
        table_cell(table, "%s", units_size(json_get_integer(request, "memory_bytes")).text);
        table_cell(table, "%s", show_time(request, "submitted").text);
        table_cell(table, "%s", show_text(request, "state"));
        table_cell(table, "%s", show_text(request, "host"));
        table_cell(table, "%s", show_text(request, "detail"));
    }
    if (json_array_size(requests) > 0)
        output_table(table);
    else
        output_line("No requests.");
    queue_model_print(json_object_get(queue, "model"));
}

static bool run(Cli *cli, GError **error)
{
    static const char *const actions[] = {"list", "cancel", NULL};
    gboolean is_vm = FALSE;
    const GOptionEntry options[] = {
        {"vm", 0, 0, G_OPTION_ARG_NONE, &is_vm, "The number is a VM's name, not an id", NULL},
        {0},
    };

    if (!cli_parse(cli, options, 0, 2, error) ||
        (cli->words[0] && cli_choose("action", cli->words[0], actions, error) < 0))
        return false;

    bool cancel = g_strcmp0(cli->words[0], "cancel") == 0;
    if (cancel != (cli->word_count == 2))
        return cli_misuse(cli, error, "expected queue, or queue cancel ID|VM");
    if (cancel)
        return order_send(cli, "/v1/queue/cancel", order_id_or_vm(cli->words[1], is_vm), error,
                          "Cancelled.");

    g_autoptr(json_t) queue = client_get(cli, "/v1/queue", NULL, error);
    json_t *model = queue ? client_get(cli, "/v1/queue/model", NULL, error) : NULL;

    if (!model)
        return false;
    json_object_set_new(queue, "model", model);
    return output_answer(cli, queue, print);
}

const CliCommand queue_command = {
    .name = "queue",
    .usage = "[list]\n"
             "cancel ID|VM",
    .summary = "List submitted VMs, or cancel one that waits",
    .details = "A request that has ended is listed for a day. The list is followed by the\n"
               "cluster's figures as an M/M/n queue, on which the queueing policy acts.",
    .examples = "placerctl queue\n"
                "placerctl queue cancel web7",
    .run = run,
};
