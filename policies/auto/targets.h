/* Which hosts may take a VM, and which is preferred: the hooks of a Policy and its Chooser. */
#pragma once

#include "policies/auto/projection.h"

bool targets_admit(const Ledger *ledger, const Cargo *cargo, int host, Refusal *refusal);
double targets_cost(const Ledger *ledger, const Cargo *cargo, int host, void *data);
double targets_wake_cost(const Ledger *ledger, int host, void *data);
