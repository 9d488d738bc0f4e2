/*
 * CPU demand as a forecast with uncertainty, in threads of speed 1.0. VMs are taken to burst
 * independently, so a host's demand is the sum of its VMs', field by field; what they do together
 * each day is in the means.
 */
#pragma once

#include "model/snapshot.h"

/* Beyond this, the correction for skew would make much of a burst however rare it was. */
#define MOST_SKEWNESS 2.5

typedef enum {
    HORIZON_NOW,
    HORIZON_SOON,  /* the most before a host could be woken and VMs moved to it */
    HORIZON_LATER, /* the most for as long as a placement ought to last */
    HORIZON_COUNT,
} Horizon;

typedef struct {
    double mean[HORIZON_COUNT];
    double variance;
    double doubt;  /* more variance, allowed for while history is short */
    double skew;   /* the third central moment */
    double utmost; /* with every vCPU busy, in threads of the host's speed */
} Demand;

Demand demand_of_vm(const Snapshot *snapshot, const Vm *vm, const int64_t ahead_ms[HORIZON_COUNT]);

/* Whether the VM has a daily cycle that is to be used. */
bool demand_has_cycle(const Snapshot *snapshot, const Vm *vm);

/* The CPU demand that a VM has kept up: over hours, or else in every sample that it has. */
double demand_lasting(const Vm *vm);

/* `sign` is 1 or -1. */
static inline void demand_add(Demand *sum, const Demand *part, int sign)
{
    for (Horizon horizon = 0; horizon < HORIZON_COUNT; horizon++)
        sum->mean[horizon] += sign * part->mean[horizon];
    sum->variance = MAX(sum->variance + sign * part->variance, 0);
    sum->doubt = MAX(sum->doubt + sign * part->doubt, 0);
    sum->skew += sign * part->skew;
    sum->utmost += sign * part->utmost;
}

/* The standard normal deviate that is exceeded with a chance. */
double demand_deviate(double chance);

/* How much further than a normal one its tail reaches at a deviate, after Cornish and Fisher. */
static inline double demand_tail(const Demand *demand, double deviate)
{
    if (demand->skew <= 0 || demand->variance < 1e-12 || deviate <= 1)
        return 0;

    double reach = MIN(demand->skew / demand->variance, MOST_SKEWNESS * sqrt(demand->variance));
    return (deviate * deviate - 1) / 6 * reach;
}

/* The demand that is exceeded with the deviate's chance. */
static inline double demand_peak(const Demand *demand, Horizon horizon, double deviate)
{
    return demand->mean[horizon] + deviate * sqrt(demand->variance) + demand_tail(demand, deviate);
}

/* The chance that it exceeds a capacity: the inverse of demand_peak(). */
double demand_risk(const Demand *demand, Horizon horizon, double capacity);
