/* Reports the cluster's M/M/n queueing model. */
#include "query/query.h"

#include "policies/queue_model.h"

/* Does not round, because a rate may be very small. */
static json_t *real_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *encode_turnover(const GArray *turnover)
{
    json_t *list = json_array();

    for (guint i = 0; i < turnover->len; i++) {
        const Turnover *rates = &g_array_index(turnover, Turnover, i);

        json_array_append_new(list, json_pack("{s:o, s:o, s:o}", "template",
                                              json_from_text(rates->template_name), "lambda",
                                              real_or_null(rates->arrivals_per_s), "mu",
                                              real_or_null(rates->services_per_s)));
    }
    return list;
}

json_t *query_queue_model(Snapshot *snapshot, const json_t *params, GError **error)
{
    if (!what_if_apply(snapshot, params, error))
        return NULL;

    g_autoptr(Ledger) ledger = ledger_new(snapshot, NULL, NULL);
    QueueModel model = queue_model_make(ledger);
    QueueFigures figures = queue_model_figures(&model);

    // clang-format off
    return json_pack("{s:I, s:o, s:o, s:o, s:o, s:o, s:i, s:o, s:o, s:o}",
        "n", (json_int_t)queue_model_servers(&model),
        "smallest", json_from_text(model.smallest->name),
        "largest", json_from_text(model.largest->name),
        "lambda", real_or_null(model.arrivals_per_s),
        "mu", real_or_null(model.services_per_s),
        "rho", real_or_null(figures.intensity),
        "n_d", model.waiting,
        "n_w", real_or_null(figures.mean_waiting),
        "t_w_s", real_or_null(figures.mean_wait_s),
        "traffic", encode_turnover(snapshot->turnover));
    // clang-format on
}
