/*
 * Measures imbalance: each measured host's distance from the cluster's mean load, per resource.
 * Only sustained CPU demand counts; see demand_lasting(). A host whose high threshold is below the
 * cluster's counts as proportionally smaller.
 */
#pragma once

#include "policies/auto/projection.h"

/* The duration given to an imbalance that has no history, and so is assumed to be steady. */
#define STEADY_MS (365 * DAY_MS)

typedef struct {
    double of[RESOURCE_COUNT];
} Vector;

typedef struct {
    Vector unit;       /* the load that one unit adds; 0 if the host declares no capacity */
    Vector distance;   /* above the mean */
    int64_t lasted_ms; /* how long it has been outside the tolerance; 0 if it is not */
    Resource furthest; /* the resource longest outside it, or else furthest from the mean */
} Deviation;

typedef struct {
    const Ledger *ledger;
    double price;
    Vector mean;
    Vector measured_mean;
    Vector sizes;                                       /* summed over the measured hosts */
    double past[RECORDED_RESOURCES][HISTORY_CPU_SLOTS]; /* see last_week_cluster_load() */
    Deviation *hosts;
} Imbalance;

Imbalance imbalance_make(const Ledger *ledger);
void imbalance_clear(Imbalance *imbalance);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Imbalance, imbalance_clear)

/* Call after a host has gained or lost a VM. */
void imbalance_update(Imbalance *imbalance, int host);

/* Returns the sustained load that a group adds to a host. */
Vector imbalance_group_amounts(const Ledger *ledger, const MoveGroup *group);

/* Returns the fall in a host's squared distance when it loses (-1) or gains (1) some load. */
static inline double imbalance_gain(const Deviation *host, const Vector *amounts, int sign)
{
    double gain = 0;

    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        double change = sign * amounts->of[r] * host->unit.of[r];

        gain -= change * (2 * host->distance.of[r] + change);
    }
    return gain;
}

/* Returns the sum of two hosts' squared distances. */
double imbalance_of_pair(const Imbalance *imbalance, int a, int b);

static inline bool imbalance_is_outside(const Imbalance *imbalance, int host)
{
    return imbalance->hosts[host].lasted_ms > 0;
}

/* Prices a gain between two hosts, assuming that it lasts as long as the imbalance has so far. */
double imbalance_price(const Imbalance *imbalance, int a, int b);

/* Whether moving `amounts` would bring the two hosts nearer to being within the tolerance. */
bool imbalance_nears_tolerance(const Imbalance *imbalance, const Vector *amounts, int from, int to);

/* Returns the share of its own capacity that a host would use at the cluster's mean load. */
double imbalance_fair_load(const Imbalance *imbalance, int host, Resource resource);

/* Returns the share of its capacity that a host's sustained load uses. */
double imbalance_load(const Imbalance *imbalance, int host, Resource resource);

/* Returns a new phrase on how long a host has been outside the tolerance: "and has been for 9h". */
char *imbalance_lasted_text(const Deviation *host);
