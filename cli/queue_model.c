#include "cli/queue_model.h"

#include "cli/output.h"
#include "cli/show.h"

#include <inttypes.h>

static void add_figure(Table *table, const char *symbol, const json_t *value, const char *unit,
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

void queue_model_print(const json_t *model)
{
    g_autoptr(Table) table = table_new("FIGURE", ">VALUE", "MEANING", NULL);

    table_cell(table, "n");
    table_cell(table, "%" PRId64, json_get_integer(model, "n"));
    table_cell(table, "places on the hosts that are on: the mean for %s and %s",
               show_text(model, "smallest"), show_text(model, "largest"));
    add_figure(table, "lambda", json_object_get(model, "lambda"), "/s", "arrivals");
    add_figure(table, "mu", json_object_get(model, "mu"), "/s", "one over a VM's mean life");
    add_figure(table, "rho", json_object_get(model, "rho"), "",
               "lambda / (n mu); from 1 there is no steady state");
    table_cell(table, "N_d");
    table_cell(table, "%" PRId64, json_get_integer(model, "n_d"));
    table_cell(table, "VMs waiting now");
    add_figure(table, "N_w", json_object_get(model, "n_w"), "", "the mean number waiting");
    add_figure(table, "T_w", json_object_get(model, "t_w_s"), " s", "the mean wait");
    output_section("As an M/M/n queue:", table);
    print_turnover(json_object_get(model, "traffic"));
}
