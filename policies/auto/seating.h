/*
 * Choosing hosts for several waiting VMs at once. Until they start they can change places for
 * nothing, which leaves load more even than taking them one at a time can. A seat is only a
 * preference: it knows nothing of rules, and the ledger may refuse it.
 */
#pragma once

#include "policies/auto/outlook.h"

/* Sets Outlook.seats, if a few VMs wait and there is room for them all. */
void seating_arrange(const Ledger *ledger);
