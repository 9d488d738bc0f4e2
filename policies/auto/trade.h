/* Finding the best move or swap with which one host can even out load. */
#pragma once

#include "policies/auto/stock.h"

#define MOST_TARGETS 64

typedef struct {
    int vm; /* NO_VM if nothing is worth doing */
    int from;
    int to;
    int other; /* the VM that goes the other way, or NO_VM */
    int steps;
    double worth; /* the imbalance that it removes, over the effort */
} Trade;

typedef struct {
    double ceiling; /* it must be worth less than this */
    bool unchecked; /* the ledger is not asked, so trade_make() may yet refuse it */
} TradeTerms;

/* The least worth for which load is moved between two hosts. */
double trade_least_worth(const Spread *spread, int from, int to);

/* The best trade between a host and one of `targets`. */
Trade trade_find(const Stock *stock, const Spread *spread, int from, const int *targets, int count,
                 TradeTerms terms);

/* Makes its steps and leaves them uncommitted, or makes none. */
bool trade_make(Ledger *ledger, const Trade *trade);
