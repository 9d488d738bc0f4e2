/*
 * Begins queued tasks: in the plan's order wherever one depends on another, side by side up to the
 * limits where none does, and each only after a check against the state of that moment.
 */
#pragma once

#include "control/state/state.h"

/* Lists the batch, which it takes over, behind all others. */
void executor_enqueue(Controller *controller, Batch *batch);

/* Tries the batch step by step, after all that is committed, and says what would be refused. */
bool executor_precheck(const Controller *controller, const Batch *batch, GError **error);

/* The same on a recent snapshot for planning and its `recheck`, which is left as it was. */
bool executor_precheck_on(const Controller *controller, const Batch *batch,
                          const Snapshot *snapshot, Recheck *recheck, GError **error);

void executor_tick(Controller *controller);
