/*
 * The ledger holds every host's load with the moves that are planned and in flight, and is the only
 * way to add an action to a plan. Anyone may read its fields; only its functions change them. It
 * belongs to the thread that made it, and borrows its snapshot.
 *
 * Changes are tried, then kept or taken back:
 *
 *     Mark mark = ledger_mark(ledger);
 *     if (ledger_move(ledger, vm, to, CAUSE_BALANCE, 0, NULL) && is_better(ledger))
 *         ledger_commit(ledger, "%s is the busiest host", name);
 *     else
 *         ledger_undo(ledger, mark);
 *
 * Marks nest freely. Moving and undoing take constant time for a VM without rules.
 */
#pragma once

#include "planner/ledger/affinity.h"
#include "planner/ledger/refusal.h"
#include "planner/planner.h"

/* Loads closer than this are equal, so that the order of a sum never decides anything. */
#define LOAD_EPSILON 1e-9

/* A hugepage pool as it will be once every move has landed. */
typedef struct {
    int64_t total_bytes;
    int64_t free_bytes;
    int64_t leaving_bytes; /* what VMs in flight from its host still hold */
} LedgerPool;

/*
 * A host as it will be once every move has landed. Paused VMs count; stopped ones do not. Every
 * figure of memory is of ordinary memory: hugepage pools, and the VMs in them, are left out.
 */
typedef struct {
    HostState state;
    bool warming;
    bool search_stopped; /* the last attempt to relieve it ended at the budget */
    int cpus;
    double capacity[RESOURCE_COUNT]; /* 0 for a network that is not declared */
    double used[RESOURCE_COUNT];     /* with the load that belongs to no VM */
    Thresholds thresholds;
    int64_t allocatable_bytes;
    int64_t allocated_bytes;
    int vcpus;
    int first_vm; /* see LEDGER_EACH_VM */
    int vm_count;
    int stopped_count;

    /* What VMs in flight from here still hold. It is no load, but nor is it room. */
    int leaving_count;
    int64_t leaving_allocated_bytes;
    double leaving_used_bytes;

    int first_pool; /* in Ledger.pools, where its pools stand in the order of its facts */
    int switches;   /* by this plan */
} LedgerHost;

typedef struct {
    int host; /* where it will be; NO_HOST while it waits */
    int next;
    int previous;
    int vcpus;
    double demand[RESOURCE_COUNT]; /* no memory if it is pooled */
    int64_t memory_bytes;          /* its size; see also ledger_ordinary_bytes() */
    int source;                    /* the host that it is in flight from, or NO_HOST */
    int moves;                     /* by this plan, a start included */
    bool in_flight;
    bool stopped;
    bool search_stopped; /* the last attempt to drain or start it ended at the budget */
    bool wants_hugepages;
    bool pooled; /* it wants hugepages, and the cluster has some */
    bool pinned; /* it needs some threads to itself */
} LedgerVm;

/* An action in the making. */
typedef struct {
    Action action; /* its reason is only the motive so far, and its batch is not yet set */
    bool opens_batch;
    bool costs_failover;
    int broken_rule; /* one that gave way for it, or -1 */
    int leader;      /* the VM that it only moves to stay with, or NO_VM */
    int serves;      /* the VM that it makes room or wakes a host for, or NO_VM */

    /* As they were before it. */
    int last_target;
    double from_used[RESOURCE_COUNT];
    double to_used[RESOURCE_COUNT];
} Step;

/* The work that a phase may still spend; see planner/ledger/budget.h. */
typedef struct {
    int64_t search;
    int64_t
        greedy; /* for greedy eviction alone, so that seeking the fewest moves cannot starve it */
} Budget;

typedef struct Failover Failover; /* planner/ledger/failover.h */

struct Ledger {
    const Snapshot *snapshot;
    const Settings *settings;
    const Policy *policy; /* NULL in a recheck */
    void *state;          /* the policy's own, from Policy.open */
    Plan *plan;           /* for a policy to set made_pass and dirty_wanted; NULL in explanations */

