/* The operator's requests, other than those about proposals and submitted VMs. */
#pragma once

#include "control/state/state.h"

bool operator_drain(Controller *controller, const Event *event, GError **error);
bool operator_undrain(Controller *controller, const Event *event, GError **error);
bool operator_pause(Controller *controller, const Event *event, GError **error);
bool operator_resume(Controller *controller, const Event *event, GError **error);
bool operator_migrate(Controller *controller, const Event *event, GError **error);
bool operator_cancel(Controller *controller, const Event *event, GError **error);
bool operator_power_on(Controller *controller, const Event *event, GError **error);

/* EVENT_POWER_OFF and EVENT_POWER_TEST. */
bool operator_power_off(Controller *controller, const Event *event, GError **error);
