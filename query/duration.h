/* Estimates how long a plan takes to carry out. */
#pragma once

#include "model/plan.h"

typedef struct {
    double seconds;
    int64_t bytes; /* of memory and disks, to be copied */
    bool measured; /* every speed that it relies on comes from recent migrations */
} PlanDuration;

/* Counts the actions with that cause, and the migrations that are in flight from hosts in `from`.
 */
PlanDuration plan_duration(const Plan *plan, Cause cause, const bool *from);
