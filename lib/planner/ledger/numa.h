/* Whether a host has the threads and NUMA nodes that a VM is bound to, and room on those nodes. */
#pragma once

#include "planner/ledger/types.h"

/* A host whose nodes are unknown is taken to have any. */
bool numa_has_bindings(const VmNeeds *needs, const HostFacts *facts, Refusal *refusal);

/* Whether each strictly bound VM of the group has room on its nodes. */
bool numa_admits(const Ledger *ledger, const MoveGroup *group, int to, Refusal *refusal);

/* For a REFUSAL_NODE_MEMORY: how much a VM on that host holds of the memory that is lacking. */
int64_t numa_held_bytes(const Ledger *ledger, int vm, const Refusal *refusal);
