#include "sim/score.h"

const FigureInfo score_figures[SCORE_COUNT] = {
    [SCORE_ENERGY_KWH] = {"energy_kwh", "Energy, kWh", 2, BETTER_LOWER, "What all hosts drew."},
    [SCORE_X_FLOOR] = {"x_floor", "Energy over the floor", 3, BETTER_LOWER,
                       "1 would be all work done on the most efficient host, always full."},
    [SCORE_OVERLOAD_PERCENT] = {"overload_percent", "Overload, % of time", 3, BETTER_LOWER,
                                "How often a host with VMs had more CPU demand than capacity."},
    [SCORE_UNSERVED_PERCENT] = {"unserved_percent", "Unserved demand, %", 3, BETTER_LOWER,
                                "The CPU time that VMs asked for and did not get."},
    [SCORE_MIGRATIONS] = {"migrations", "Migrations", 0, BETTER_LOWER, "Live migrations begun."},
    [SCORE_MOVES_PER_VM] = {"moves_per_vm", "Migrations per VM", 2, BETTER_LOWER,
                            "How often the average VM moved."},
    [SCORE_COPIED_TIB] = {"copied_tib", "Memory copied, TiB", 3, BETTER_LOWER,
                          "The memory of the VMs that moved, added up over all migrations."},
    [SCORE_MOST_MOVES] = {"most_moves_of_one_vm", "Most moves of one VM", 0, BETTER_LOWER,
                          "A high number means that a VM goes back and forth."},
    [SCORE_POWER_OFFS] = {"power_offs", "Hosts powered off", 0, BETTER_NEITHER,
                          "Each saves energy, and costs a boot later."},
    [SCORE_POWER_ONS] = {"power_ons", "Hosts powered on", 0, BETTER_NEITHER,
                         "Boots of hosts that were off."},
    [SCORE_HOSTS_ON] = {"hosts_on", "Hosts on, mean", 1, BETTER_LOWER,
                        "The average number of hosts that drew power."},
    [SCORE_HOSTS_ACTIVE] = {"hosts_active", "Hosts with VMs, mean", 1, BETTER_NEITHER,
                            "The average number of hosts that ran a VM."},
    [SCORE_BALANCE_FACTOR] = {"balance_factor", "Balance factor", 3, BETTER_LOWER,
                              "How unequal the hosts' loads were; 0 is even."},
    [SCORE_CONTAINERS_PERCENT] = {"containers_percent", "Containers placed, %", 1, BETTER_HIGHER,
                                  "The containers that found a VM."},
    [SCORE_REQUESTS] = {"requests", "New VMs", 0, BETTER_NEITHER,
                        "VMs that arrived during the run."},
    [SCORE_STARTED_PERCENT] = {"started_percent", "Started in time, %", 1, BETTER_HIGHER,
                               "The new VMs that started within their max_wait."},
    [SCORE_MEAN_WAIT_S] = {"mean_wait_s", "Mean wait, s", 1, BETTER_LOWER,
                           "From a new VM's arrival to its start."},
    [SCORE_MAX_WAIT_S] = {"max_wait_s", "Longest wait, s", 1, BETTER_LOWER, "The worst such wait."},
    [SCORE_FENCES] = {"fences", "Hosts fenced", 0, BETTER_NEITHER,
                      "Hosts that were forced off so that their VMs could restart."},
    [SCORE_RESTARTS] = {"restarts", "VMs restarted", 0, BETTER_NEITHER,
                        "VMs that went down with a host and ran again."},
    [SCORE_LEFT_DOWN] = {"left_down", "VMs left down", 0, BETTER_LOWER,
                         "VMs that were still down at the end."},
    [SCORE_DOWNTIME_S] = {"downtime_s", "Downtime of all VMs, s", 0, BETTER_LOWER,
                          "The time that VMs were down, added up."},
    [SCORE_MAX_DOWNTIME_S] = {"max_downtime_s", "Longest downtime, s", 0, BETTER_LOWER,
                              "The longest outage of one VM."},
};

const FigureInfo score_group_figures[GROUP_FIGURE_COUNT] = {
    [GROUP_CPU_PERCENT] = {"cpu_percent", "CPU, %", 1, BETTER_NEITHER,
                           "The mean CPU load of the group's hosts."},
    [GROUP_CPU_DEVIATION_PERCENT] = {"cpu_deviation_percent", "CPU deviation, %", 1, BETTER_LOWER,
                                     "How far CPU load differs between them."},
    [GROUP_MEMORY_PERCENT] = {"memory_percent", "memory, %", 1, BETTER_NEITHER,
                              "The mean memory in use on the group's hosts."},
    [GROUP_MEMORY_DEVIATION_PERCENT] = {"memory_deviation_percent", "memory deviation, %", 1,
                                        BETTER_LOWER,
                                        "How far memory in use differs between them."},
};

const FigureInfo score_slice_figures[SLICE_FIGURE_COUNT] = {
    [SLICE_KILOWATTS] = {"kilowatts", .title = "Power, kW"},
    [SLICE_HOSTS_ON] = {"hosts_on", .title = "Hosts on"},
    [SLICE_DEMAND] = {"demand", .title = "CPU demand, threads of speed 1.0"},
    [SLICE_HOSTS_OVERLOADED] = {"hosts_overloaded", .title = "Hosts with demand above capacity"},
    [SLICE_MIGRATIONS] = {"migrations", .title = "Migrations begun"},
    [SLICE_BALANCE_FACTOR] = {"balance_factor", .title = "Balance factor; lower is more even"},
};

void score_free(Score *score)
{
    g_free(score->groups);
    g_free(score->slices);
    g_free(score);
}
