/* The parts of search that the planner's own files share. */
#pragma once

#include "planner/ledger/budget.h"
#include "planner/ledger/ledger_private.h"
#include "planner/search/search.h"

const Scorer *search_scorer(const Ledger *ledger, const SearchRequest *request);

/* Whether the request's `only_host` and `wanted` accept a host. */
bool search_is_wanted(const Ledger *ledger, const MoveGroup *group, int host,
                      const SearchRequest *request);

/* search_target(), skipping some hosts. */
int search_target_except(Ledger *ledger, const MoveGroup *group, const SearchRequest *request,
                         const int *skipped, int skipped_count);

/* Of Ranked: the hosts that may be powered on, the largest first. */
GArray *search_rank_off_hosts(const Ledger *ledger, Cause cause);

/* The scorer's cost, or INFINITY for a host that the request does not want. */
double search_cost(const Ledger *ledger, const MoveGroup *group, int host,
                   const SearchRequest *request);

/* A Scorer.cost for best fit: the memory that would be left. */
double search_tightness(const Ledger *ledger, const MoveGroup *group, int host, void *data);

/*
 * Adds to `*waivers` the next of `limit` that could make a difference, the least harmful first;
 * false if none is left. Start from `limit & WAIVE_FAILOVER`.
 */
bool search_escalate(const Ledger *ledger, unsigned limit, unsigned *waivers);

/* Makes a move, but undoes it if it gives up N+1 capacity without the waiver. */
bool search_take(Ledger *ledger, int vm, int to, const SearchRequest *request);

/* How many hosts are compared for one VM: all that are up, unless they are very many. */
int search_breadth(const Ledger *ledger);

/* Places a VM after the fewest evictions, chains and swaps included, up to a few. */
bool evict_fewest(Ledger *ledger, int vm, const SearchRequest *request);

/* Places a VM after evicting as many others as it takes, if the request has EVICT_FREELY. */
bool evict_greedily(Ledger *ledger, int vm, const SearchRequest *request);

/* Like ledger_fits(), but also checks N+1 capacity. */
bool search_fits(Ledger *ledger, const MoveGroup *group, int host, Fit *fit);

/* Whether the possible targets of one or more VMs have enough memory in total. */
bool search_has_total_memory(const Ledger *ledger, const GArray *vms, const SearchRequest *request);

/* Why search_empty_host() has just refused, as a clause. */
char *search_emptying_blockers(Ledger *ledger, int host, const SearchRequest *request,
                               const Refusal *refusal);

/* Adds the hosts that are still overloaded to the unresolved items. */
void relieve_report(Ledger *ledger);

/* The state that a sequence of moves must reach. */
typedef struct {
    /* Whether the goal is reached. If so, this may add steps of its own. */
    bool (*reach)(Ledger *ledger, void *data);

    /* A lower bound on the moves still needed; or NULL. */
    int (*least_moves)(Ledger *ledger, void *data);

    void *data;
} Goal;

bool sequence_is_practical(const Ledger *ledger);

/* Reaches the goal by the fewest moves between hosts that are up, or leaves no steps. */
bool sequence_find(Ledger *ledger, const SearchRequest *request, const Goal *goal, int most_moves);
