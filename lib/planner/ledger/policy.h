/*
 * The hooks that a policy supplies. Only the name is required. The planner runs these phases in
 * order, and repeats them until a round adds nothing, so that a finished plan leaves nothing to do:
 *
 *     drains, hard rules, Policy.relieve, waiting VMs, N+1 capacity, soft rules, Policy.improve
 *
 * A VM that is moved twice on the way is sent straight to its last host. Hooks are pure, as the
 * planner is; they keep what they need in Ledger.state, and leave no step uncommitted.
 */
#pragma once

#include "model/policy_params.h"
#include "planner/ledger/types.h"

/* How a policy ranks hosts and VMs. Any function may be NULL; each is passed `data`. */
typedef struct {
    /*
     * The cost of a host for a move group, which may not fit there. The lowest wins, then the
     * first. INFINITY excludes the host, except for a drain or a rule. By default, the share of the
     * host's scarcest resource that would be in use.
     */
    double (*cost)(const Ledger *ledger, const MoveGroup *group, int host, void *data);

    /* The lowest is powered on first. By default, watts at full load for each unit of CPU. */
    double (*power_on_cost)(const Ledger *ledger, int host, void *data);

    /*
     * The lowest leaves an overloaded host first. By default, the smallest VM that ends the
     * overload by itself, or else the one that reduces it most.
     */
    double (*leave_order)(const Ledger *ledger, int vm, void *data);

    /* By how much a host is overloaded, as a share; 0 if it is not. By default ledger_excess(). */
    double (*excess)(const Ledger *ledger, int host, void *data);

    void *data;
} Scorer;

struct Policy {
    const char *name;

    /* Its parameters, which settings give under its name. Hooks read them in Ledger.params. */
    const YamlTable *params; /* with `size` set */
    const void *defaults;

    /* Its relieve and improve hooks run in the first round only. */
    bool one_pass;

    /* Its response to an overload changes with time alone, so replanning can help. */
    bool time_dependent;

    /* Create and free Ledger.state. The ledger is filled in, and has no steps. */
    void *(*open)(Ledger *ledger);
    void (*close)(void *state);

    /* Called after each move and start, and after each is undone; either host may be NO_HOST. */
    void (*moved)(Ledger *ledger, int vm, int from, int to);

    /* Chooses targets for the common phases. Its `data` is NULL: use Ledger.state. */
    Scorer scorer;

    /*
     * An extra check of a target, after the ledger's; WAIVE_POLICY waives it. To refuse, it sets
     * `what` ("risk of overload") and the shares `need` and `have` (the limit).
     */
    bool (*admits)(const Ledger *ledger, const MoveGroup *group, int host, Refusal *refusal);

    /* The waiting VM with the lowest value is placed first. By default, the first to arrive. */
    double (*queue_order)(const Ledger *ledger, int vm);

    /*
     * Called for a waiting VM that fits on no up host, even after evictions. Returns NULL to power
     * on a host, which is the default, or a newly allocated clause on why the VM should wait.
     */
    char *(*why_wait)(const Ledger *ledger, int vm);

    /* Relieves overload. By default, relieve_hosts() with OVERLOAD_REQUEST. */
    void (*relieve)(Ledger *ledger);

    /* Balances load, consolidates, and powers hosts on ahead of need. Skipped in quiet hours. */
    void (*improve)(Ledger *ledger);

    /*
     * A newly allocated clause to add to any action's reason, or NULL. The plan is complete by
     * then, so figures must come from the step and not from the ledger's hosts.
     */
    char *(*detail)(const Ledger *ledger, const Step *step);

    /* A newly allocated clause on why an overload remains, or NULL for the default text. */
    char *(*why_overloaded)(Ledger *ledger, int host);

    /* Called once the plan is complete: for ledger_report() and Plan.dirty_wanted. */
    void (*report)(Ledger *ledger);

    /* These append sentences (newly allocated) about the cluster as it is before the plan. */
    void (*explain_vm)(Ledger *ledger, int vm, GPtrArray *lines);
    void (*explain_host)(Ledger *ledger, int host, GPtrArray *lines);

    /* A newly allocated clause on the benefit of a move that fits, or NULL. */
    char *(*explain_move)(Ledger *ledger, const MoveGroup *group, int host);
};
