/* Finds the move or swap from one host that best balances load. */
#pragma once

#include "policies/auto/movable.h"

/* Up to this many hosts, each is compared with all the others. */
#define MAX_TARGETS 64

typedef struct {
    int vm; /* NO_VM if nothing is worth doing */
    int from;
    int to;
    int other; /* in a swap, the VM that goes the other way; else NO_VM */
    int steps;
    double worth; /* the imbalance removed, net of the cost, per VM moved */
} BalanceMove;

typedef struct {
    double ceiling; /* the move's worth must be below this */
    bool unchecked; /* skips the ledger's checks, so balance_move_make() may still fail */
} BalanceTerms;

/* Returns the minimum gain that justifies moving a VM between two hosts. */
double balance_move_min_gain(const Imbalance *imbalance, int from, int to);

/* Returns the best move or swap between `from` and one of `targets`. */
BalanceMove balance_move_find(const MovableSet *movable, const Imbalance *imbalance, int from,
                              const int *targets, int count, BalanceTerms terms);

/* Adds all the move's steps, uncommitted, or adds none and returns false. */
bool balance_move_make(Ledger *ledger, const BalanceMove *move);
