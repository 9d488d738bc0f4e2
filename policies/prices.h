/* The arithmetic of the auction. A price is an amount of CPU and an amount of memory. */
#pragma once

#include "model/policy_settings.h"

typedef struct {
    double cpu;
    double memory;
} Price;

/* How far both sides have given way after bargaining for so long: from 0 to 1. */
double price_concession(const AuctionSettings *settings, int64_t elapsed_ms);

Price price_ask(const AuctionSettings *settings, double concession, Price use);
Price price_bid(const AuctionSettings *settings, double concession, Price room);
bool price_covers(Price bid, Price ask);

/* Between the two as unit vectors of shares of the buyer's capacity: from 0 to the root of 2. */
double price_distance(Price ask, Price bid, Price capacity);

/* A VM's shares of its host, each weighted by that resource's part in the host's load. */
double price_weight(Price vm_share, Price host_load);
