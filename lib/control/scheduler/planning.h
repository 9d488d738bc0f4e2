/* Decides when to plan, and turns each plan into queued batches or proposals. */
#pragma once

#include "control/state/state.h"

void planning_tick(Controller *controller);
void planning_take(Controller *controller, const Event *event);
