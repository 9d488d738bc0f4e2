/*
 * Search is bounded by work. Each phase has a budget, which failed searches use up. The phase's
 * items (rules, VMs or hosts) use it in order, but each is also guaranteed a share, so that an
 * unsolvable item does not starve the rest.
 */
#pragma once

#include "planner/ledger/types.h"

void budget_renew(Ledger *ledger);

/* Call before each of a phase's items. A share that is too small to be useful is not given. */
void budget_give_share(Ledger *ledger, int item_count);

/* The value of Ledger.work at which to give up: after `work`, or when the budget runs out. */
int64_t budget_deadline(const Ledger *ledger, int64_t work);

/* Takes the work done since `start` out of the budget. */
void budget_charge(Ledger *ledger, int64_t start);

/* These increment Ledger.stops when they return false, so call them only with options left. */
bool budget_is_left(Ledger *ledger);
bool budget_is_before(Ledger *ledger, int64_t deadline);

/* Takes ownership of `blockers`. If `stopped`, prefixes a note that the budget ran out. */
char *budget_qualify(char *blockers, bool stopped);
