/*
 * Whether a host can take a copy of a VM's local disks. A move frees no space on its source, where
 * the stale copy stays for a while.
 */
#pragma once

#include "planner/ledger/types.h"

void disk_space_init(Ledger *ledger);

/* Counts a copy of the VM's local disks against a host's pools; a `sign` of -1 undoes that. */
void disk_space_count(Ledger *ledger, int vm, int host, int sign);

/* Checks encryption, pools, file names and room. Changes nothing. */
bool disk_space_admits(Ledger *ledger, const MoveGroup *group, int to, Refusal *refusal);
