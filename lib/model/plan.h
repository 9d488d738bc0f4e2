/*
 * What the planner decided, and why. Indices are those of the plan's own snapshot. Reference
 * counted, and never changed once the planner has returned it.
 */
#pragma once

#include "model/snapshot.h"

typedef enum {
    ACTION_MIGRATE, /* of a stopped VM: its definition, which only an operator asks for */
    ACTION_START,
    ACTION_POWER_ON,
    ACTION_POWER_OFF,
} ActionType;

/* What an action is for, or what stays unresolved; the last three never do. */
typedef enum {
    CAUSE_DRAIN,
    CAUSE_RULE,
    CAUSE_OVERLOAD,
    CAUSE_PLACEMENT,
    CAUSE_FAILOVER,
    CAUSE_BALANCE,
    CAUSE_ENERGY,
    CAUSE_OPERATOR,
} Cause;

typedef struct {
    ActionType type;
    Cause cause;

    /*
     * Actions that make sense only together are neighbours and share a batch: a together group, a
     * move and those that make room or wake a host for it, the emptying of a host and its switching
     * off. A batch is approved, held back and seen through as one.
     */
    int batch;

    int vm;   /* NO_VM for power */
    int from; /* NO_HOST for a start and for power */
    int to;   /* the target, or the host to switch */

    /* The ledger's record of which checks gave way for it, so that a second check is no stricter.
     */
    unsigned waivers;

    char *reason;
} Action;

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
    GArray *actions;      /* of Action, in an order that is safe one at a time */
    GArray *unresolved;   /* of Unresolved */
    GPtrArray *warnings;  /* of char *: a rule that matches nothing, say */
    HostLoad *before;     /* for each host */
    HostLoad *after;      /* likewise */
    int failover_room;    /* how many up hosts may be lost as things stand, up to `failover` */
    bool made_pass;       /* see SincePass */
    GArray *dirty_wanted; /* of int: VMs that might move, whose dirty rate is worth measuring */
} Plan;

Plan *plan_new(Snapshot *snapshot); /* empty, loads zero; references `snapshot` */
Plan *plan_ref(Plan *plan);
void plan_unref(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_unref)

const char *action_type_name(ActionType type); /* migrate, start, power_on, power_off */
const char *cause_name(Cause cause);           /* drain, rule, overload, placement, ... */
