/* placerctl queue: lists and cancels start requests, and shows the M/M/n model. */
#include "cli/client.h"
#include "cli/request.h"
#include "cli/show.h"

#include <inttypes.h>

static void add_metric(Table *table, const char *symbol, const json_t *value, const char *unit,
                       const char *meaning)
{
    table_cell(table, "%s", symbol);
    if (json_is_number(value))
        table_cell(table, "%.3g%s", json_number_value(value), unit);
    else
        table_cell(table, "unbounded");
    table_cell(table, "%s", meaning);
}

static void print_turnover(const json_t *turnover)
{
    g_autoptr(Table) table = table_new("TEMPLATE", ">LAMBDA", ">MU", NULL);

    JSON_EACH (rates, turnover) {
        table_cell(table, "%s", show_text(rates, "template"));
        table_cell(table, "%.3g/s", json_get_number(rates, "lambda"));
        if (json_get_number(rates, "mu") > 0)
            table_cell(table, "%.3g/s", json_get_number(rates, "mu"));
        else
            table_cell(table, "none has ended");
    }
    if (json_array_size(turnover) > 0)
        output_section("Seen for each template:", table);
}

/* `model` is the reply of /v1/queue/model. */
static void print_model(const json_t *model)
{
    g_autoptr(Table) table = table_new("FIGURE", ">VALUE", "MEANING", NULL);

    table_cell(table, "n");
    table_cell(table, "%" PRId64, json_get_integer(model, "n"));
    table_cell(table, "places on the hosts that are on: the mean for %s and %s",
               show_text(model, "smallest"), show_text(model, "largest"));
    add_metric(table, "lambda", json_object_get(model, "lambda"), "/s", "arrivals");
    add_metric(table, "mu", json_object_get(model, "mu"), "/s", "one over a VM's mean life");
    add_metric(table, "rho", json_object_get(model, "rho"), "",
               "lambda / (n mu); from 1 there is no steady state");
    table_cell(table, "N_d");
    table_cell(table, "%" PRId64, json_get_integer(model, "n_d"));
    table_cell(table, "VMs waiting now");
    add_metric(table, "N_w", json_object_get(model, "n_w"), "", "the mean number waiting");
    add_metric(table, "T_w", json_object_get(model, "t_w_s"), " s", "the mean wait");
    output_section("As an M/M/n queue:", table);
    print_turnover(json_object_get(model, "traffic"));
}

static bool has_ended(const json_t *request)
{
    return json_get_text(request, "ended") != NULL;
}

static void print_requests(const json_t *requests, bool all)
{
    g_autoptr(Table) table = table_new(">ID", "VM", ">VCPUS", ">MEMORY", ">PRIORITY", "SUBMITTED",
                                       "STATE", "HOST", "DETAIL", NULL);
    int listed = 0, hidden = 0, failed = 0;

    JSON_EACH (request, requests) {
        if (has_ended(request) && !all) {
            hidden++;
            failed += json_has_text(request, "state", "failed");
            continue;
        }
        listed++;
        table_cell(table, "%s", show_id(request, "id").text);
        table_cell(table, "%s", show_text(request, "vm"));
        table_cell(table, "%d", (int)json_get_integer(request, "vcpus"));
        table_cell(table, "%s", units_size(json_get_integer(request, "memory_bytes")).text);
        table_cell(table, "%d", (int)json_get_integer(request, "priority"));
        table_cell(table, "%s", show_time(request, "submitted").text);
        table_cell(table, "%s", show_text(request, "state"));
        table_cell(table, "%s", show_text(request, "host"));
        table_cell(table, "%s", show_text(request, "detail"));
    }
    if (listed > 0)
        output_table(table);
    else
        output_line("No VM is waiting.");
    if (hidden > 0)
        output_line("%d request%s ended in the last day, of which %d failed; --all lists %s.",
                    hidden, show_plural(hidden), failed, hidden == 1 ? "it" : "them");
}

static bool list(const Cli *cli, bool all, bool with_model, GError **error)
{
    g_autoptr(json_t) queue = client_get(cli, "/v1/queue", NULL, error);

    if (!queue)
        return false;
    if (with_model || cli->json) {
        json_t *model = client_get(cli, "/v1/queue/model", NULL, error);

        if (!model)
            return false;
        json_object_set_new(queue, "model", model);
    }
    if (cli->json) {
        output_json(queue);
        return true;
    }
    print_requests(json_object_get(queue, "requests"), all);
    if (with_model)
        print_model(json_object_get(queue, "model"));
    return true;
}

static bool run(Cli *cli, GError **error)
{
    static const char *const actions[] = {"list", "cancel", NULL};
    gboolean is_vm = FALSE, all = FALSE, with_model = FALSE;
    const GOptionEntry options[] = {
        {"all", 0, 0, G_OPTION_ARG_NONE, &all, "Also list the requests that have ended", NULL},
        {"model", 0, 0, G_OPTION_ARG_NONE, &with_model, "Add the M/M/n model's figures", NULL},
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
        return cli_request_send(cli, "/v1/queue/cancel", cli_request_id_or_vm(cli->words[1], is_vm),
                                error, "Cancelled.");
    return list(cli, all, with_model, error);
}

const CliCommand queue_command = {
    .name = "queue",
    .usage = "[list] [--all] [--model]\n"
             "cancel ID|VM",
    .summary = "List the VMs that are waiting for a host, or cancel one",
    .details = "A request that has ended is kept for a day. --model adds the cluster's figures as\n"
               "an M/M/n queue, on which the queueing policy acts. --json always gives both.",
    .examples = "placerctl queue\n"
                "placerctl queue cancel web7",
    .is_order = true,
    .run = run,
};
