/* Whether a host has room: ordinary memory, hugepages, vCPUs, pinned threads and thresholds. */
#pragma once

#include "planner/ledger/types.h"

/* On failure, sets the refusal in `fit`. Adds any waiver that the move needs to `fit`. */
bool capacity_admits(const Ledger *ledger, const MoveGroup *group, int to, Fit *fit);

/* The lowest thread that both VMs are pinned to, or -1. */
int capacity_shared_thread(const Ledger *ledger, int vm, int other);

/* Another VM that will be on the host and is pinned to one of this VM's threads, or NO_VM. */
int capacity_pin_conflict(const Ledger *ledger, int vm, int host);
