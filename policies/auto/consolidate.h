/* Saving energy: choosing the hosts that the cluster can spare, and switching them off. */
#pragma once

#include "policies/auto/projection.h"

/* Sets HostProjection.packed_watts and inefficiency. */
void consolidate_rate_hosts(const Ledger *ledger);

/*
 * Sets HostProjection.spare. Returns whether more hosts stay on than the load needs, as for a
 * minimum, for failover room or because they cannot be switched.
 */
bool consolidate_choose_spares(Ledger *ledger);

/* Empties hosts and switches them off where that pays, waking more efficient ones if need be. */
void consolidate_run(Ledger *ledger);
