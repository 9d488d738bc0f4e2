/*
 * The state of the `auto` policy in one ledger: what each VM is expected to demand, what that comes
 * to on each host as VMs move, and how full a host is by that measure.
 */
#pragma once

#include "planner/policy.h"
#include "policies/auto/demand.h"

/* A host is judged more strictly when it gains a VM than when it keeps one, so moves stay made. */
typedef enum {
    STANDARD_PACK,  /* for taking a VM to save energy */
    STANDARD_ADMIT, /* for taking one that moves for any other cause */
    STANDARD_KEEP,  /* beyond which it is relieved; a new VM may start within it */
    STANDARD_COUNT,
} Standard;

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

    /* Only while power is enabled. */
    double packed_watts; /* its draw if filled with a fair sample of the load */
    double inefficiency; /* the watts that the whole load would take on hosts like it */
    double fill;         /* outlook_fill() by STANDARD_PACK */
    bool spare;          /* the cluster's load would fit without it */
} HostOutlook;

typedef struct {
    HostOutlook *hosts;
    Demand *vms;
    DayShape *host_shapes; /* both NULL if no VM has a daily cycle */
    DayShape *vm_shapes;
    int64_t ahead_ms[HORIZON_COUNT];
    double deviate[STANDARD_COUNT];
    int64_t boot_ms; /* the longest, of the hosts that may be switched */

    /* Of the hosts that are up, with the VMs that wait, as a share of their limits. */
    double mean_load[RESOURCE_COUNT];

    /* As the plan begins. */
    Amounts waiting;
    int waiting_count;
    bool room_for_all; /* of those, in total */
    double departures_per_s;
    bool short_lived; /* see arrivals.h */
    int *seats;       /* for each VM, the host chosen for its start or NO_HOST; may be NULL */
} Outlook;

/* Policy.open, close and moved. */
void *outlook_open(Ledger *ledger);
void outlook_close(void *state);
void outlook_moved(Ledger *ledger, int vm, int from, int to);

static inline Outlook *outlook_of(const Ledger *ledger)
{
    return ledger->state;
}

/* What a host holds, or would hold. */
typedef struct {
    Demand cpu;
    double used[RESOURCE_COUNT]; /* as measured */
    int64_t allocated_bytes;
} Holding;

Holding outlook_holding(const Ledger *ledger, int host);

/* With a cargo added (`sign` is 1) or taken away (-1). */
Holding outlook_holding_with(const Ledger *ledger, int host, const Cargo *cargo, int sign);

/*
 * The share of a host's CPU that a demand takes up, headroom for its bursts included: 1 is as much
 * as the standard allows, and twice the VMs take up twice the share.
 */
double outlook_cpu_fill(const Ledger *ledger, int host, const Demand *demand, Standard standard);

/* Likewise for whichever resource is scarcest. */
double outlook_fill(const Ledger *ledger, int host, const Holding *holding, Standard standard);

/* How far a host is above the cluster's mean load, as a share of its limit. */
static inline double outlook_distance(const Ledger *ledger, int host, Resource resource)
{
    const Outlook *outlook = outlook_of(ledger);
    const HostOutlook *h = &outlook->hosts[host];
    double held = resource == RESOURCE_CPU ? h->demand.mean[HORIZON_LATER]
                                           : ledger->hosts[host].used[resource];

    return held / h->limit[resource] - outlook->mean_load[resource];
}

/* The chance that a demand exceeds the host's CPU capacity. */
double outlook_risk(const Ledger *ledger, int host, const Demand *demand, Horizon horizon);

/* The risk that a standard allows. */
double outlook_allowed_risk(const Ledger *ledger, Standard standard);

/* By how many threads a cargo would raise the host's daily peak above its own daily mean. */
double outlook_clash(const Ledger *ledger, const Cargo *cargo, int host);
