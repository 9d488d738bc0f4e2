/* The operator's request to start a stopped VM. ops/start_defined.c carries it out. */
#pragma once

#include "control/state/state.h"

bool request_start(Controller *controller, const Event *event, GError **error);
