#include "daemon/loop/counts.h"

#include "base/units.h"

const double planning_bounds_s[HISTOGRAM_BOUNDS] = {0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30};
const double operation_bounds_s[HISTOGRAM_BOUNDS] = {1, 5, 15, 30, 60, 120, 300, 600, 1800};

static void observe(Histogram *histogram, const double bounds_s[HISTOGRAM_BOUNDS], double took_s)
{
    for (int i = 0; i < HISTOGRAM_BOUNDS; i++)
        histogram->within[i] += took_s <= bounds_s[i];
    histogram->count++;
    histogram->sum_s += took_s;
}

void counts_add_plan(DaemonCounts *counts, double took_s)
{
    observe(&counts->planning, planning_bounds_s, took_s);
}

void counts_add_operations(DaemonCounts *counts, const GArray *history)
{
    for (unsigned i = 0; i < history->len; i++) {
        const OperationInfo *operation = &g_array_index(history, OperationInfo, i);
        int64_t took_ms = MAX(operation->ended_wall_ms - operation->started_wall_ms, 0);

        if (operation->category != CATEGORY_OPERATION)
            continue;
        if (stage_is_final(operation->stage))
            counts->ended[operation->type][operation->stage]++;
        if (operation->stage == STAGE_DONE && operation->started_wall_ms != 0)
            observe(&counts->durations[operation->type], operation_bounds_s,
                    (double)took_ms / SECOND_MS);
    }
}
