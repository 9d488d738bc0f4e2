/* What the planner's own files may do to a ledger, and policies may not. */
#pragma once

#include "planner/ledger/types.h"

/* Whether a VM, its group aside, is free to move for that cause. */
bool ledger_may_leave(const Ledger *ledger, int vm, Cause cause, Refusal *refusal);

/* Adds a step with no check at all. The action's reason is copied. */
void ledger_record(Ledger *ledger, const Action *action);

/*
 * Checks one action of a plan that was made earlier, and records it. Soft and together rules, the
 * policy's admission and whatever only decides when to act are not judged again.
 */
bool ledger_repeat(Ledger *ledger, const Action *action, Refusal *refusal);

/* Turns the latest step, a start or a move, into one that is in flight. */
void ledger_leave_in_flight(Ledger *ledger);

/* Commits whatever is pending, as ledger_commit() does, when every step has its motive. */
bool ledger_commit_steps(Ledger *ledger);

/* Takes back the steps since a mark, committed or not. */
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

/* Whether a check that has failed gives way; if not, that is the refusal. */
static inline bool waive_or_refuse(const MoveGroup *group, unsigned waiver, Refusal refusal,
                                   Fit *fit)
{
    if (!(group->waivers & waiver))
        return refuse(&fit->refusal, refusal);
    fit->waived |= waiver;
    return true;
}
