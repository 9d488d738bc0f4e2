/* When to plan, and what to make of a plan. */
#pragma once

#include "control/state/state.h"

void planning_tick(Controller *controller);
void planning_take(Controller *controller, const Event *planned);
