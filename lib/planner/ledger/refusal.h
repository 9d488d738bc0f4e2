/*
 * Why the ledger says no: a code and the figures behind it. Making one costs nothing; it is put
 * into words only if somebody is going to read it.
 */
#pragma once

#include "model/plan.h"

typedef struct Ledger Ledger; /* planner/ledger/ledger.h */

typedef enum {
    REFUSAL_NONE,

    /* The VM may go nowhere. */
    REFUSAL_IN_FLIGHT,
    REFUSAL_ELSEWHERE, /* host: where it was expected */
    REFUSAL_FROZEN,    /* text: why */
    REFUSAL_PINNED,
    REFUSAL_DRAIN_ONLY,
    REFUSAL_BLOCKER,    /* text: what it has */
    REFUSAL_LOCAL_DISK, /* text: the path */
    REFUSAL_LOCAL_POOL, /* text: the pool */
    REFUSAL_PAUSED,
    REFUSAL_COOLDOWN,
    REFUSAL_QUIET,
    REFUSAL_MAX_MOVES,

    /* A host is in no state for it. */
    REFUSAL_ALREADY_THERE,
    REFUSAL_HOST_STATE,
    REFUSAL_WARMING,

    /* The target cannot run it. */
    REFUSAL_THREADS,     /* need, have */
    REFUSAL_PINNING,     /* need, have */
    REFUSAL_LACKS,       /* what: the kind of thing; text: its name */
    REFUSAL_CPU_DIFFERS, /* what: in which respect */
    REFUSAL_NAME_CONFLICT,
    REFUSAL_EXCLUDED_HOST, /* text: why */

    /* The target has no room for it: `need` is wanted and `have` is left. */
    REFUSAL_MEMORY,
    REFUSAL_PHYSICAL_MEMORY,
    REFUSAL_VCPUS,
    REFUSAL_HUGEPAGES,
    REFUSAL_THRESHOLD,    /* resource; need: the load that it would have; have: the threshold */
    REFUSAL_THREAD_TAKEN, /* other: the VM that is pinned there; need: the thread */
    REFUSAL_POLICY,       /* what: the policy's measure; need: its share; have: the limit */
    REFUSAL_RULE,         /* rule */
    REFUSAL_FAILOVER,

    /* The host may not be switched. */
    REFUSAL_POWER_DISABLED,
    REFUSAL_NO_POWER_CONTROL,
    REFUSAL_STAY_ON,  /* text: why */
    REFUSAL_STAY_OFF, /* text: why */
    REFUSAL_BOOTING,
    REFUSAL_NOT_EMPTY,   /* need: how many VMs */
    REFUSAL_DEFINITIONS, /* need: how many stopped VMs */
    REFUSAL_MIN_HOSTS,   /* text: the group, or NULL for the cluster; need */
} RefusalCode;

/* The strings are literals or belong to the snapshot. */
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

/* A clause with no full stop, as things stand in the ledger: "h2 has 4 threads and db needs 8". */
char *refusal_text(const Ledger *ledger, const Refusal *refusal);

/* Sets ERROR_REFUSED with that clause, and returns false. */
bool refusal_to_error(const Ledger *ledger, const Refusal *refusal, GError **error);
