/*
 * Replays the last week on each host, as the slot-by-slot sum of the histories of its current VMs.
 * Long tails and correlated VMs therefore need no model. A VM adds nothing for a time when it was
 * not observed, and a VM with neither forecast nor samples counts as steady.
 */
#pragma once

#include "planner/ledger/ledger.h"

/* Only the resources before this one, CPU and memory, have a recorded history. */
#define RECORDED_RESOURCES (RESOURCE_MEMORY + 1)

typedef struct LastWeek LastWeek;

/* Returns NULL if no VM has a history. The functions below accept NULL, and find no overload. */
LastWeek *last_week_new(const Ledger *ledger);
void last_week_free(LastWeek *week);

/* Call for each move, as for Policy.moved. */
void last_week_moved(LastWeek *week, int vm, int from, int to);

/* Returns the share of a host's CPU or memory in use `age` half hours ago; `age` starts at 1. */
double last_week_load(const LastWeek *week, int host, Resource resource, int age);

/* Fills in the measured hosts' total use in each half hour, the latest first. */
void last_week_cluster_load(const LastWeek *week, Resource resource,
                            double amounts[HISTORY_CPU_SLOTS]);

/*
 * Returns the overload that a host would have had: its share above the high thresholds, times the
 * seconds. Larger excesses are weighted more heavily.
 */
double last_week_overload(LastWeek *week, int host);

/* Returns the change in that overload if the host gains (`sign` is 1) or loses (-1) a group. */
double last_week_overload_change(LastWeek *week, int host, const MoveGroup *group, int sign);

/* Returns the total time for which the host would have been above a high threshold. */
int64_t last_week_overloaded_ms(const LastWeek *week, int host);

/*
 * Returns how long, up to `most_ms`, the host would have stayed within its high thresholds:
 * forwards from this time of day `days_ago` days ago or, if that is 0, backwards from now.
 */
int64_t last_week_safe_ms(const LastWeek *week, int host, int days_ago, int64_t most_ms);

/* Returns the host's peak use of CPU or memory with a group added, or 0 if that is unknown. */
double last_week_peak(LastWeek *week, int host, const MoveGroup *group, Resource resource);
