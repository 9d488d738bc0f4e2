/*
 * How unevenly load is imbalance: each measured host's distance from the cluster's mean, resource
 * by resource. CPU counts as far as it lasts: see demand_lasting(). A host with a lower high
 * threshold than the cluster's counts as that much smaller.
 */
#pragma once

#include "policies/auto/projection.h"

/* How long a load has lasted that has held for as long as anyone looked. */
#define STEADY_MS (365 * DAY_MS)

typedef struct {
    double of[RESOURCE_COUNT];
} Vector;

typedef struct {
    Vector unit;       /* the load that one of each resource makes; 0 if the host declares none */
    Vector distance;   /* above the mean */
    int64_t lasted_ms; /* how long it has been outside the tolerance; 0 if it is not */
    Resource furthest; /* in which that has lasted longest, or else the distance is greatest */
} Deviation;

typedef struct {
    const Ledger *ledger;
    double price;
    Vector mean;
    Vector measured_mean;
    Vector sizes;                                     /* of all the hosts */
    double past[RESOURCE_NETWORK][HISTORY_CPU_SLOTS]; /* see last_week_cluster_load() */
    Deviation *hosts;
} Imbalance;

Imbalance imbalance_make(const Ledger *ledger);
void imbalance_clear(Imbalance *imbalance);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Imbalance, imbalance_clear)

/* To be called once a host has gained or lost a VM. */
void imbalance_update(Imbalance *imbalance, int host);

/* What a VM or a cargo adds to a host. */
static inline Vector imbalance_amounts(const Ledger *ledger, int vm)
{
    const double *demand = ledger->vms[vm].demand;

    return (Vector){{demand_lasting(&ledger->snapshot->vms[vm]), demand[RESOURCE_MEMORY],
                     demand[RESOURCE_NETWORK]}};
}

Vector imbalance_move_group_amounts(const Ledger *ledger, const MoveGroup *group);

/* By how much the square of a host's distance falls when it loses (-1) or gains (1) some load. */
static inline double imbalance_gain(const Deviation *host, const Vector *amounts, int sign)
{
    double gain = 0;

    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        double change = sign * amounts->of[r] * host->unit.of[r];

        gain -= change * (2 * host->distance.of[r] + change);
    }
    return gain;
}

/* The sum of the squares of two hosts' distances. */
double imbalance_of_pair(const Imbalance *imbalance, int a, int b);

static inline bool imbalance_is_outside(const Imbalance *imbalance, int host)
{
    return imbalance->hosts[host].lasted_ms > 0;
}

/* What a gain between two hosts is worth in an Account, if it holds as long again as it has. */
double imbalance_price(const Imbalance *imbalance, int a, int b);

/* Whether moving some load would bring two hosts nearer to being within the tolerance. */
bool imbalance_is_called_for(const Imbalance *imbalance, const Vector *amounts, int from, int to);

/* The mean as it applies to a host: the share of its own capacity that it ought to be at. */
double imbalance_fair_load(const Imbalance *imbalance, int host, Resource resource);

/* The share of its capacity that it is at. */
double imbalance_load(const Imbalance *imbalance, int host, Resource resource);

/* A new phrase on how long a host has been outside the tolerance: "and has been for 9h". */
char *imbalance_lasted_text(const Deviation *host);
