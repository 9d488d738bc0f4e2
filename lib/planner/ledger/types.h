/* The ledger's data types and accessors. The checks that ledger.h is built on include only this. */
#pragma once

#include "model/hugepages.h"
#include "model/plan.h"

typedef struct Ledger Ledger;
typedef struct Policy Policy;     /* planner/ledger/policy.h */
typedef struct Failover Failover; /* planner/ledger/failover_private.h */

/* The checks that can be waived, the least harmful first. ledger_move() says for which causes. */
typedef enum {
    WAIVE_FAILOVER = 1 << 0,
    WAIVE_POLICY = 1 << 1, /* Policy.admits */
    WAIVE_SOFT_RULES = 1 << 2,
    WAIVE_YIELDING_RULES = 1 << 3,
    WAIVE_THRESHOLDS = 1 << 4,

    /* A VM that violates an only-on or never-on rule may pass through another forbidden host. */
    WAIVE_STOPOVER = 1 << 5,
} Waiver;

typedef struct {
    const Rule *rule;
    GArray *members;    /* of int, ascending; includes stopped VMs, which count on no host */
    bool *name_matched; /* for each of Rule.vms */
    bool *allowed;      /* only-on and never-on: for each host */
    int *domains;       /* apart across a label: each host's failure domain, as its first host */
    int placed;         /* how many members are on a host */

    /* 0 if satisfied. Apart: pairs in one domain. Together: extra hosts. Else: misplaced VMs. */
    int64_t violation;

    bool search_stopped; /* the last attempt to repair it ran out of budget */
} BoundRule;

typedef struct {
    BoundRule *all;
    int count;
    int host_count;
    int64_t soft_violation; /* the sum over soft rules */
    unsigned waivers;       /* the waivers that apply to at least one rule */
    int *first;             /* a VM's rules are of_vms[first[vm]] up to of_vms[first[vm + 1]] */
    int *of_vms;
    int *where;            /* for each VM that has rules, its host or NO_HOST */
    bool *marked;          /* scratch, for each VM */
    GHashTable *present;   /* maps a rule and a failure domain to its member count */
    GHashTable *departing; /* the same, for members that are migrating away */
    GHashTable *domains;   /* maps a label to BoundRule.domains, which rules share */
} RuleSet;

typedef enum {
    REFUSAL_NONE,

    /* The VM cannot move at all. */
    REFUSAL_IN_FLIGHT,
    REFUSAL_ELSEWHERE, /* host: where it was expected */
    REFUSAL_FROZEN,    /* text: why */
    REFUSAL_PINNED,
    REFUSAL_DRAIN_ONLY,
    REFUSAL_BLOCKER, /* text: what it has */
    REFUSAL_LOCAL_DISK,
    REFUSAL_PAUSED,
    REFUSAL_COOLDOWN,
    REFUSAL_QUIET,
    REFUSAL_MAX_MOVES,

    /* The state of the source or the target forbids the move. */
    REFUSAL_ALREADY_THERE,
    REFUSAL_HOST_STATE,
    REFUSAL_WARMING,

    /* The target is not eligible to run the VM. */
    REFUSAL_THREADS,        /* need, have */
    REFUSAL_PINNING,        /* need, have */
    REFUSAL_OFFLINE_THREAD, /* need: the thread */
    REFUSAL_NODE,           /* need: the NUMA node */
    REFUSAL_DEVICE_TAKEN,   /* text: the device; other: the VM that has it */
    REFUSAL_LACKS,          /* what: the kind of thing; text: its name */
    REFUSAL_CPU_DIFFERS,    /* what: in which respect; text: how to allow it */
    REFUSAL_NAME_CONFLICT,
    REFUSAL_COPY_NEEDS_TLS, /* other: the host whose QEMU has no certificates */
    REFUSAL_NO_POOL,        /* text: the disk */
    REFUSAL_FILE_EXISTS,    /* text: the disk */
    REFUSAL_DISK_SPACE,     /* text: the pool; need, have */
    REFUSAL_EXCLUDED_HOST,  /* text: why */

    /* The target lacks capacity: `need` is required and `have` is free. */
    REFUSAL_MEMORY,
    REFUSAL_PHYSICAL_MEMORY,
    REFUSAL_VCPUS,
    REFUSAL_HUGEPAGES,
    REFUSAL_NODE_MEMORY,  /* text: the NUMA nodes */
    REFUSAL_THRESHOLD,    /* resource; need: the load that it would have; have: the threshold */
    REFUSAL_THREAD_TAKEN, /* other: the VM that is pinned there; need: the thread */
    REFUSAL_POLICY,       /* what: the policy's measure; need: its share; have: the limit */
    REFUSAL_RULE,         /* rule */
    REFUSAL_FAILOVER,

    /* The host may not be powered on or off. */
    REFUSAL_POWER_DISABLED,
    REFUSAL_NO_POWER_CONTROL,
    REFUSAL_STAY_ON,  /* text: why */
    REFUSAL_STAY_OFF, /* text: why */
    REFUSAL_BOOTING,
    REFUSAL_NOT_EMPTY,   /* need: how many VMs */
    REFUSAL_DEFINITIONS, /* need: how many stopped VMs */
    REFUSAL_MIN_HOSTS,   /* text: the group, or NULL for the cluster; need */
} RefusalCode;

