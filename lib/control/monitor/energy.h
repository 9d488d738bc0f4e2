/* Estimates the energy that the hosts use, and what powering them off has saved. */
#pragma once

#include "control/state/state.h"

double energy_host_watts(const InventoryHost *host, int64_t now_ms);

/* Adds the time since the last call to the totals, and estimates the present draw. */
void energy_meter(Controller *controller);
