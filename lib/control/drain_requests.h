/* The operator's requests to drain and undrain hosts. */
#pragma once

#include "control/state/state.h"

/*
 * Drains the host as `drain` says, or undrains it if that is NULL. Returns whether that changed
 * anything. Follow with discard_plan().
 */
bool request_set_drain(Controller *controller, InventoryHost *host, const OperatorRequest *drain);

bool request_drain(Controller *controller, const Event *event, GError **error);
bool request_undrain(Controller *controller, const Event *event, GError **error);
