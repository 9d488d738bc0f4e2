/*
 * CPU demand as a forecast with uncertainty, in threads of speed 1.0. VMs are assumed to burst
 * independently, so a host's demand is the sum of its VMs'; the means hold any shared daily cycle.
 */
#pragma once

#include "planner/ledger/types.h"

/* Skewness is capped, or the correction would exaggerate a burst however rare it was. */
#define MAX_SKEWNESS 2.5

typedef enum {
    HORIZON_NOW,
    HORIZON_SOON,  /* the peak within the time to power on a host and migrate VMs to it */
    HORIZON_LATER, /* the peak within the time that a placement should last */
    HORIZON_COUNT,
} Horizon;

typedef struct {
    double mean[HORIZON_COUNT];
    double variance;
    double prior_variance; /* extra variance, assumed while history is short */
    double skew;           /* the third central moment */
    double max_threads;    /* with every vCPU busy, in threads of the host's speed */
} Demand;

Demand demand_of_vm(const Ledger *ledger, const Vm *vm, const int64_t ahead_ms[HORIZON_COUNT]);

/* Whether the VM has a trusted daily cycle, and the settings allow forecasting from it. */
bool demand_has_cycle(const Ledger *ledger, const Vm *vm);

/* Returns a VM's sustained CPU demand: its average over hours, or else its lowest sample. */
double demand_lasting(const Vm *vm);

/* Adds (`sign` is 1) or subtracts (-1) a part. */
static inline void demand_add(Demand *sum, const Demand *part, int sign)
{
    for (Horizon horizon = 0; horizon < HORIZON_COUNT; horizon++)
        sum->mean[horizon] += sign * part->mean[horizon];
    sum->variance = MAX(sum->variance + sign * part->variance, 0);
    sum->prior_variance = MAX(sum->prior_variance + sign * part->prior_variance, 0);
    sum->skew += sign * part->skew;
    sum->max_threads += sign * part->max_threads;
}

/* Returns the standard normal deviate that is exceeded with probability `chance`. */
double demand_deviate(double chance);

/* Returns the Cornish-Fisher correction: how much further than normal the tail reaches. */
static inline double demand_tail(const Demand *demand, double deviate)
{
    if (demand->skew <= 0 || demand->variance < 1e-12 || deviate <= 1)
        return 0;

    double reach = MIN(demand->skew / demand->variance, MAX_SKEWNESS * sqrt(demand->variance));
    return (deviate * deviate - 1) / 6 * reach;
}

/* Returns the demand that is exceeded as often as the deviate is. */
static inline double demand_peak(const Demand *demand, Horizon horizon, double deviate)
{
    return demand->mean[horizon] + deviate * sqrt(demand->variance) + demand_tail(demand, deviate);
}

/* Returns the probability that demand exceeds a capacity: the inverse of demand_peak(). */
double demand_risk(const Demand *demand, Horizon horizon, double capacity);
