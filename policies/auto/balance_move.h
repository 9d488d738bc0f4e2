/* Finding the best move or swap with which one host can even out load. */
#pragma once

#include "policies/auto/movable.h"

/* Up to so many hosts, each is compared with all the others. */
#define MOST_TARGETS 64

typedef struct {
    int vm; /* NO_VM if nothing is worth doing */
    int from;
    int to;
    int other; /* the VM that goes the other way, or NO_VM */
    int steps;
    double worth; /* the imbalance that it removes beyond what pays its cost, for each VM */
} BalanceMove;

typedef struct {
    double ceiling; /* it must be worth less than this */
    bool unchecked; /* the ledger is not asked, so balance_move_make() may yet refuse it */
} BalanceTerms;

/* The least gain for which a VM is moved between two hosts. */
double balance_move_least_gain(const Imbalance *imbalance, int from, int to);

/* The best move between a host and one of `targets`. */
BalanceMove balance_move_find(const MovableSet *movable, const Imbalance *imbalance, int from,
                              const int *targets, int count, BalanceTerms terms);

/* Makes its steps and leaves them uncommitted, or makes none. */
bool balance_move_make(Ledger *ledger, const BalanceMove *move);
