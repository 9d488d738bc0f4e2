/* Checks planned actions against a newer snapshot; see planner.h. */
#include "planner/ledger/eligibility.h"
#include "planner/ledger/ledger.h"
#include "planner/ledger/ledger_private.h"
#include "planner/planner.h"

struct Recheck {
    Snapshot *snapshot;
    Ledger *ledger;
};

Recheck *recheck_new(Snapshot *snapshot)
{
    Recheck *recheck = g_new(Recheck, 1);

    recheck->snapshot = snapshot_ref(snapshot);
    recheck->ledger = ledger_new(snapshot, NULL, NULL);
    eligibility_prepare(recheck->ledger);
    return recheck;
}

void recheck_free(Recheck *recheck)
{
    if (!recheck)
        return;
    ledger_free(recheck->ledger);
    snapshot_unref(recheck->snapshot);
    g_free(recheck);
}

bool recheck_admit(Recheck *recheck, const Action *action, RecheckEffect effect, GError **error)
{
    Refusal refusal;

    if (!ledger_repeat(recheck->ledger, action, &refusal))
        return refusal_to_error(recheck->ledger, &refusal, error);
    if (effect == RECHECK_AS_BEGUN && action_kinds[action->type].has_vm)
        ledger_leave_in_flight(recheck->ledger);
    return true;
}

void recheck_reset(Recheck *recheck)
{
    ledger_undo(recheck->ledger, 0);
}
