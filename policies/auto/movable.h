/*
 * Each host's movable VMs, in contiguous arrays. Balancing reads the same VMs many times, and in a
 * large cluster fetching them from the ledger would be most of its cost.
 */
#pragma once

#include "policies/auto/imbalance.h"

/* A VM that is free to move, with the rest of its move group. */
typedef struct {
    Vector amounts;
    double cost;          /* CostBenefit.cost */
    int64_t memory_bytes; /* allocated, without hugepages */
    int vm;
    int count; /* VMs in its group */
} MovableVm;

typedef struct {
    Ledger *ledger;
    int level;    /* the highest level of priority in the set */
    GArray **vms; /* for each host, of MovableVm */
} MovableSet;

MovableSet movable_make(Ledger *ledger, int level);
void movable_clear(MovableSet *movable);

/* Call after committing the moves since `mark`. */
void movable_update(MovableSet *movable, Mark mark);
