/*
 * Capacity planning: how much more a cluster can take, and how much of it could go. These are pure
 * functions of a snapshot, and their searches are bounded by work. Every count that they give has
 * passed the ledger's checks, so a search that stops early errs on the low side.
 */
#pragma once

#include "model/plan.h"

typedef struct Policy Policy; /* planner/ledger/policy.h */

/*
 * Returns a copy of the snapshot once its pending work is done: migrations have finished, drained
 * hosts are empty, waiting VMs have started, and every host that may be powered on is up. The VMs
 * that have nowhere to go stay as they were.
 */
Snapshot *headroom_settle(Snapshot *snapshot, const Policy *policy);

/*
 * Moves every running VM off the hosts that are in maintenance, as a drain would, by changing the
 * snapshot. Fails as ERROR_REFUSED, and changes nothing, if one of them has nowhere to go.
 */
bool headroom_drain(Snapshot *snapshot, GError **error);

typedef struct {
    int64_t count;
    int64_t at_most; /* above `count` if the search could not rule out more */
    int64_t without_failover;
    const char *limited_by; /* a resource's key, "vcpus", "rule", "failover" or "hosts" */
    char *reason;           /* why no more fit, as a clause */
} Headroom;

void headroom_clear(Headroom *headroom);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Headroom, headroom_clear)

/* How many copies of a waiting VM, which has no needs, fit on the up hosts if no other VM moves. */
Headroom headroom_measure(const Snapshot *snapshot, int vm);

/*
 * Starts the waiting VMs from `first_vm` on, which are all of one size, on hosts that have room
 * now. Returns NULL and ERROR_REFUSED unless all of them fit.
 */
Plan *headroom_place(Snapshot *snapshot, const Policy *policy, int first_vm, GError **error);

/* How many up hosts may fail at once, whichever they are. Clears `*exact` if it may be more. */
int headroom_losses(const Snapshot *snapshot, bool *exact);

/*
 * Returns up hosts (an array of int) whose VMs all fit on the others, within thresholds and hard
 * rules and with failover capacity. The others must also cover `peak`, the highest total demand of
 * the VMs for each resource, which is 0 where it is not known.
 */
GArray *headroom_retire(const Snapshot *snapshot, const double *peak);
