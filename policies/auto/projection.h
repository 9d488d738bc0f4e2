/*
 * The state of the `auto` policy in one ledger: what each VM is expected to demand, what that comes
 * to on each host as VMs move, and how full a host is by that measure.
 */
#pragma once

#include "planner/ledger/policy.h"
#include "policies/auto/demand.h"
#include "policies/auto/last_week.h"

/* Beyond the time to boot: for noticing and moving, and for a placement to last. */
#define SOON_MS (20 * MINUTE_MS)
#define LATER_MS HOUR_MS

/* A host is judged more strictly when it gains a VM than when it keeps one, so moves stay made. */
typedef enum {
    RISK_ADMIT, /* for taking a VM that moves */
    RISK_KEEP,  /* beyond which it is relieved; a new VM may start within it */
    RISK_COUNT,
} RiskLevel;

/* What is held, or could be, by one host or many. */
typedef struct {
    double cpu;    /* threads, headroom for bursts included */
    double busy;   /* threads, without it */
    double memory; /* in use */
    double allocated;
} Amounts;

typedef struct {
    Demand demand;
    double limit[RESOURCE_COUNT]; /* its high thresholds as amounts; less where it is contended */
    double stall[RESOURCE_COUNT]; /* see contention.h */
    double lasting_cpu;           /* the sum of demand_lasting() */
    int strangers; /* VMs that it has gained or lost since it was measured, in flight or planned */

    /* Only while power is enabled. */
    double packed_watts; /* its draw if filled with a fair sample of the load */
    double inefficiency; /* the watts that the whole load would take on hosts like it */
    double fill;         /* projection_fill() by RISK_ADMIT */
    bool spare;          /* the cluster's load would fit without it */
    bool passed_over;    /* it is spare, but could not be emptied just now */
} HostProjection;

typedef struct {
    HostProjection *hosts;
    Demand *vms;
    LastWeek *week;     /* may be NULL */
    int64_t watched_ms; /* the longest that a VM has been; 0 in a file without forecasts */
    int64_t ahead_ms[HORIZON_COUNT];
    double deviate[RISK_COUNT];
    int64_t boot_ms; /* the longest, of the hosts that may be switched */

    /* Of the hosts that are up, with the VMs that wait, as a share of their limits. */
    double mean_load[RESOURCE_COUNT];

    /* As the plan begins. */
    Amounts waiting;
    int waiting_count;
    bool room_for_all; /* of those, in total */
    double departures_per_s;
    int *choices; /* for each VM, the host chosen for its start or NO_HOST; may be NULL */
} Projection;

/* Policy.open, close and moved. */
void *projection_open(Ledger *ledger);
void projection_close(void *state);
void projection_moved(Ledger *ledger, int vm, int from, int to);

static inline Projection *projection_of(const Ledger *ledger)
{
    return ledger->state;
}

/* What the VMs need that still wait for a host. */
Amounts projection_waiting(const Ledger *ledger);

/* What a host holds, or would hold. */
typedef struct {
    Demand cpu;
    double used[RESOURCE_COUNT]; /* as measured */
    int64_t allocated_bytes;
} HostUsage;

HostUsage projection_usage(const Ledger *ledger, int host);

/* With a cargo added (`sign` is 1) or taken away (-1). */
HostUsage projection_usage_with(const Ledger *ledger, int host, const MoveGroup *group, int sign);

/*
 * The share of a host's CPU that a demand takes up, headroom for its bursts included: 1 is as much
 * as the level allows, and twice the VMs take up twice the share.
 */
double projection_cpu_fill(const Ledger *ledger, int host, const Demand *demand, RiskLevel level);

/* Likewise for whichever resource is scarcest. */
double projection_fill(const Ledger *ledger, int host, const HostUsage *usage, RiskLevel level);

/* How far a host is above the cluster's mean load, as a share of its limit. */
static inline double projection_distance(const Ledger *ledger, int host, Resource resource)
{
    const Projection *projection = projection_of(ledger);
    const HostProjection *h = &projection->hosts[host];
    double held = resource == RESOURCE_CPU ? h->demand.mean[HORIZON_LATER]
                                           : ledger->hosts[host].used[resource];

    return held / h->limit[resource] - projection->mean_load[resource];
}

/* The chance that a demand exceeds the host's CPU capacity. */
double projection_risk(const Ledger *ledger, int host, const Demand *demand, Horizon horizon);

/* The risk that a level allows. */
double projection_allowed_risk(const Ledger *ledger, RiskLevel level);

/* Words to follow a host's figure: " after earlier moves" if that is so, and otherwise none. */
const char *projection_after_moves(const Ledger *ledger, int host);

/* Likewise, but otherwise " as measured". */
const char *projection_as_measured(const Ledger *ledger, int host);
