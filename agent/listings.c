#include "agent/listings.h"

#include "virt/host_facts.h"

/* libvirtd logs each failure, so a driver that stays away is tried less and less often. */
#define MAX_RETRY_SAMPLES 12

static bool list(Listing listing, virConnect *connection, HostFacts *facts)
{
    switch (listing) {
    case LISTING_NETWORKS:
        return host_facts_list_networks(connection, &facts->networks);
    case LISTING_POOLS:
        return host_facts_list_pools(connection, &facts->pools);
    case LISTING_SECRETS:
        return facts->secrets_known = host_facts_list_secrets(connection, &facts->secrets);
    default:
        return facts->nwfilters_known = host_facts_list_nwfilters(connection, &facts->nwfilters);
    }
}

bool listings_read(Listings *listings, virConnect *connection, HostFacts *facts)
{
    bool any_failed = false;
    for (Listing listing = 0; listing < LISTING_COUNT; listing++) {
        ListingState *state = &listings->states[listing];
        if (*state == LISTING_UNTRIED || *state == LISTING_WORKS) {
            bool worked = *state == LISTING_WORKS;
            if (list(listing, connection, facts))
                *state = LISTING_WORKS;
            else if (virGetLastErrorCode() == VIR_ERR_NO_SUPPORT)
                *state = LISTING_UNSUPPORTED;
            else
                *state = LISTING_FAILED;
            if (worked && *state == LISTING_FAILED)
                listings->retry_samples = listings->samples_left = 0;
        }
        any_failed |= *state == LISTING_FAILED;
    }
    return any_failed && listings->samples_left-- <= 0;
}

void listings_retry(Listings *listings)
{
    for (Listing listing = 0; listing < LISTING_COUNT; listing++) {
        if (listings->states[listing] == LISTING_FAILED)
            listings->states[listing] = LISTING_UNTRIED;
    }
    listings->retry_samples = CLAMP(2 * listings->retry_samples, 1, MAX_RETRY_SAMPLES);
    listings->samples_left = listings->retry_samples;
}
