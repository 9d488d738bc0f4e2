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
    STANDARD_ADMIT, /* for taking one for any other cause */
    STANDARD_KEEP,  /* beyond which it is relieved */
    STANDARD_COUNT,
} Standard;

typedef struct {
    Demand demand;
    double limit[RESOURCE_COUNT]; /* its high thresholds as amounts; less where it is contended */
    double stall[RESOURCE_COUNT]; /* see contention.h */
    double full_watts;

    /* Only while power is enabled. */
    double fill; /* outlook_fill() by STANDARD_PACK */
    bool spare;  /* the cluster's load would fit without it */
} HostOutlook;

typedef struct {
    HostOutlook *hosts;
    Demand *vms;
    DayShape *host_shapes; /* both NULL if no VM has a daily cycle */
    DayShape *vm_shapes;
    int64_t ahead_ms[HORIZON_COUNT];
    double deviate[STANDARD_COUNT];
    double mean_load[RESOURCE_COUNT]; /* of the hosts that are up, as a share of their limits */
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

/* The chance that a demand exceeds the host's CPU capacity. */
double outlook_risk(const Ledger *ledger, int host, const Demand *demand, Horizon horizon);

/* The risk that a standard allows. */
double outlook_allowed_risk(const Ledger *ledger, Standard standard);

/* By how many threads a cargo would raise the host's daily peak above its own daily mean. */
double outlook_clash(const Ledger *ledger, const Cargo *cargo, int host);
