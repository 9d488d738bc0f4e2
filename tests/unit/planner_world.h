/*
 * A second opinion on plans, for tests. It works on the snapshot alone, by the plainest means, and
 * shares no code with the ledger. Only small clusters are quick.
 */
#pragma once

#include "model/plan.h"

/* Where a VM is or is going; NO_HOST for one that waits or is stopped. */
int world_at(const Snapshot *world, int vm);

/* Negative past the limit. A VM in flight holds memory at both ends. */
int64_t world_room_bytes(const Snapshot *world, int host);

/* With `leaving`, the memory of VMs in flight from it counts. */
bool world_is_overloaded(const Snapshot *world, int host, bool leaving);

/* Members that meet, hosts beyond the first, or strays. */
int world_violations(const Snapshot *world, const Rule *rule);

/* By trying every set of lost hosts and every packing. */
bool world_has_failover(const Snapshot *world);

/* Carries a plan out on a copy of its snapshot. Returns NULL and sets `fault` if it is unsafe. */
Snapshot *world_after(const Plan *plan, char **fault);

/* What the plan leaves undone without saying so, or the reverse; NULL if nothing. */
char *world_unreported(const Snapshot *after, const Plan *plan);

/* A cluster of up to seven hosts, with some of everything that a snapshot can hold. */
Snapshot *world_random(GRand *rand);

/* Gives hosts hugepages, bridges, a network and their own load, and VMs needs and pinned threads.
 */
void world_add_hardware(Snapshot *world, GRand *rand);

/* Parts for building others. The host is up and the VM idle. */
Host *world_add_host(Snapshot *world, int cpus, int gib);
Vm *world_add_vm(Snapshot *world, int host, int gib);
Rule *world_add_random_rule(Snapshot *world, GRand *rand);

/* Fails the test, printing the cluster and the plan. */
void world_fail(const Plan *plan, const char *policy, guint32 seed, const char *fault);
