/* Turns the inventory into a snapshot. Each call also sets every VM's `slot`. */
#pragma once

#include "control/state/state.h"

/* Shows what is coming: a committed batch counts as in flight, and a booting host as up. */
Snapshot *snapshot_for_planning(const Controller *controller, Instant now);

/* Shows the present state, with only what the last check before an operation needs. */
Snapshot *snapshot_for_recheck(const Controller *controller, Instant now);
