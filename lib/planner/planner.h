/*
 * The planner: pure functions from a snapshot to a plan with reasons. Any thread may call them.
 */
#pragma once

#include "model/plan.h"

typedef struct Policy Policy; /* planner/ledger/hooks.h */

Plan *planner_plan(Snapshot *snapshot, const Policy *policy);

/*
 * The operator's own requests, under the same checks but not the cooldown or quiet hours. Each
 * gives one batch, or NULL and ERROR_REFUSED with what stands in the way.
 */

/* Moves a VM with its together group, or a stopped VM's definition. NO_HOST lets the policy choose.
 */
Plan *planner_move(Snapshot *snapshot, const Policy *policy, int vm, int to, GError **error);

/* Empties a host and switches it off. Host.stay_on and power.enabled are the caller's to judge. */
Plan *planner_power_off(Snapshot *snapshot, const Policy *policy, int host, GError **error);

/* Starts one waiting VM, waking a host or making room if need be. */
Plan *planner_place(Snapshot *snapshot, const Policy *policy, int vm, GError **error);

/* Whether a waiting VM could run on some host if all were on and empty; if not, says why. */
bool planner_can_ever_place(Snapshot *snapshot, int vm, GError **error);

/*
 * The last look before acting, on a snapshot that is newer than the plan. It is cheap to make, for
 * the controller makes one whenever something is ready to start.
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
 * Whether one action, with this snapshot's indices, is still safe: states, eligibility, capacity,
 * thresholds and hard rules, less its waivers; for switching off also emptiness, the minimums and
 * failover room. A together group goes one member at a time, so that is not judged here. On refusal
 * nothing changes and the error is ERROR_REFUSED.
 */
bool recheck_admit(Recheck *recheck, const Action *action, RecheckEffect effect, GError **error);

/* Takes back all that was admitted, which must have been RECHECK_AS_DONE. */
void recheck_reset(Recheck *recheck);
