/* The parts of search that the planner's own files share. */
#pragma once

#include "planner/ledger/budget.h"
#include "planner/search/search.h"

const Scorer *search_scorer(const Ledger *ledger, const SearchRequest *request);

/* The chooser's cost, or INFINITY for a host that the request does not want. */
double search_cost(const Ledger *ledger, const MoveGroup *group, int host,
                   const SearchRequest *request);

/* A Scorer.cost for best fit: the memory that would be left. */
double search_tightness(const Ledger *ledger, const MoveGroup *group, int host, void *data);

/*
 * Adds to `*waivers` the next of `limit` that could make a difference, the least harmful first;
 * false if none is left. Start from `limit & WAIVE_FAILOVER`.
 */
bool search_escalate(const Ledger *ledger, unsigned limit, unsigned *waivers);

/* Makes a move that was found to fit; undoes it if it wrongly gives up failover room. */
bool search_take(Ledger *ledger, int vm, int to, const SearchRequest *request);

/* How many hosts are compared for one VM: all that are up, unless they are very many. */
int search_breadth(const Ledger *ledger);

/* Places a VM after the fewest evictions, chains and swaps included, up to a few. */
bool room_make_exactly(Ledger *ledger, int vm, const SearchRequest *request);

/* Places a VM after evicting whatever will go, if the request allows EVICT_FREELY. */
bool room_make_greedily(Ledger *ledger, int vm, const SearchRequest *request);

/* ledger_fits(), and failover room as well. */
bool search_judge(Ledger *ledger, const MoveGroup *group, int host, Fit *fit);

/* Whether the hosts that one or more VMs could go to have enough memory in all. */
bool search_is_room_for_all(const Ledger *ledger, const GArray *vms, const SearchRequest *request);

/* What a sequence of moves is to bring about. */
typedef struct {
    /* Whether it is reached; this may add steps of its own if it is. */
    bool (*reach)(Ledger *ledger, void *data);

    /* At least how many more moves it takes; or NULL. */
    int (*least_moves)(Ledger *ledger, void *data);

    void *data;
} Goal;

bool sequence_is_practical(const Ledger *ledger);

/* Reaches the goal by the fewest moves between hosts that are up, or leaves no steps. */
bool sequence_find(Ledger *ledger, const SearchRequest *request, const Goal *goal, int most_moves);
