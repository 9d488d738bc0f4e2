/*
 * Lists what libvirt's secondary drivers hold: networks, pools, secrets and network filters.
 *
 * With modular daemons each driver is a process of its own. virtqemud opens one connection to it
 * for each client and never opens that again, so after the driver restarts only a new connection
 * of the agent's own can reach it.
 */
#pragma once

#include "model/host.h"
#include "virt/connection.h"

typedef enum {
    LISTING_NETWORKS,
    LISTING_POOLS,
    LISTING_SECRETS,
    LISTING_NWFILTERS,
    LISTING_COUNT,
} Listing;

typedef enum {
    LISTING_UNTRIED,
    LISTING_WORKS,
    LISTING_FAILED,      /* on this connection */
    LISTING_UNSUPPORTED, /* libvirt has no such driver */
} ListingState;

/* Starts as all zero. */
typedef struct {
    ListingState states[LISTING_COUNT];
    int retry_samples; /* the pause between new connections, which grows */
    int samples_left;  /* of that pause */
} Listings;

/*
 * Fills in the lists of `facts`, once for each sample. Returns true if it is time to connect anew,
 * call listings_retry() and repeat this. Blocks.
 */
bool listings_read(Listings *listings, virConnect *connection, HostFacts *facts);

void listings_retry(Listings *listings);
