/* Relieving hosts that are overloaded, contended, or likely to be. */
#pragma once

#include "policies/auto/projection.h"

void overload_run(Ledger *ledger);

/* Parts VMs that together would have overloaded their host in the last week, where that pays. */
void overload_prevent(Ledger *ledger);

/* Whether a host is above a threshold in such a way that it is relieved whatever that costs. */
bool overload_is_urgent(const Ledger *ledger, int host);
