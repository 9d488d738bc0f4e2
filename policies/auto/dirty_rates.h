/* Chooses the VMs whose dirty rate is worth measuring. No migration waits for a measurement. */
#pragma once

#include "policies/auto/projection.h"

/* Fills Plan.dirty_wanted, once the plan is complete. */
void dirty_rates_request(Ledger *ledger);