    LedgerHost *hosts;
    int host_count;
    LedgerVm *vms;
    int vm_count;
    RuleSet *rules;
    LedgerPool *pools; /* NULL if no host has hugepages */
    int pool_count;
    int min_cpus;             /* the highest VmNeeds.min_cpus */
    int pinned_count;         /* of VMs */
    GArray *pinned_in_flight; /* of int */

    int up_count;
    int last_target;  /* of the latest start or move, or NO_HOST */
    int moves_left;   /* under max_moves */
    int round;        /* how many times the phases have already run for this plan */
    bool by_operator; /* the cooldown, quiet hours, warming and max_moves do not apply */
    bool repeating;   /* an action that was planned earlier is being checked */

    GArray *steps; /* of Step */
    int committed; /* how many of them */
    bool batch_ended;

    int64_t work; /* checks made so far: the clock by which search is bounded */
    Budget budget;
    int64_t stops; /* how often a search has ended at its budget with more left to try */

    Failover *failover;           /* made when first needed */
    bool failover_search_stopped; /* the last attempt to restore the room ended at the budget */
    bool failover_held;           /* as of the last commit */
    int *namesakes;               /* made when first needed: rings of VMs that share a name */
};

/* Opens the policy, which may be NULL. So may the plan. */
Ledger *ledger_new(const Snapshot *snapshot, const Policy *policy, Plan *plan);
void ledger_free(Ledger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_free)

/* Reading */

/* The order means nothing, and any move or undo upsets it; ledger_residents() is a stable copy. */
#define LEDGER_EACH_VM(ledger, host, vm)                                                           \
    for (int(vm) = (ledger)->hosts[host].first_vm; (vm) != NO_VM; (vm) = (ledger)->vms[vm].next)

/* Of int: the VMs that hold memory on a host, the largest allocation first. */
GArray *ledger_residents(const Ledger *ledger, int host);

/* Sorts an array of int in that order. */
void ledger_sort_by_size(const Ledger *ledger, GArray *vms);

static inline const char *ledger_host_name(const Ledger *ledger, int host)
{
    return ledger->snapshot->hosts[host].spec->name;
}

static inline const char *ledger_vm_name(const Ledger *ledger, int vm)
{
    return ledger->snapshot->vms[vm].spec->name;
}

/* An amount of a resource as a share of a host's capacity; 0 if it declares none. */
static inline double ledger_share(const Ledger *ledger, int host, Resource resource, double amount)
{
    double capacity = ledger->hosts[host].capacity[resource];

    return capacity > 0 ? amount / capacity : 0;
}

static inline double ledger_load(const Ledger *ledger, int host, Resource resource)
{
    return ledger_share(ledger, host, resource, ledger->hosts[host].used[resource]);
}

/* Memory that may still be allocated there; negative on a host that is already past its limit. */
static inline int64_t ledger_room_bytes(const Ledger *ledger, int host)
{
    const LedgerHost *h = &ledger->hosts[host];

    return h->allocatable_bytes - h->allocated_bytes - h->leaving_allocated_bytes;
}

/* The pool that a VM draws on when it is on a host, or NULL. */
LedgerPool *ledger_pool(const Ledger *ledger, int vm, int host);

/* What a VM is allocated of a host's ordinary memory: all its size, unless it has a pool there. */
static inline int64_t ledger_ordinary_bytes(const Ledger *ledger, int vm, int host)
{
    const LedgerVm *v = &ledger->vms[vm];

    return v->pooled && ledger_pool(ledger, vm, host) ? 0 : v->memory_bytes;
}

/* Whether it is up and its window is full, so that its load is something to act on. */
static inline bool ledger_is_measured(const Ledger *ledger, int host)
{
    return ledger->hosts[host].state == HOST_UP && !ledger->hosts[host].warming;
}

/* The sum of the shares by which it is above its high thresholds; 0 if it is not overloaded. */
double ledger_excess(const Ledger *ledger, int host);

/* The resource that is furthest above, or least below, its high threshold. */
Resource ledger_scarcest(const Ledger *ledger, int host);

bool ledger_is_underloaded(const Ledger *ledger, int host);
HostLoad ledger_host_load(const Ledger *ledger, int host);

/* Checking */

