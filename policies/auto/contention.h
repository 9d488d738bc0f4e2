/*
 * A host whose tasks wait for CPU or memory is overloaded, whatever its utilisation. It accepts no
 * VM, and its limit drops to its current load, less the share of time that is lost to waiting.
 */
#pragma once

#include "policies/auto/projection.h"

/* Sets HostProjection.stall where waiting is serious, and lowers HostProjection.limit there. */
void contention_lower_limits(const Ledger *ledger);

/* Whether the host is above a limit that contention has set. */
bool contention_holds(const Ledger *ledger, int host);

/* Returns a new clause that describes the contention, or NULL if contention_holds() is false. */
char *contention_text(const Ledger *ledger, int host);
