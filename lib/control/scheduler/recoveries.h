/* The part of each plan that recovers from a host's death. */
#pragma once

#include "control/state/state.h"

/* Adds a batch that fences each suspect host, unless something holds that back. */
void recoveries_add_fences(Controller *controller, GPtrArray *batches);

/*
 * Removes the plan's restarts from `batches`, and queues them. They need no approval and outlast a
 * pause, because they complete a fence that was ordered or allowed.
 */
void recoveries_take_restarts(Controller *controller, const Plan *plan, GPtrArray *batches);

/* Wakes the executor when a queued restart may be tried again. */
void recoveries_tick(Controller *controller);
