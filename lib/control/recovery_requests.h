/* The operator's requests to recover a host, and to test its fence devices. */
#pragma once

#include "control/state/state.h"

bool request_recover(Controller *controller, const Event *event, GError **error);
bool request_fence_test(Controller *controller, const Event *event, GError **error);
