/*
 * What a policy supplies. Only the name is required. The planner runs these phases in order, and
 * again until a round adds nothing, so that a plan carried out leaves nothing to do:
 *
 *     drains, hard rules, Policy.relieve, waiting VMs, failover room, soft rules, Policy.improve
 *
 * A VM that is moved twice on the way is sent straight to its last host. Hooks are pure, as the
 * planner is; they keep what they need in Ledger.state, and leave no step uncommitted.
 */
#pragma once

#include "planner/ledger/types.h"

/* A policy's preferences. Any function may be NULL; each is handed `data`. */
typedef struct {
    /*
     * The cost of a host for a cargo, which may turn out not to fit: the lowest wins, then the
     * first. INFINITY rules the host out, except for a drain or a rule. By default, the share of
     * its scarcest resource that would be in use.
     */
    double (*cost)(const Ledger *ledger, const MoveGroup *group, int host, void *data);

    /* Which host to wake: the lowest. By default, watts at full load for each unit of CPU. */
    double (*power_on_cost)(const Ledger *ledger, int host, void *data);

    /*
     * Which VM leaves an overloaded host first: the lowest. By default the smallest that is enough
     * by itself, and failing that the one that relieves it most.
     */
    double (*leave_order)(const Ledger *ledger, int vm, void *data);

    /* By how much a host is overloaded, as a share; 0 if it is not. By default ledger_excess(). */
    double (*excess)(const Ledger *ledger, int host, void *data);

    void *data;
} Scorer;

struct Policy {
    const char *name;

    /* Its relieve and improve hooks run in the first round only. */
    bool one_pass;

    /* What it does about an overload changes as time passes, even with no new sample. */
    bool bargains;

    /* Makes and frees Ledger.state. The ledger is filled in, and has no steps. */
    void *(*open)(Ledger *ledger);
    void (*close)(void *state);

    /* Told after each move and start, and each undoing of one; either host may be NO_HOST. */
    void (*moved)(Ledger *ledger, int vm, int from, int to);

    /* Where the common phases put VMs. Its `data` is NULL: use Ledger.state. */
    Scorer scorer;

    /*
     * Its own test of a target, after the ledger's, which gives way under WAIVE_POLICY. To refuse,
     * it sets `what` ("risk of overload") and the shares `need` and `have` (the limit).
     */
    bool (*admits)(const Ledger *ledger, const MoveGroup *group, int host, Refusal *refusal);

    /* Which waiting VM is placed first: the lowest. By default, the first to come. */
    double (*queue_order)(const Ledger *ledger, int vm);

    /*
     * For a waiting VM that no host that is on can take, even with room made: NULL to wake a host,
     * as is the default, or else a newly allocated clause that says why it had better wait.
     */
    char *(*why_wait)(const Ledger *ledger, int vm);

    /* Relieves overload. By default, relieve_hosts() with every means allowed. */
    void (*relieve)(Ledger *ledger);

    /* Evens out load, empties hosts, wakes them ahead of need. Not called in quiet hours. */
    void (*improve)(Ledger *ledger);

    /*
     * A newly allocated clause to add to any action's reason, or NULL. The plan is complete by
     * then, so figures must come from the step and not from the ledger's hosts.
     */
    char *(*detail)(const Ledger *ledger, const Step *step);

    /* A newly allocated clause on why an overload is left as it is, or NULL for the usual ones. */
    char *(*why_overloaded)(Ledger *ledger, int host);

    /* Called once the plan is complete: for ledger_report() and Plan.dirty_wanted. */
    void (*report)(Ledger *ledger);

    /* These append sentences (newly allocated) about the cluster as it is before the plan. */
    void (*explain_vm)(Ledger *ledger, int vm, GPtrArray *lines);
    void (*explain_host)(Ledger *ledger, int host, GPtrArray *lines);

    /* A newly allocated clause on what a move that fits would be worth, or NULL. */
    char *(*explain_move)(Ledger *ledger, const MoveGroup *group, int host);
};
