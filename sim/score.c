#include "sim/score.h"

const char *const score_keys[SCORE_COUNT] = {
    [SCORE_ENERGY_KWH] = "energy_kwh",
    [SCORE_X_FLOOR] = "x_floor",
    [SCORE_OVERLOAD_PERCENT] = "overload_percent",
    [SCORE_UNSERVED_PERCENT] = "unserved_percent",
    [SCORE_MIGRATIONS] = "migrations",
    [SCORE_MOVES_PER_VM] = "moves_per_vm",
    [SCORE_COPIED_TIB] = "copied_tib",
    [SCORE_MOST_MOVES] = "most_moves_of_one_vm",
    [SCORE_POWER_OFFS] = "power_offs",
    [SCORE_POWER_ONS] = "power_ons",
    [SCORE_HOSTS_ON] = "hosts_on",
    [SCORE_HOSTS_ACTIVE] = "hosts_active",
    [SCORE_BALANCE_FACTOR] = "balance_factor",
    [SCORE_CONTAINERS_PERCENT] = "containers_percent",
    [SCORE_REQUESTS] = "requests",
    [SCORE_STARTED_PERCENT] = "started_percent",
    [SCORE_MEAN_WAIT_S] = "mean_wait_s",
    [SCORE_MAX_WAIT_S] = "max_wait_s",
};

const char *const score_group_keys[GROUP_FIGURE_COUNT] = {
    [GROUP_CPU_PERCENT] = "cpu_percent",
    [GROUP_CPU_DEVIATION_PERCENT] = "cpu_deviation_percent",
    [GROUP_MEMORY_PERCENT] = "memory_percent",
    [GROUP_MEMORY_DEVIATION_PERCENT] = "memory_deviation_percent",
};

const char *const score_slice_keys[SLICE_FIGURE_COUNT] = {
    [SLICE_KILOWATTS] = "kilowatts",   [SLICE_HOSTS_ON] = "hosts_on",
    [SLICE_DEMAND] = "demand",         [SLICE_HOSTS_OVERLOADED] = "hosts_overloaded",
    [SLICE_MIGRATIONS] = "migrations", [SLICE_BALANCE_FACTOR] = "balance_factor",
};

void score_free(Score *score)
{
    g_free(score->groups);
    g_free(score->slices);
    g_free(score);
}
