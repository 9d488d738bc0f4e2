/* The Policy and Scorer hooks that decide which hosts may take a VM, and which is preferred. */
#pragma once

#include "policies/auto/projection.h"

bool targets_admit(const Ledger *ledger, const MoveGroup *group, int host, Refusal *refusal);
double targets_cost(const Ledger *ledger, const MoveGroup *group, int host, void *data);
double targets_power_on_cost(const Ledger *ledger, int host, void *data);
