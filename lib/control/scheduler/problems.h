/* Tracks the problems that plans find from one plan to the next, and logs each once. */
#pragma once

#include "control/state/state.h"

void problems_take(Controller *controller, const Plan *plan);
