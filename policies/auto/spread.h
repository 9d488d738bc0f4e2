/*
 * How unevenly load is spread: each measured host's distance from the cluster's mean, resource by
 * resource. A host with a lower high threshold than the cluster's counts as that much smaller.
 */
#pragma once

#include "policies/auto/outlook.h"

typedef struct {
    double of[RESOURCE_COUNT];
} Vector;

typedef struct {
    Vector unit;     /* the load that one of each resource makes; 0 if the host declares none */
    Vector distance; /* above the mean */
} Standing;

typedef struct {
    const Ledger *ledger;
    Vector mean;
    Standing *hosts;
} Spread;

Spread spread_make(const Ledger *ledger);
void spread_clear(Spread *spread);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Spread, spread_clear)

/* To be called once a host has gained or lost a VM. */
void spread_update(Spread *spread, int host);

/* What a VM or a cargo adds to a host, CPU as it is forecast. */
static inline Vector spread_amounts(const Ledger *ledger, int vm)
{
    const double *demand = ledger->vms[vm].demand;

    return (Vector){{outlook_of(ledger)->vms[vm].mean[HORIZON_NOW], demand[RESOURCE_MEMORY],
                     demand[RESOURCE_NETWORK]}};
}

Vector spread_cargo_amounts(const Ledger *ledger, const Cargo *cargo);

/* By how much the square of a host's distance falls when it loses (-1) or gains (1) some load. */
static inline double spread_gain(const Standing *host, const Vector *amounts, int sign)
{
    double gain = 0;

    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        double change = sign * amounts->of[r] * host->unit.of[r];

        gain -= change * (2 * host->distance.of[r] + change);
    }
    return gain;
}

/* The sum of the squares of two hosts' distances. */
double spread_imbalance(const Spread *spread, int a, int b);

/* Whether a host is outside the tolerance in any resource. */
bool spread_is_outside(const Spread *spread, int host);

/* Whether moving some load would bring two hosts nearer to being within the tolerance. */
bool spread_is_called_for(const Spread *spread, const Vector *amounts, int from, int to);

/* The resource in which a host is furthest from the mean. */
Resource spread_furthest(const Spread *spread, int host);

/* The mean as it applies to a host: the share of its own capacity that it ought to be at. */
double spread_fair_load(const Spread *spread, int host, Resource resource);

/* The share of its capacity that it is at, CPU as it is forecast. */
double spread_load(const Spread *spread, int host, Resource resource);
