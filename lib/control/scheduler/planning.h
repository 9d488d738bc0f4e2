/* When to plan, and what to make of a plan. */
#pragma once

#include "control/state/state.h"

void planning_tick(Controller *controller);
void planning_take(Controller *controller, const Event *planned);

/* Plans soon, rather than at the next interval. */
void replan_soon(Controller *controller);

/* Likewise, and trusts neither what is left of the last plan nor one that is being made. */
void discard_plan(Controller *controller);

void replan_after(Controller *controller, const Operation *op);

/* Keeps the next plans from asking for the same again. */
void proposals_veto(Controller *controller, const Batch *batch, const char *why);
