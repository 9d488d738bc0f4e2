/* The planner: pure functions from a snapshot to a plan with reasons. Any thread may call them. */
#pragma once

#include "model/plan.h"

typedef struct Policy Policy; /* planner/ledger/policy.h */

Plan *planner_plan(Snapshot *snapshot, const Policy *policy);

/* Only the first part of such a plan, which restarts the VMs that are lost. */
Plan *planner_restart(Snapshot *snapshot, const Policy *policy);

/*
 * The operator's requests get the usual checks, except for the cooldown and quiet hours. Each
 * returns a plan of one batch, or NULL and ERROR_REFUSED with the blockers.
 */

/* Migrates a VM and its move group, or a stopped VM's definition. NO_HOST: the policy chooses. */
Plan *planner_move(Snapshot *snapshot, const Policy *policy, int vm, int to, GError **error);

/* Empties a host and powers it off. The caller must check Host.stay_on and power.enabled. */
Plan *planner_power_off(Snapshot *snapshot, const Policy *policy, int host, GError **error);

/* Starts one waiting VM, powering on a host or evicting other VMs if necessary. */
Plan *planner_place(Snapshot *snapshot, const Policy *policy, int vm, GError **error);

/*
 * The same for a stopped VM, among the hosts that have its definition or can be given it. In the
 * plan's own snapshot the VM is waiting, so the plan leaves out the move of that definition.
 */
Plan *planner_start(const Snapshot *snapshot, const Policy *policy, int vm, int to, GError **error);

/*
 * Migrates each VM to its entry of `homes`, unless that is NO_HOST. This plan has a batch for each
 * move group, and an unresolved item for each VM that cannot go.
 */
Plan *planner_return(Snapshot *snapshot, const Policy *policy, const int *homes);

/* Fails unless the drains can finish within the thresholds and rules, and keep N+1 capacity. */
bool planner_drains_leave_room(Snapshot *snapshot, const Policy *policy, GError **error);

/* Fails if a group of that host would have fewer than its min_hosts_on up without it. */
bool planner_keeps_group_minimums(const Snapshot *snapshot, int host, GError **error);

/* Whether a waiting VM could run on some host if all were on and empty; if not, says why. */
bool planner_can_ever_place(Snapshot *snapshot, int vm, GError **error);

/*
 * Checks planned actions just before they run, against a newer snapshot. A Recheck must be cheap to
 * create, because the controller creates one whenever an operation is ready to start.
 */
typedef struct Recheck Recheck;

Recheck *recheck_new(Snapshot *snapshot);
void recheck_free(Recheck *recheck);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recheck, recheck_free)

typedef enum {
    RECHECK_AS_BEGUN, /* it then counts as in flight, with memory at both ends */
    RECHECK_AS_DONE,  /* it then counts as finished, for trying a batch step by step */
} RecheckEffect;

/*
 * Whether one action, with this snapshot's indices, is still safe. Checks states, eligibility,
 * capacity, thresholds and hard rules, except those that the action waives; for a power-off, also
 * that the host is empty, min_hosts_on and N+1 capacity. Together rules are not checked, since
 * their VMs migrate one at a time. A refusal changes nothing and sets ERROR_REFUSED.
 */
bool recheck_admit(Recheck *recheck, const Action *action, RecheckEffect effect, GError **error);

/* Undoes all admitted actions, which must have been admitted with RECHECK_AS_DONE. */
void recheck_reset(Recheck *recheck);
