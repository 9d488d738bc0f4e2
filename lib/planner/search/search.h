/*
 * Searches for placements, shared by the common phases and the policies. All are bounded by work.
 * Those named search_ leave their steps uncommitted, and leave none when they fail.
 */
#pragma once

#include "planner/ledger/ledger.h"
#include "planner/ledger/policy.h"
#include "planner/ledger/ranking.h"

/* The cause of a search, and the means that it may use. */
typedef struct {
    Cause cause;
    unsigned waivers;     /* used only where a host that needs none cannot be found */
    const Scorer *scorer; /* NULL for the policy's */
    int evictions;        /* how many other VMs may be moved to make room for one */
    bool power_on;        /* a host may be powered on if nothing else works */

    /* Filters the targets, except for evicted VMs; or NULL. */
    bool (*wanted)(const Ledger *ledger, const MoveGroup *group, int host, const void *data);
    const void *wanted_data;
    const int *only_host; /* the same, to a single host; or NULL */
} SearchRequest;

/* The default request for relieving overload, with every waiver that overload may use. */
extern const SearchRequest OVERLOAD_REQUEST;

/* For SearchRequest.evictions: as many as it takes. */
#define EVICT_FREELY G_MAXINT

/* The best up host that the group fits without evictions, or NO_HOST. Changes nothing. */
int search_target(Ledger *ledger, const MoveGroup *group, const SearchRequest *request);

/* The best host to power on that would then take the group, which may be NULL; or NO_HOST. */
int search_host_to_power_on(Ledger *ledger, const MoveGroup *group, const SearchRequest *request);

/*
 * Migrates or starts a VM: directly, or else after the fewest evictions found, or else after
 * powering on a host. Keeps N+1 capacity if it can, and must unless that is waived.
 */
bool search_place(Ledger *ledger, int vm, const SearchRequest *request);

/*
 * Moves all of `vms` (an array of int, which it sorts) off their hosts, or none. If largest-first
 * fails and `backtrack` is set, tries other packings. N+1 capacity is checked on commit.
 */
bool search_pack(Ledger *ledger, GArray *vms, const SearchRequest *request, bool backtrack);

/* Why a VM fits nowhere, as a clause: each cause with its hosts, and a remedy for the first. */
char *search_blockers(Ledger *ledger, int vm, const SearchRequest *request);

/*
 * Moves VMs off an overloaded host until the overload ends or nothing more helps, and commits if
 * that removes `margin` of the excess. The request's cause should be CAUSE_OVERLOAD; its waivers,
 * evictions and power-on are used only when no VM can leave without them. A NULL `reason` gives the
 * default text about thresholds. Returns whether anything moved.
 */
bool relieve_host(Ledger *ledger, int host, const SearchRequest *request, const char *reason);

/* relieve_host() for each measured host with an excess, the worst first. */
void relieve_hosts(Ledger *ledger, const SearchRequest *request);

/*
 * Moves every VM off a host and powers it off, or does nothing; the caller commits or undoes.
 * `refusal`, which may be NULL, is REFUSAL_NOT_EMPTY with a VM if its VMs fit nowhere.
 */
bool search_empty_host(Ledger *ledger, int host, const SearchRequest *request, bool backtrack,
                       Refusal *refusal);
