/* What a plan found wrong: kept track of from one plan to the next, and logged once. */
#pragma once

#include "control/state/state.h"

void problems_take(Controller *controller, const Plan *plan);
