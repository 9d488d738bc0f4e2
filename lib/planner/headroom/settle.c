/* Brings a snapshot to the state in which the planner's common phases leave it. */
#include "base/error.h"
#include "planner/headroom/headroom.h"
#include "planner/phases/phases.h"

static void keep_result(const Ledger *ledger, Snapshot *snapshot)
{
    for (int host = 0; host < snapshot->host_count; host++)
        snapshot->hosts[host].state = ledger->hosts[host].state;
    for (int vm = 0; vm < snapshot->vm_count; vm++)
        if (ledger->vms[vm].moves > 0)
            snapshot->vms[vm].host = ledger->vms[vm].host;
}

/* A frozen VM's migration may have any outcome, so it keeps its room at both ends. */
static void finish_migrations(Snapshot *snapshot)
{
    for (Vm *vm = snapshot->vms; vm < snapshot->vms + snapshot->vm_count; vm++) {
        if (vm->migrating_to == NO_HOST || vm->frozen || vm->duplicate)
            continue;
        vm->host = vm->migrating_to;
        vm->migrating_to = NO_HOST;
    }
}

/* Neither the cooldown, quiet hours nor max_moves limit what is possible in the end. */
static Ledger *open_ledger(Plan *plan, const Policy *policy)
{
    Ledger *ledger = ledger_new(plan->snapshot, policy, plan);

    ledger->by_operator = true;
    ledger->moves_left = G_MAXINT;
    return ledger;
}

Snapshot *headroom_settle(Snapshot *snapshot, const Policy *policy)
{
    static void (*const phases[])(Ledger *) = {restart_lost_vms, drain_hosts, waiting_place_all};
    Snapshot *settled = snapshot_copy(snapshot);

    finish_migrations(settled);

    g_autoptr(Plan) plan = plan_new(settled);
    g_autoptr(Ledger) ledger = open_ledger(plan, policy);

    for (int host = 0; host < ledger->host_count; host++)
        ledger_power_on(ledger, host, CAUSE_PLACEMENT, NULL);
    ledger_commit(ledger, "its room counts");
    for (size_t n = 0; n < G_N_ELEMENTS(phases); n++) {
        budget_renew(ledger);
        phases[n](ledger);
    }
    keep_result(ledger, settled);
    return settled;
}

bool headroom_drain(Snapshot *snapshot, GError **error)
{
    static const Policy impartial = {.name = "any"};

    finish_migrations(snapshot);

    g_autoptr(Plan) plan = plan_new(snapshot);
    g_autoptr(Ledger) ledger = open_ledger(plan, &impartial);

    drain_hosts(ledger);
    drain_report(ledger);
    if (plan->unresolved->len > 0)
        return error_set(error, ERROR_REFUSED, "%s",
                         g_array_index(plan->unresolved, Unresolved, 0).reason);
    keep_result(ledger, snapshot);
    return true;
}
