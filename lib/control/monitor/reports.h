/* Takes an agent's report into the inventory and the windows. */
#pragma once

#include "control/state/state.h"

/* A report that is no newer than the host's last is ignored, as is one for an unknown host. */
void reports_take(Controller *controller, const char *name, const Report *report);
