/*
 * Choosing hosts for several waiting VMs at once. Until they start they can change places for
 * nothing, which leaves load more even than taking them one at a time can. A choice is only a
 * preference: it knows nothing of rules, and the ledger may refuse it.
 */
#pragma once

#include "policies/auto/projection.h"

/* Sets Projection.choices, if a few VMs wait and there is room for them all. */
void batch_placement_run(const Ledger *ledger);