/* Why the ledger refused an action. The strings are literals or belong to the snapshot. */
typedef struct {
    RefusalCode code;
    int vm;
    int host;
    union {
        int rule;
        int other;
        Resource resource;
    };
    double need;
    double have;
    const char *what;
    const char *text;
} Refusal;

/* Why the latest check of failover capacity failed. */
typedef enum {
    SHORTFALL_HOSTS,    /* no host would be left */
    SHORTFALL_MEMORY,   /* too little in total, which no migration can fix */
    SHORTFALL_PACKING,  /* enough in total, but not where `vm` can use it */
    SHORTFALL_UNPROVED, /* too many combinations to try */
} ShortfallKind;

typedef struct {
    ShortfallKind kind;
    GArray *lost; /* of int */
    int vm;
    bool stopped; /* the budget ran out before every packing had been tried */
    int up_count;
    int64_t need_bytes;
    int64_t have_bytes;
} Shortfall;

/* Loads closer than this are equal, so that the order of a sum never decides anything. */
#define LOAD_EPSILON 1e-9

/* A hugepage pool as it will be once every migration has finished. */
typedef struct {
    int64_t total_bytes;
    int64_t free_bytes;
    int64_t leaving_bytes; /* what VMs in flight from its host still hold */
} LedgerPool;

/*
 * A host as it will be once every migration has finished. Paused VMs count; stopped ones do not.
 * All memory figures are for ordinary memory: they exclude hugepage pools and the VMs in them.
 */
typedef struct {
    HostState state;
    bool warming;
    bool search_stopped; /* the last attempt to relieve it ran out of budget */
    int cpus;
    double capacity[RESOURCE_COUNT]; /* 0 for an optional resource that is not declared */
    double used[RESOURCE_COUNT];     /* includes the load that belongs to no VM */
    Thresholds thresholds;
    int64_t allocatable_bytes;
    int64_t allocated_bytes;
    int vcpus;
    int first_vm; /* see LEDGER_EACH_VM */
    int vm_count;
    int stopped_count;

    /* What VMs migrating away still hold. It does not count as load, but it is not free either. */
    int leaving_count;
    int64_t leaving_allocated_bytes;
    double leaving_used_bytes;

    int first_pool;      /* index in Ledger.pools; its pools follow in HostFacts order */
    int first_disk_pool; /* index in Ledger.copied_bytes; its pools follow in their order */
    int power_actions;   /* power actions in this plan */
} LedgerHost;

typedef struct {
    int host; /* where it will be; NO_HOST while it waits */
    int next;
    int previous;
    int vcpus;
    double demand[RESOURCE_COUNT]; /* no memory if it is pooled */
    int64_t memory_bytes;          /* its size; see also ledger_ordinary_bytes() */
    int source;                    /* the host that it is in flight from, or NO_HOST */
    int moves;                     /* migrations and starts in this plan */
    bool in_flight;
    bool stopped;
    bool search_stopped; /* the last attempt to drain or start it ran out of budget */
    bool wants_hugepages;
    bool pooled; /* it wants hugepages, and the cluster has some */
    bool pinned; /* it is pinned to threads that it may not share */
} LedgerVm;

