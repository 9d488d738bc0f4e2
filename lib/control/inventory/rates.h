/* The speeds that migrations have had between hosts, and the time-outs that follow from them. */
#pragma once

#include "control/state/state.h"

/* Learns from a migration that has ended, however it ended, if it ran long enough to tell. */
void rates_learn(Controller *controller, const Operation *op);

/* A new array of MigrationRate for a snapshot, or NULL if nothing is known. */
GArray *rates_list(const Controller *controller, const InventoryHost *from);

/* How long a migration or a start may take before it is aborted. */
int64_t rates_allowed_ms(const Controller *controller, const Operation *op);
