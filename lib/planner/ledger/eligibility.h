/* Whether a host can run a VM at all, from the VM's needs and the host's facts. */
#pragma once

#include "planner/ledger/types.h"

bool eligibility_has_shared_disks(const Ledger *ledger, int vm, Refusal *refusal);

/* Whether the VM can migrate: it has no blocker, and no local disk that may not be copied. */
bool eligibility_can_leave(const Ledger *ledger, int vm, Refusal *refusal);

/* Whether a waiting VM's disks are shared, or else on a known host. */
bool eligibility_can_start(const Ledger *ledger, int vm, Refusal *refusal);

/* Whether `to` meets the VM's needs, coming from its host in the ledger. Ignores capacity. */
bool eligibility_can_run(Ledger *ledger, int vm, int to, Refusal *refusal);

/* The same for a restart, for which the CPU of the VM's current host does not matter. */
bool eligibility_can_restart(const Ledger *ledger, int vm, int host, Refusal *refusal);

/* The host's hardware threads, for pinning, even if it is configured with another capacity. */
int eligibility_threads(const Ledger *ledger, int host);

/* Builds the index of name conflicts now, so that the first check does not have to. */
void eligibility_prepare(Ledger *ledger);
