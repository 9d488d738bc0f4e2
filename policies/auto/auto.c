/*
 * The default policy: it relieves overload before it happens, evens out load and saves energy, with
 * as few moves as will do. docs/auto.md has the method.
 */
#include "policies/auto/arrivals.h"
#include "policies/auto/balance.h"
#include "policies/auto/batch_placement.h"
#include "policies/auto/consolidate.h"
#include "policies/auto/dirty_rates.h"
#include "policies/auto/explain.h"
#include "policies/auto/overload.h"
#include "policies/auto/targets.h"
#include "policies/table.h"

static void *open_projection(Ledger *ledger)
{
    projection_open(ledger);
    arrivals_survey(ledger);
    if (ledger->settings->power.enabled) {
        consolidate_rate_hosts(ledger);
        consolidate_choose_spares(ledger);
    } else {
        batch_placement_run(ledger);
    }
    return ledger->state;
}

/* Hosts that are packed for their load gain nothing from being even, and are soon packed anew. */
static void improve(Ledger *ledger)
{
    Mark mark = ledger_mark(ledger);
    bool roomy = true;

    if (ledger->settings->power.enabled) {
        consolidate_rate_hosts(ledger);
        roomy = consolidate_choose_spares(ledger);
        consolidate_run(ledger);
    }
    if (!roomy || ledger_mark(ledger) > mark)
        return;
    overload_prevent(ledger);
    balance_run(ledger);
}

static void report(Ledger *ledger)
{
    auto_report_contention(ledger);
    dirty_rates_request(ledger);
}

const Policy POLICY_AUTO = {
    .name = "auto",
    .open = open_projection,
    .close = projection_close,
    .moved = projection_moved,
    .scorer = {.cost = targets_cost, .power_on_cost = targets_power_on_cost},
    .admits = targets_admit,
    .queue_order = arrivals_order,
    .why_wait = arrivals_why_wait,
    .relieve = overload_run,
    .improve = improve,
    .why_overloaded = auto_explain_overload,
    .report = report,
    .explain_vm = auto_explain_vm,
    .explain_host = auto_explain_host,
    .explain_move = auto_explain_move,
};
