/*
 * The default policy, `auto`. It relieves overload before it happens, balances load and
 * consolidates VMs to save energy, with as few migrations as it can. See docs/auto.md.
 */
#include "policies/auto/arrivals.h"
#include "policies/auto/balance.h"
#include "policies/auto/batch_placement.h"
#include "policies/auto/consolidate.h"
#include "policies/auto/contention.h"
#include "policies/auto/dirty_rates.h"
#include "policies/auto/explain.h"
#include "policies/auto/overload.h"
#include "policies/auto/params.h"
#include "policies/auto/targets.h"

static void *open_projection(Ledger *ledger)
{
    projection_open(ledger);
    contention_lower_limits(ledger);
    for (int host = 0; host < ledger->host_count; host++)
        projection_refresh_host(ledger, host);
    arrivals_init(ledger);
    if (ledger->settings->power.enabled) {
        consolidate_rate_hosts(ledger);
        consolidate_choose_spares(ledger);
    } else {
        batch_placement_run(ledger);
    }
    return ledger->state;
}

/* Skips balancing while hosts are packed tightly: it gains nothing, and they are soon repacked. */
static void improve(Ledger *ledger)
{
    Mark mark = ledger_mark(ledger);
    bool overprovisioned = true;

    if (ledger->settings->power.enabled) {
        consolidate_rate_hosts(ledger);
        overprovisioned = consolidate_choose_spares(ledger);
        consolidate_run(ledger);
    }
    if (!overprovisioned || ledger_mark(ledger) > mark)
        return;
    overload_prevent(ledger);
    balance_run(ledger);
}

static void report(Ledger *ledger)
{
    auto_report_contention(ledger);
    dirty_rates_request(ledger);
}

static const AutoParams defaults = {.aggressiveness = 3, .forecast = true};
static const YamlTable params_table = {
    YAML_FIELDS(
        {YAML_KEY("aggressiveness", yaml_int, AutoParams, aggressiveness), .min = 1, .max = 5},
        {YAML_KEY("forecast", yaml_bool, AutoParams, forecast)}),
    .size = sizeof(AutoParams),
};

const Policy POLICY_AUTO = {
    .name = "auto",
    .params = &params_table,
    .defaults = &defaults,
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
