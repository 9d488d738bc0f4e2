/* Takes an agent's report into the inventory and the windows. */
#pragma once

#include "control/state/state.h"

/* Returns the host, or NULL if it is unknown or the report is no newer than its last. */
InventoryHost *reports_take(Controller *controller, const char *name, const Report *report);