/* What moves when a VM does: itself, and those beside it that together rules tie to it. */
typedef struct {
    int vm;
    int from;
    int count;
    GArray *vms; /* of int; NULL if the VM is alone */
    double demand[RESOURCE_COUNT];
    int64_t memory_bytes;   /* its size, which is what must be copied */
    int64_t ordinary_bytes; /* that, less its pooled VMs: compare with ledger_room_bytes() */
    bool wants_hugepages;
    int vcpus;
    Cause cause;
    unsigned waivers;
    Refusal blocked; /* why it may go nowhere; REFUSAL_NONE if it may move */
} MoveGroup;

/* Good until one of its VMs moves or another joins them. Declare it g_auto(MoveGroup). */
MoveGroup move_group_make(Ledger *ledger, int vm, Cause cause, unsigned waivers);
void move_group_clear(MoveGroup *group);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MoveGroup, move_group_clear)

static inline int move_group_vm(const MoveGroup *group, int n)
{
    return group->vms ? g_array_index(group->vms, int, n) : group->vm;
}

/* How many of its VMs are members of a rule. */
int move_group_members(const Ledger *ledger, const MoveGroup *group, int rule);

typedef struct {
    Refusal refusal;         /* REFUSAL_NONE if it fits */
    unsigned waived;         /* the waivers that it would take */
    int broken_rule;         /* one that would give way, or -1 */
    int64_t violation_delta; /* the change in the rules' breaches, hard ones far outweighing soft */
} Fit;

/* Every check but failover room, which is judged on commit. Changes nothing. */
bool ledger_fits(Ledger *ledger, const MoveGroup *group, int to, Fit *fit);

/* Likewise, supposing that the host were up and its window full. */
bool ledger_would_fit(Ledger *ledger, const MoveGroup *group, int to, Fit *fit);

/* Whether a host may be woken. Here and below, `refusal` may be NULL. */
bool ledger_may_power_on(const Ledger *ledger, int host, Cause cause, Refusal *refusal);

/* Whether a host might be switched off once it was empty, failover room aside. */
bool ledger_may_power_off(const Ledger *ledger, int host, Cause cause, Refusal *refusal);

/* Whether the cluster has its failover room as things stand in the ledger. */
bool ledger_has_failover(Ledger *ledger);

/* Whether the steps not yet committed leave failover room, or there was none to lose. */
bool ledger_keeps_failover(Ledger *ledger);

/* Changing */

typedef int Mark;

static inline Mark ledger_mark(const Ledger *ledger)
{
    return (Mark)ledger->steps->len;
}

static inline Step *ledger_step(const Ledger *ledger, int n)
{
    return &g_array_index(ledger->steps, Step, n);
}

/*
 * Moves or starts a VM's cargo if it fits. Waivers that the cause has no right to are ignored:
 * thresholds give way only to drains and rules, yielding rules only to drains, failover room to
 * those and overload, soft rules also to starts and the operator, and stopovers are only for rules.
 */
bool ledger_move(Ledger *ledger, int vm, int to, Cause cause, unsigned waivers, Refusal *refusal);

bool ledger_power_on(Ledger *ledger, int host, Cause cause, Refusal *refusal);

/* The host must be empty, and failover room must remain. */
bool ledger_power_off(Ledger *ledger, int host, Cause cause, Refusal *refusal);

/* Takes back the steps made since a mark, which must not have been committed. */
void ledger_undo(Ledger *ledger, Mark mark);

/* The next step begins a new batch, though it is committed with those before it. */
void ledger_end_batch(Ledger *ledger);

/*
 * Keeps all the steps since the last commit, as one batch unless it was divided, and gives a motive
 * to those that have none. If they give up failover room without WAIVE_FAILOVER, undoes them all
 * instead and returns false.
 *
 * The motive is a clause that says what is wrong, with figures; the loads of both hosts before and
 * after are added to it later. Avoid naming the target, which may yet be improved on.
 */
bool ledger_commit(Ledger *ledger, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Adds an unresolved item, filling in its subject and reason. */
void ledger_report(Ledger *ledger, Unresolved item, const char *subject, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
