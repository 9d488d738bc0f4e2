/* Consolidates VMs to save energy: chooses the hosts that are not needed, and powers them off. */
#pragma once

#include "policies/auto/projection.h"

/* Sets HostProjection.packed_watts and inefficiency. */
void consolidate_rate_hosts(const Ledger *ledger);

/*
 * Sets HostProjection.spare. Returns whether more hosts must stay on than the load needs: for
 * power.min_hosts_on, for N+1 capacity, or because they cannot be powered off.
 */
bool consolidate_choose_spares(Ledger *ledger);

/* Empties and powers off hosts where that pays, powering on more efficient ones if needed. */
void consolidate_run(Ledger *ledger);
