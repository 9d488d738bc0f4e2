/*
 * The default policy: it relieves overload before it happens, evens out load and saves energy, with
 * as few moves as will do. docs/auto.md has the method.
 */
#include "policies/auto/account.h"
#include "policies/auto/arrivals.h"
#include "policies/auto/evening.h"
#include "policies/auto/measuring.h"
#include "policies/auto/relief.h"
#include "policies/auto/saving.h"
#include "policies/auto/seating.h"
#include "policies/auto/targets.h"
#include "policies/table.h"

static void *open_outlook(Ledger *ledger)
{
    outlook_open(ledger);
    arrivals_survey(ledger);
    if (ledger->settings->power.enabled) {
        saving_rate_hosts(ledger);
        saving_choose_spares(ledger);
    } else {
        seating_arrange(ledger);
    }
    return ledger->state;
}

/* Hosts that are packed for their load gain nothing from being even. */
static void improve(Ledger *ledger)
{
    Mark mark = ledger_mark(ledger);
    bool roomy = true;

    if (ledger->settings->power.enabled) {
        roomy = saving_choose_spares(ledger);
        saving_run(ledger);
    }
    if (roomy && ledger_mark(ledger) == mark && !outlook_of(ledger)->short_lived)
        evening_run(ledger);
}

static void report(Ledger *ledger)
{
    account_report_contention(ledger);
    measuring_request(ledger);
}

const Policy POLICY_AUTO = {
    .name = "auto",
    .open = open_outlook,
    .close = outlook_close,
    .moved = outlook_moved,
    .chooser = {.cost = targets_cost, .wake_cost = targets_wake_cost},
    .admits = targets_admit,
    .queue_order = arrivals_order,
    .why_wait = arrivals_why_wait,
    .relieve = relief_run,
    .improve = improve,
    .why_overloaded = account_why_overloaded,
    .report = report,
    .explain_vm = account_of_vm,
    .explain_host = account_of_host,
    .explain_move = account_of_move,
};
