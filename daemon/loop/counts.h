/* Counts this process's plans and operations, for the metrics. For the loop's thread. */
#pragma once

#include "control/interface/effects.h"

#define HISTOGRAM_BOUNDS 9

typedef struct {
    uint64_t within[HISTOGRAM_BOUNDS]; /* how many took no longer than each bound */
    uint64_t count;
    double sum_s;
} Histogram;

extern const double planning_bounds_s[HISTOGRAM_BOUNDS];
extern const double operation_bounds_s[HISTOGRAM_BOUNDS];

typedef struct {
    int64_t started_wall_ms;
    uint64_t changes; /* orders, reloads, holds, plans and changes to operations */
    Histogram planning;
    Histogram durations[ACTION_COUNT];         /* of the operations that succeeded */
    uint64_t ended[ACTION_COUNT][STAGE_COUNT]; /* by final stage */
} DaemonCounts;

void counts_add_plan(DaemonCounts *counts, double took_s);

/* Counts the operations in a step's history rows that have ended. */
void counts_add_operations(DaemonCounts *counts, const GArray *history);
