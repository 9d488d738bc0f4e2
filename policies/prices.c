#include "policies/prices.h"

/* Keeps rounding from rejecting a bid that exactly covers the ask. */
#define PRICE_EPSILON 1e-9

static Price scale(Price price, double factor)
{
    return (Price){price.cpu * factor, price.memory * factor};
}

static double between(double from, double to, double concession)
{
    return from + concession * (to - from);
}

double price_concession(const AuctionParams *params, int64_t elapsed_ms)
{
    if (elapsed_ms >= params->period_ms)
        return 1;
    return pow((double)elapsed_ms / (double)params->period_ms, 1 / params->beta);
}

Price price_ask(const AuctionParams *params, double concession, Price use)
{
    return scale(use, between(params->mu_max, params->mu_min, concession));
}

Price price_bid(const AuctionParams *params, double concession, Price room)
{
    return scale(room, between(1 / params->mu_max, 1 / params->mu_min, concession));
}

bool price_covers(Price bid, Price ask)
{
    return ask.cpu <= bid.cpu * (1 + PRICE_EPSILON) &&
           ask.memory <= bid.memory * (1 + PRICE_EPSILON);
}

static Price direction(Price price, Price capacity)
{
    Price share = {price.cpu / capacity.cpu, price.memory / capacity.memory};
    double length = sqrt(share.cpu * share.cpu + share.memory * share.memory);

    return length > 0 ? scale(share, 1 / length) : share;
}

double price_distance(Price ask, Price bid, Price capacity)
{
    Price a = direction(ask, capacity), b = direction(bid, capacity);

    return sqrt((a.cpu - b.cpu) * (a.cpu - b.cpu) + (a.memory - b.memory) * (a.memory - b.memory));
}

double price_weight(Price vm_share, Price host_load)
{
    double total = host_load.cpu + host_load.memory;

    if (total == 0)
        return 0;
    return (host_load.cpu * vm_share.cpu + host_load.memory * vm_share.memory) / total;
}
