/* Finds another target for an order that named none, when the last checks refuse the first. */
#pragma once

#include "control/queue/operation.h"

/*
 * Queues the migration again with the next best host, and adds `op->error` to its reason. Returns
 * false, having changed nothing, if that is not wanted or there is no such host.
 */
bool retarget(Controller *controller, Operation *op);
