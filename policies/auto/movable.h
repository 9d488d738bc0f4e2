/*
 * What each host has to move, side by side in memory. Evening out looks at the same VMs many
 * times, and in a large cluster fetching them from the ledger would be most of its cost.
 */
#pragma once

#include "policies/auto/imbalance.h"

/* A VM that is free to move, with whatever is tied to it. */
typedef struct {
    Vector amounts;
    double cost;          /* as in an Account */
    int64_t memory_bytes; /* allocated, of ordinary memory */
    int vm;
    int count; /* of its cargo */
} MovableVm;

typedef struct {
    Ledger *ledger;
    GArray **vms; /* for each host, of MovableVm */
} MovableSet;

MovableSet movable_make(Ledger *ledger);
void movable_clear(MovableSet *movable);

/* To be called once the moves since a mark have been committed. */
void movable_update(MovableSet *movable, Mark mark);
