/* Saving energy: choosing the hosts that the cluster can spare, and switching them off. */
#pragma once

#include "policies/auto/outlook.h"

/* Sets HostOutlook.packed_watts and inefficiency. */
void saving_rate_hosts(const Ledger *ledger);

/*
 * Sets HostOutlook.spare. Returns whether more hosts stay on than the load needs, as for a minimum,
 * for failover room or because they cannot be switched.
 */
bool saving_choose_spares(Ledger *ledger);

/* Empties hosts and switches them off where that pays, waking more efficient ones if need be. */
void saving_run(Ledger *ledger);
