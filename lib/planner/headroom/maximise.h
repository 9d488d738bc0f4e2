/*
 * Gives each host a count, and makes their sum as high as it can while a condition holds. The
 * condition must hold with all counts at 0, and lowering a count should never break it.
 */
#pragma once

#include "planner/ledger/ranking.h"

#include <stdint.h>

typedef struct {
    bool holds;
    bool certain; /* false if it may hold although that could not be shown */
    int64_t work; /* in the failover check's units */
} TrialResult;

typedef struct {
    int host_count;
    const GArray *order;      /* of Ranked: the hosts that may have a count, the preferred first */
    const int64_t *limits;    /* for each host */
    const GPtrArray *domains; /* of BoundRule.domains, or NULL: one host of each may have a count */
    TrialResult (*try_counts)(const int64_t *counts, void *context);
    void *context;
} CountProblem;

/*
 * Fills `counts` and returns their sum. `*at_most` is a known upper bound, which is lowered to the
 * sum if the search shows that no higher one exists.
 */
int64_t maximise_counts(const CountProblem *problem, int64_t *counts, int64_t *at_most);
