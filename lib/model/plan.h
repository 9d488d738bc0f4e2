/*
 * What the planner decided, and why. Indices are those of the plan's own snapshot. Reference
 * counted, and never changed once the planner has returned it.
 */
#pragma once

#include "model/action.h"
#include "model/snapshot.h"

typedef struct {
    Cause kind;
    char *subject; /* a host, VM or rule */
    int host;      /* the host that it concerns, or NO_HOST */
    int vm;        /* the VM that it concerns, or NO_VM */
    char *reason;
} Unresolved;

/* Shares of a host's capacity. */
typedef struct {
    double of[RESOURCE_COUNT];
    double allocated; /* memory given to VMs, over the most that may be */
} HostLoad;

/* Owns all that its members hold: the arrays free the strings of what is removed from them. */
typedef struct {
    Snapshot *snapshot;
    GArray *actions;       /* of Action, in an order that is safe one at a time */
    GArray *unresolved;    /* of Unresolved */
    GPtrArray *warnings;   /* of char *: a rule that matches nothing, say */
    HostLoad *before;      /* for each host */
    HostLoad *after;       /* likewise */
    int failover_capacity; /* how many up hosts may be lost as things stand, up to `failover` */
    bool made_pass;        /* see SincePass */
    GArray *dirty_wanted;  /* of int: VMs that might move, whose dirty rate is worth measuring */
} Plan;

Plan *plan_new(Snapshot *snapshot); /* empty, loads zero; references `snapshot` */
Plan *plan_ref(Plan *plan);
void plan_unref(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_unref)
