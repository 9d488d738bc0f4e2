/*
 * An independent checker of plans, for tests. It works on the snapshot alone, by brute force, and
 * shares no code with the ledger. It is fast only on small clusters.
 */
#pragma once

#include "model/plan.h"

/* Where a VM is or is going; NO_HOST for one that waits or is stopped. */
int world_at(const Snapshot *world, int vm);

/* Negative past the limit. A VM in flight holds memory at both ends. */
int64_t world_room_bytes(const Snapshot *world, int host);

/* With `leaving`, the memory of VMs in flight from it counts. */
bool world_is_overloaded(const Snapshot *world, int host, bool leaving);

/* Counts members that share a place, hosts beyond the first, or VMs on forbidden hosts. */
int world_violations(const Snapshot *world, const Rule *rule);

/* Checks failover capacity by trying every set of lost hosts and every packing. */
bool world_has_failover(const Snapshot *world);

/* Carries a plan out on a copy of its snapshot. Returns NULL and sets `fault` if it is unsafe. */
Snapshot *world_after(const Plan *plan, char **fault);

/* Describes a mismatch between the remaining problems and the unresolved items; NULL if none. */
char *world_unreported(const Snapshot *after, const Plan *plan);

/* A cluster of up to seven hosts, with some of everything that a snapshot can hold. */
Snapshot *world_random(GRand *rand);

/* Adds hugepages, bridges, a network and own load to hosts, and needs and pinning to VMs. */
void world_add_hardware(Snapshot *world, GRand *rand);

/* Building blocks for other clusters. The host is up and the VM idle. */
Host *world_add_host(Snapshot *world, int cpus, int gib);
Vm *world_add_vm(Snapshot *world, int host, int gib);
Rule *world_add_random_rule(Snapshot *world, GRand *rand);

/* Fails the test, printing the cluster and the plan. */
void world_fail(const Plan *plan, const char *policy, guint32 seed, const char *fault);
