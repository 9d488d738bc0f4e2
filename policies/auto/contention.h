/*
 * A host whose tasks wait for CPU or memory is overloaded, whatever its utilisation says. It takes
 * no VM, and its limit becomes what it holds now, less the share of time that is lost in waiting.
 */
#pragma once

#include "policies/auto/projection.h"

/* Sets HostProjection.stall, which stays 0 unless it is serious, and lowers HostProjection.limit.
 */
void contention_lower_limits(const Ledger *ledger);

/* Whether the host is above a limit that contention has set. */
bool contention_holds(const Ledger *ledger, int host);

/* A new clause that says so, or else NULL. */
char *contention_text(const Ledger *ledger, int host);
