/*
 * Ways of finding a place, shared by the common phases and the policies. All are bounded by work.
 * Those named search_ leave their steps uncommitted, and leave none when they fail.
 */
#pragma once

#include "planner/ledger/hooks.h"
#include "planner/ledger/ledger.h"
#include "planner/ledger/ranking.h"

/* What is being asked for, and how far to go for it. */
typedef struct {
    Cause cause;
    unsigned waivers;     /* used only where a host that needs none cannot be found */
    const Scorer *scorer; /* NULL for the policy's */
    int evictions;        /* how many other VMs may be moved to make room for one */
    bool power_on;        /* a host may be woken if nothing else will do */

    /* Limits the targets, though not for VMs that only make room; or NULL. */
    bool (*wanted)(const Ledger *ledger, const MoveGroup *group, int host, const void *data);
    const void *wanted_data;
    const int *only_host; /* likewise, to just one; or NULL */
} SearchRequest;

/* What relieves overload by default: every means that overload has a right to. */
extern const SearchRequest OVERLOAD_REQUEST;

/* For SearchRequest.evictions: as many as it takes. */
#define EVICT_FREELY G_MAXINT

/* The best up host that the cargo fits as things stand, or NO_HOST. Changes nothing. */
int search_target(Ledger *ledger, const MoveGroup *group, const SearchRequest *request);

/* The best host to wake that would then take the cargo, which may be NULL; or NO_HOST. */
int search_host_to_power_on(Ledger *ledger, const MoveGroup *group, const SearchRequest *request);

/*
 * Moves or starts a VM: directly, or else after the fewest evictions that can be found, or else
 * after waking a host. Keeps failover room if it can, and must unless that is waived.
 */
bool search_place(Ledger *ledger, int vm, const SearchRequest *request);

/*
 * Moves all of some VMs (an array of int, which it sorts) off their hosts, or none. If taking them
 * largest first fails and `backtrack` is set, tries other packings. Failover room is left for the
 * commit to judge.
 */
bool search_pack(Ledger *ledger, GArray *vms, const SearchRequest *request, bool backtrack);

/* Why a VM has nowhere to go, as a clause with the figures for the nearest few hosts. */
char *search_blockers(Ledger *ledger, int vm, const SearchRequest *request);

/*
 * Moves VMs off an overloaded host until it is not, or nothing more helps, and commits if that
 * removes `margin` of the excess. The request's cause should be CAUSE_OVERLOAD; its waivers,
 * evictions and waking are used only when no VM can leave without them. `reason` is NULL for the
 * usual words about thresholds. Returns whether anything moved.
 */
bool relieve_host(Ledger *ledger, int host, const SearchRequest *request, const char *reason);

/* relieve_host() for each measured host with an excess, the worst first. */
void relieve_hosts(Ledger *ledger, const SearchRequest *request);

/*
 * Moves every VM off a host and switches it off, or does nothing; the caller commits or undoes.
 * `refusal`, which may be NULL, is REFUSAL_NOT_EMPTY with a VM if its VMs fit nowhere.
 */
bool search_empty_host(Ledger *ledger, int host, const SearchRequest *request, bool backtrack,
                       Refusal *refusal);
