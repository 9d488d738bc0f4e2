/*
 * Begins queued operations. Those that depend on each other keep the plan's order, and the rest run
 * in parallel up to the limits. Each is checked against the cluster's state just before it begins.
 */
#pragma once

#include "control/state/state.h"

/* Takes over the batch, and puts it at the end of the queue. */
void executor_enqueue(Controller *controller, Batch *batch);

/*
 * Checks, without beginning anything, whether the batch would be safe after all that is committed.
 */
bool executor_would_admit(const Controller *controller, const Batch *batch, GError **error);

/* Likewise, on a recent snapshot for planning and its `recheck`, which is left unchanged. */
bool executor_would_admit_on(const Controller *controller, const Batch *batch,
                             const Snapshot *snapshot, Recheck *recheck, GError **error);

void executor_tick(Controller *controller);
