/* Who sells what in the auction, who buys, and at which prices. Nothing here changes the ledger. */
#pragma once

#include "planner/search/search.h"
#include "policies/prices.h"

/* A seller's VM, with its together group, at the seller's present price. */
typedef struct {
    int seller;
    int vm; /* NO_VM if the seller has none that may move */
    double weight;
    double concession;
    Price ask;
} Lot;

/* One buyer's answer to a lot. */
typedef struct {
    Price bid;
    double distance;
    bool covers;
} Offer;

bool market_is_seller(const Ledger *ledger, int host);
bool market_is_buyer(const Ledger *ledger, int host);

/* Of int. */
GArray *market_buyers(const Ledger *ledger);

/* Of Ranked, by falling weight: the VMs that may leave a seller and would ease it. */
GArray *market_goods(Ledger *ledger, int seller, unsigned waivers);

Lot market_price(Ledger *ledger, int vm, unsigned waivers);

/*
 * What a seller offers: its weightiest VM. Once the period is over, the weightiest that finds a
 * buyer, if one does; otherwise a VM too large for every buyer would keep it overloaded for ever.
 */
Lot market_lot(Ledger *ledger, int seller, const GArray *buyers, unsigned waivers);

Offer market_offer(const Ledger *ledger, const Lot *lot, int buyer);
