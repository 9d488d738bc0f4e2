/* Choosing the VMs whose dirty rate is worth measuring. No move ever waits for a measurement. */
#pragma once

#include "policies/auto/outlook.h"

/* Fills Plan.dirty_wanted, once the plan is complete. */
void measuring_request(Ledger *ledger);
