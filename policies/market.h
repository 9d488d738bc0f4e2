/* The auction's sellers, buyers, lots and offers. Nothing here changes the ledger. */
#pragma once

#include "planner/search/search.h"
#include "policies/prices.h"

/* A seller's VM, with its move group, at the seller's current price. */
typedef struct {
    int seller;
    int vm; /* NO_VM if the seller has none that may move */
    double weight;
    double concession;
    Price ask;
} Lot;

/* One buyer's bid for a lot. */
typedef struct {
    Price bid;
    double distance;
    bool covers;
} Offer;

bool market_is_seller(const Ledger *ledger, int host);
bool market_is_buyer(const Ledger *ledger, int host);

/* Returns the buyers' host indices, as int. */
GArray *market_buyers(const Ledger *ledger);

/* Ranks by falling weight the VMs that may leave a seller and would reduce its overload. */
GArray *market_sellable_vms(Ledger *ledger, int seller, unsigned waivers);

Lot market_price(Ledger *ledger, int vm, unsigned waivers);

/*
 * Returns the seller's lot: its VM of greatest weight. Once the period is over, prefers the first
 * that has a buyer, or a VM too large for every buyer would keep the seller overloaded forever.
 */
Lot market_lot(Ledger *ledger, int seller, const GArray *buyers, unsigned waivers);

Offer market_offer(const Ledger *ledger, const Lot *lot, int buyer);
