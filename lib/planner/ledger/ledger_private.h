/* What the planner's own files may do to a ledger, and policies may not. */
#pragma once

#include "planner/ledger/types.h"

/* Whether a VM may move for that cause, ignoring the rest of its move group. */
bool ledger_may_leave(const Ledger *ledger, int vm, Cause cause, Refusal *refusal);

/* Adds a step with no check at all. The action's reason is copied. */
void ledger_record(Ledger *ledger, const Action *action);

/*
 * Checks one action of an earlier plan, and records it. Skips soft rules, together rules,
 * Policy.admits and the checks that only decide when to act.
 */
bool ledger_repeat(Ledger *ledger, const Action *action, Refusal *refusal);

/* Turns the latest step, a start or a move, into one that is in flight. */
void ledger_leave_in_flight(Ledger *ledger);

/* Like ledger_commit(), for pending steps that all have a reason already. */
bool ledger_commit_steps(Ledger *ledger);

/* Undoes the steps since a mark, committed or not. */
void ledger_rewind(Ledger *ledger, Mark mark);

/* The clear function for an array of Step. */
void ledger_step_clear(void *step);

/* Sets `*out`, if there is one, and returns false. */
static inline bool refuse(Refusal *out, Refusal refusal)
{
    if (out)
        *out = refusal;
    return false;
}

/* Handles a failed check: records the waiver if the group has it, or else sets the refusal. */
static inline bool waive_or_refuse(const MoveGroup *group, unsigned waiver, Refusal refusal,
                                   Fit *fit)
{
    if (!(group->waivers & waiver))
        return refuse(&fit->refusal, refusal);
    fit->waived |= waiver;
    return true;
}
