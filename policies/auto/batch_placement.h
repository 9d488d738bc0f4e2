/*
 * Chooses hosts for several waiting VMs jointly. Until they start they can swap places at no cost,
 * which balances load better than placing them one at a time. A choice is only a preference: it
 * ignores affinity rules, and the ledger may refuse it.
 */
#pragma once

#include "policies/auto/projection.h"

/* Sets Projection.choices, if a small batch of VMs is waiting and all of them fit. */
void batch_placement_run(const Ledger *ledger);