/* An action of the plan being built, with what is needed to undo and explain it. */
typedef struct {
    Action action; /* its reason lacks the detail and loads, and its batch is not yet set */
    bool opens_batch;
    bool costs_failover;
    int broken_rule; /* a rule that was waived for it, or -1 */
    int leader;      /* the VM that a together rule makes it follow, or NO_VM */
    int serves;      /* the VM that it makes room or powers on a host for, or NO_VM */

    /* The values before this step. */
    int last_target;
    double from_used[RESOURCE_COUNT];
    double to_used[RESOURCE_COUNT];
} Step;

/* A position in Ledger.steps, to undo back to. */
typedef int Mark;

/* The work that a phase may still spend; see planner/ledger/budget.h. */
typedef struct {
    int64_t search;
    int64_t greedy; /* for greedy eviction, so that the exact search cannot starve it */
} Budget;

#define MAX_PRIORITY_LEVELS 8

/* The priorities in use; see planner/ledger/priority.h. */
typedef struct {
    int count;
    int highest[MAX_PRIORITY_LEVELS]; /* the highest priority of each level, rising */
} PriorityLevels;

struct Ledger {
    const Snapshot *snapshot;
    const Settings *settings;
    const Policy *policy; /* NULL in a recheck */
    const void *params;   /* the policy's, if it has any */
    void *state;          /* the policy's own, from Policy.open */
    Plan *plan;           /* for a policy to set made_pass and dirty_wanted; NULL in explanations */

    LedgerHost *hosts;
    int host_count;
    LedgerVm *vms;
    int vm_count;
    RuleSet *rules;
    PriorityLevels priorities;
    LedgerPool *pools; /* NULL if no host has hugepages */
    int pool_count;
    int64_t *copied_bytes;    /* on their way into each storage pool; NULL if there is none */
    int min_cpus;             /* the highest VmNeeds.min_cpus */
    bool has_bound_vms;       /* some VM's memory must come from certain NUMA nodes */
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

    int64_t work; /* checks made so far; bounds the search in place of a clock */
    Budget budget;
    int64_t stops; /* how often a search has run out of budget with options left to try */

    Failover *failover;           /* made when first needed */
    bool failover_search_stopped; /* the last attempt to restore it ran out of budget */
    bool failover_held;           /* whether there was failover capacity at the last commit */
    int *name_conflicts;          /* made when first needed: circular lists of VMs with one name */
};

/* A VM, and the VMs on its host that affinity (together) rules move with it. */
typedef struct {
    int vm;
    int from;
    int count;
    GArray *vms; /* of int; NULL if the VM is alone */
    double demand[RESOURCE_COUNT];
    int64_t memory_bytes;   /* its size */
    int64_t disk_bytes;     /* of local disks, which must be copied too */
    int64_t ordinary_bytes; /* the size without pooled VMs; compare with ledger_room_bytes() */
    bool wants_hugepages;
    bool has_local_disks;
    int vcpus;
    Cause cause;
    unsigned waivers;
    Refusal blocked; /* why it cannot move at all; REFUSAL_NONE if it can */
} MoveGroup;

typedef struct {
    Refusal refusal;         /* REFUSAL_NONE if it fits */
    unsigned waived;         /* the waivers that the move would need */
    int broken_rule;         /* a rule that would be waived, or -1 */
    int64_t violation_delta; /* the change in rule violations; hard ones far outweigh soft */
} Fit;

static inline int move_group_vm(const MoveGroup *group, int n)
{
    return group->vms ? g_array_index(group->vms, int, n) : group->vm;
}

/* The order is arbitrary, and any move or undo changes it; ledger_residents() is a stable copy. */
#define LEDGER_EACH_VM(ledger, host, vm)                                                           \
    for (int(vm) = (ledger)->hosts[host].first_vm; (vm) != NO_VM; (vm) = (ledger)->vms[vm].next)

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

/* The hugepage pool that a VM would use on a host, or NULL. */
static inline LedgerPool *ledger_pool(const Ledger *ledger, int vm, int host)
{
    int n = hugepages_find(ledger->snapshot->hosts[host].spec->facts,
                           ledger->snapshot->vms[vm].spec->needs.hugepage_bytes);

    return n < 0 ? NULL : &ledger->pools[ledger->hosts[host].first_pool + n];
}

/* The ordinary memory that a VM takes on a host: its whole size, or 0 if it has a pool there. */
static inline int64_t ledger_ordinary_bytes(const Ledger *ledger, int vm, int host)
{
    const LedgerVm *v = &ledger->vms[vm];

    return v->pooled && ledger_pool(ledger, vm, host) ? 0 : v->memory_bytes;
}
