/* The arithmetic of the auction. A price is an amount of CPU and an amount of memory. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t period_ms; /* the paper's tau */
    double beta;
    double mu_min;
    double mu_max;
} AuctionParams;

typedef struct {
    double cpu;
    double memory;
} Price;

/* Returns how far both sides have conceded after `elapsed_ms`, from 0 to 1. */
double price_concession(const AuctionParams *params, int64_t elapsed_ms);

Price price_ask(const AuctionParams *params, double concession, Price use);
Price price_bid(const AuctionParams *params, double concession, Price room);
bool price_covers(Price bid, Price ask);

/* Returns the distance, 0 to sqrt(2), between the unit vectors of their shares of `capacity`. */
double price_distance(Price ask, Price bid, Price capacity);

/* Returns the sum of a VM's shares of its host, each weighted by the host's load in it. */
double price_weight(Price vm_share, Price host_load);
