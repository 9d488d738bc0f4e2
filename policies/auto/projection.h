/*
 * The Ledger.state of the `auto` policy: each VM's expected demand, the sum of those on each host
 * as VMs move, and how full each host is by that measure.
 */
#pragma once

#include "planner/policy_api.h"
#include "policies/auto/demand.h"
#include "policies/auto/last_week.h"

/* The horizons, on top of the boot time: to detect and migrate, and for a placement to last. */
#define SOON_MS (20 * MINUTE_MS)
#define LATER_MS HOUR_MS

/* A host is judged more strictly for gaining a VM than for keeping one, so VMs do not bounce. */
typedef enum {
    RISK_ADMIT, /* for accepting a VM that migrates */
    RISK_KEEP,  /* above this a host is relieved; a new VM may start within it */
    RISK_COUNT,
} RiskLevel;

/* The load or the capacity of one or more hosts. */
typedef struct {
    double cpu;    /* threads, headroom for bursts included */
    double busy;   /* threads, without that headroom */
    double memory; /* in use */
    double allocated;
} Amounts;

typedef struct {
    Demand demand;
    double limit[RESOURCE_COUNT]; /* its high thresholds as amounts; lower if it is contended */
    double stall[RESOURCE_COUNT]; /* see contention.h */
    double lasting_cpu;           /* the sum of demand_lasting() */
    int changed_vms; /* VMs gained or lost since it was measured, in flight or planned */

    /* Set only while power is enabled. */
    double packed_watts; /* its power if filled with the cluster's mix of load */
    double inefficiency; /* the watts that the whole load would take on hosts like it */
    double fill;         /* projection_fill() at RISK_ADMIT */
    bool spare;          /* the cluster's load would fit without it */
    bool empty_failed;   /* it is spare, but could not be emptied in this round */
} HostProjection;

typedef struct {
    HostProjection *hosts;
    Demand *vms;
    LastWeek *week;      /* may be NULL */
    int64_t observed_ms; /* the longest history of any VM; 0 in a file without forecasts */
    int64_t ahead_ms[HORIZON_COUNT];
    double deviate[RISK_COUNT];
    int64_t boot_ms; /* the longest among the hosts with power control */

    /* Of the hosts that are up, plus the waiting VMs, as a share of those hosts' limits. */
    double mean_load[RESOURCE_COUNT];

    /* As at the start of the plan. */
    Amounts waiting;
    int waiting_count;
    bool room_for_all; /* the hosts' total room covers the waiting VMs */
    double departures_per_s;
    int *choices; /* for each VM, the host chosen for its start or NO_HOST; may be NULL */
} Projection;

/* Sets Ledger.state. The caller may then lower limits, and must refresh every host. */
void projection_open(Ledger *ledger);

/* Recomputes HostProjection.fill. */
void projection_refresh_host(const Ledger *ledger, int host);

/* The hooks Policy.close and Policy.moved. */
void projection_close(void *state);
void projection_moved(Ledger *ledger, int vm, int from, int to);

static inline Projection *projection_of(const Ledger *ledger)
{
    return ledger->state;
}

/* Returns the total needs of the VMs that are still waiting for a host. */
Amounts projection_waiting(const Ledger *ledger);

/* A host's load, actual or proposed. */
typedef struct {
    Demand cpu;
    double used[RESOURCE_COUNT]; /* as measured */
    int64_t allocated_bytes;
} HostUsage;

HostUsage projection_usage(const Ledger *ledger, int host);

/* Returns the host's usage with a group added (`sign` is 1) or removed (-1). */
HostUsage projection_usage_with(const Ledger *ledger, int host, const MoveGroup *group, int sign);

/*
 * Returns the share of a host's CPU that a demand fills, headroom for bursts included. 1 is the
 * most that the risk level allows, and twice the VMs fill twice the share.
 */
double projection_cpu_fill(const Ledger *ledger, int host, const Demand *demand, RiskLevel level);

/* Returns the same for the host's scarcest resource. */
double projection_fill(const Ledger *ledger, int host, const HostUsage *usage, RiskLevel level);

/* Returns how far a host is above the cluster's mean load, as a share of its limit. */
static inline double projection_distance(const Ledger *ledger, int host, Resource resource)
{
    const Projection *projection = projection_of(ledger);
    const HostProjection *h = &projection->hosts[host];
    double held = resource == RESOURCE_CPU ? h->demand.mean[HORIZON_LATER]
                                           : ledger->hosts[host].used[resource];

    return held / h->limit[resource] - projection->mean_load[resource];
}

/* Returns the probability that a demand exceeds the host's CPU capacity. */
double projection_risk(const Ledger *ledger, int host, const Demand *demand, Horizon horizon);

/* Returns the probability of overload that a level allows. */
double projection_allowed_risk(const Ledger *ledger, RiskLevel level);

/* Returns " after earlier moves" if the host's VMs have changed, or "". It follows a figure. */
const char *projection_after_moves(const Ledger *ledger, int host);

/* The same, but with " as measured" or " with reservations" in place of "". */
const char *projection_as_measured(const Ledger *ledger, int host);
