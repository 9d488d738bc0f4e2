/* Turns the inventory into a snapshot. Each call also sets every guest's `slot`. */
#pragma once

#include "control/state/state.h"

/* As things will be: a committed batch counts as in flight and a host that is waking as up. */
Snapshot *snapshot_for_planning(const Controller *controller, Instant now);

/* As things are, with no more than a last check needs. */
Snapshot *snapshot_for_recheck(const Controller *controller, Instant now);
