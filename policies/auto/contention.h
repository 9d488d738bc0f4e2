/*
 * A host whose tasks wait for CPU or memory is overloaded, whatever its utilisation says. Its
 * limit becomes what it holds now, less the share of time that is lost in waiting.
 */
#pragma once

#include "policies/auto/outlook.h"

/* Sets HostOutlook.stall, which stays 0 unless it is serious, and lowers HostOutlook.limit. */
void contention_lower_limits(const Ledger *ledger);

/* A new clause if the host is above a limit that contention has set, or else NULL. */
char *contention_text(const Ledger *ledger, int host);
