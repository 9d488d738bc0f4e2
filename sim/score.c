#include "sim/score.h"

const FigureInfo score_figures[SCORE_COUNT] = {
    [SCORE_ENERGY_KWH] = {"energy_kwh", "Energy, kWh", 2},
    [SCORE_X_FLOOR] = {"x_floor", "Energy over the floor", 3},
    [SCORE_OVERLOAD_PERCENT] = {"overload_percent", "Overload, % of time", 3},
    [SCORE_UNSERVED_PERCENT] = {"unserved_percent", "Unserved demand, %", 3},
    [SCORE_MIGRATIONS] = {"migrations", "Migrations", 0},
    [SCORE_MOVES_PER_VM] = {"moves_per_vm", "Migrations per VM", 2},
    [SCORE_COPIED_TIB] = {"copied_tib", "Memory copied, TiB", 3},
    [SCORE_MOST_MOVES] = {"most_moves_of_one_vm", "Most moves of one VM", 0},
    [SCORE_POWER_OFFS] = {"power_offs", "Hosts powered off", 0},
    [SCORE_POWER_ONS] = {"power_ons", "Hosts powered on", 0},
    [SCORE_HOSTS_ON] = {"hosts_on", "Hosts on, mean", 1},
    [SCORE_HOSTS_ACTIVE] = {"hosts_active", "Hosts with VMs, mean", 1},
    [SCORE_BALANCE_FACTOR] = {"balance_factor", "Balance factor", 3},
    [SCORE_CONTAINERS_PERCENT] = {"containers_percent", "Containers placed, %", 1},
    [SCORE_REQUESTS] = {"requests", "New VMs", 0},
    [SCORE_STARTED_PERCENT] = {"started_percent", "Started in time, %", 1},
    [SCORE_MEAN_WAIT_S] = {"mean_wait_s", "Mean wait, s", 1},
    [SCORE_MAX_WAIT_S] = {"max_wait_s", "Longest wait, s", 1},
    [SCORE_FENCES] = {"fences", "Hosts fenced", 0},
    [SCORE_RESTARTS] = {"restarts", "VMs restarted", 0},
    [SCORE_LEFT_DOWN] = {"left_down", "VMs left down", 0},
    [SCORE_DOWNTIME_S] = {"downtime_s", "Downtime of all VMs, s", 0},
    [SCORE_MAX_DOWNTIME_S] = {"max_downtime_s", "Longest downtime, s", 0},
};

const FigureInfo score_group_figures[GROUP_FIGURE_COUNT] = {
    [GROUP_CPU_PERCENT] = {"cpu_percent", "CPU, %", 1},
    [GROUP_CPU_DEVIATION_PERCENT] = {"cpu_deviation_percent", "CPU deviation, %", 1},
    [GROUP_MEMORY_PERCENT] = {"memory_percent", "memory, %", 1},
    [GROUP_MEMORY_DEVIATION_PERCENT] = {"memory_deviation_percent", "memory deviation, %", 1},
};

const FigureInfo score_slice_figures[SLICE_FIGURE_COUNT] = {
    [SLICE_KILOWATTS] = {"kilowatts", "Power, kW", 0},
    [SLICE_HOSTS_ON] = {"hosts_on", "Hosts on", 0},
    [SLICE_DEMAND] = {"demand", "CPU demand, threads of speed 1.0", 0},
    [SLICE_HOSTS_OVERLOADED] = {"hosts_overloaded", "Hosts with demand above capacity", 0},
    [SLICE_MIGRATIONS] = {"migrations", "Migrations begun", 0},
    [SLICE_BALANCE_FACTOR] = {"balance_factor", "Balance factor; lower is more even", 0},
};

void score_free(Score *score)
{
    g_free(score->groups);
    g_free(score->slices);
    g_free(score);
}
