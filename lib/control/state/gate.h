/* Decides whether the controller may act. */
#pragma once

#include "control/state/state.h"

const char *controller_hold(const Controller *controller);
