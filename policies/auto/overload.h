/* Relieves hosts that are overloaded, contended, or likely to become overloaded. */
#pragma once

#include "policies/auto/projection.h"

void overload_run(Ledger *ledger);

/* Separates VMs that together would have overloaded their host last week, where that pays. */
void overload_prevent(Ledger *ledger);

/* Whether a host's overload must be relieved whatever the cost. */
bool overload_is_urgent(const Ledger *ledger, int host);
