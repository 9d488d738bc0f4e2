/*
 * What the VMs that a host has now did together in the last week: the sum of their histories, slot
 * by slot. So long tails, and VMs that are busy at the same times, need no model. A VM adds nothing
 * for a time at which it was not watched, and one with no forecast at all has been steady.
 */
#pragma once

#include "planner/ledger/ledger.h"

typedef struct LastWeek LastWeek;

/* NULL if no VM has a history. The functions below accept that, and then find no overload. */
LastWeek *last_week_new(const Ledger *ledger);
void last_week_free(LastWeek *week);

/* To be told of each move, as Policy.moved is. */
void last_week_moved(LastWeek *week, int vm, int from, int to);

/* The share of a host's CPU or memory that was in use so many half hours ago, from 1. */
double last_week_load(const LastWeek *week, int host, Resource resource, int age);

/* What all the measured hosts together used in each half hour, the latest first. */
void last_week_cluster_load(const LastWeek *week, Resource resource,
                            double amounts[HISTORY_CPU_SLOTS]);

/*
 * The overload that a host would have had: the share by which it was above its high thresholds,
 * times the seconds. A share counts for more the nearer it comes to the whole host.
 */
double last_week_overload(LastWeek *week, int host);

/* By how much that changes if it gains (`sign` is 1) or loses (-1) a cargo. */
double last_week_overload_change(LastWeek *week, int host, const MoveGroup *group, int sign);

/* For how long it would have been above a high threshold, in all. */
int64_t last_week_overloaded_ms(const LastWeek *week, int host);

/*
 * For how long, up to `most_ms`, it would have stayed within them: from this time of day so many
 * days ago onwards, or for 0 days from now backwards.
 */
int64_t last_week_calm_ms(const LastWeek *week, int host, int days_ago, int64_t most_ms);

/* The most CPU or memory that it would have used with a cargo; 0 if that is unknown. */
double last_week_peak(LastWeek *week, int host, const MoveGroup *group, Resource resource);
