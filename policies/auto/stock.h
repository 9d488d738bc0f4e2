/*
 * What each host has to trade, side by side in memory. Evening out looks at the same VMs many
 * times, and in a large cluster fetching them from the ledger would be most of its cost.
 */
#pragma once

#include "policies/auto/spread.h"

/* A VM that is free to move, with whatever is tied to it. */
typedef struct {
    Vector amounts;
    double effort;
    int64_t memory_bytes; /* allocated */
    int vm;
    int count; /* of its cargo */
} Ware;

typedef struct {
    Ledger *ledger;
    GArray **wares; /* for each host, of Ware */
} Stock;

Stock stock_make(Ledger *ledger);
void stock_clear(Stock *stock);

/* To be called once the moves since a mark have been committed. */
void stock_update(Stock *stock, Mark mark);
