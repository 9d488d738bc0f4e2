/*
 * Search is bounded by work. Each phase has a budget, which pays for the searches that find
 * nothing. Its items (rules, VMs, hosts) draw on that in order, and each is also sure of a share of
 * its own, so that one which cannot be solved does not starve the rest.
 */
#pragma once

#include "planner/ledger/types.h"

void budget_renew(Ledger *ledger);

/* Call before each of a phase's items. A share too small to be of use is not given.
 */
void budget_give_share(Ledger *ledger, int item_count);

/* A value of Ledger.work at which to give up, within what is left. */
int64_t budget_deadline(const Ledger *ledger, int64_t work);

/* Takes the work done since `start` out of the budget. */
void budget_charge(Ledger *ledger, int64_t start);

/* These two count a stop in Ledger.stops when they return false: ask only with more to try. */
bool budget_is_left(Ledger *ledger);
bool budget_is_before(Ledger *ledger, int64_t deadline);

/* Takes over a clause on what is in the way, and adds that the search stopped, if it did. */
char *budget_qualify(char *blockers, bool stopped);
