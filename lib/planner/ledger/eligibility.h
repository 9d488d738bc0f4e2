/* Whether a host can run a VM at all, from the VM's needs and the host's facts. */
#pragma once

#include "planner/ledger/types.h"

bool eligibility_has_shared_disks(const Ledger *ledger, int vm, Refusal *refusal);

/* Whether nothing in the VM itself ties it to the host that it is on. */
bool eligibility_can_leave(const Ledger *ledger, int vm, Refusal *refusal);

/* Whether it is known where a waiting VM's disks are to be found. */
bool eligibility_can_start(const Ledger *ledger, int vm, Refusal *refusal);

/* Whether `to` has what the VM needs, coming from where the ledger has it. Room is not judged. */
bool eligibility_can_run(Ledger *ledger, int vm, int to, Refusal *refusal);

/* Likewise for a fresh start, for which the CPU of its present host does not matter. */
bool eligibility_can_restart(const Ledger *ledger, int vm, int host, Refusal *refusal);

/* The threads that a VM may be pinned to, whatever capacity the host is planned with. */
int eligibility_threads(const Ledger *ledger, int host);

/* Does now the pass over all VMs that the first such question would otherwise make. */
void eligibility_prepare(Ledger *ledger);
