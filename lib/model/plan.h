/*
 * The planner's actions and their reasons. Indices refer to the plan's own snapshot. Reference
 * counted, and immutable once the planner has returned it.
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
    double allocated; /* memory allocated to VMs, as a share of host_allocatable_bytes() */
} HostLoad;

/* A plan owns its members. Removing an item from one of its arrays frees the item's strings. */
typedef struct {
    Snapshot *snapshot;
    GArray *actions;       /* of Action, in an order that is safe to run one at a time */
    GArray *unresolved;    /* of Unresolved */
    GPtrArray *warnings;   /* of char *, such as for a rule that matches nothing */
    HostLoad *before;      /* for each host */
    HostLoad *after;       /* for each host */
    int failover_capacity; /* N+1 capacity: how many up hosts may fail now, up to `failover` */
    bool made_pass;        /* see SincePass */
    GArray *dirty_wanted;  /* of int: VMs that might move, whose dirty rate is worth measuring */
} Plan;

Plan *plan_new(Snapshot *snapshot); /* empty, loads zero; references `snapshot` */
Plan *plan_ref(Plan *plan);
void plan_unref(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_unref)

/* What is shown of a plan once it has been taken up. It leaves out the snapshot, which is large. */
typedef struct {
    Settings *settings;
    int64_t wall_ms;
    GArray *unresolved;    /* of Unresolved, whose indices no longer mean anything */
    GPtrArray *warnings;   /* of char * */
    int failover_capacity; /* -1 if no host was reporting */
} PlanSummary;

PlanSummary *plan_summary_new(const Plan *plan);
void plan_summary_free(PlanSummary *summary);
