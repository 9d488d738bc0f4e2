/*
 * One VM's usual CPU demand by the local time of day. Reference counted and immutable, so a
 * snapshot shares it with the controller and any thread may read it.
 */
#pragma once

#include "base/units.h"

#define CYCLE_SLOTS 48
#define CYCLE_SLOT_MS (30 * MINUTE_MS)
#define CYCLE_UNKNOWN (-1)
#define CYCLE_UNITS_PER_THREAD 1000

typedef struct {
    int32_t slots[CYCLE_SLOTS]; /* thousandths of a thread, or CYCLE_UNKNOWN */
    int known;                  /* the number of known slots */
    double mean;                /* of the known slots, in threads */
} DailyCycle;

DailyCycle *daily_cycle_new(const int32_t slots[CYCLE_SLOTS]);
DailyCycle *daily_cycle_ref(DailyCycle *cycle);
void daily_cycle_unref(DailyCycle *cycle);

/* A new cycle in which everything happens `by` slots later. */
DailyCycle *daily_cycle_shifted(const DailyCycle *cycle, int64_t by);

/* Here and below, slots are counted from the epoch and times are local. */
static inline int64_t daily_cycle_slot(int64_t local_ms)
{
    return local_ms / CYCLE_SLOT_MS;
}

/* A new cycle: `cycle`, which may be NULL, updated with one slot's mean demand. */
DailyCycle *daily_cycle_with(const DailyCycle *cycle, int64_t slot, double cpu_used);

/* A slot's swing: its usual demand minus the daily mean, in threads; 0 if it is unknown. */
double daily_cycle_swing(const DailyCycle *cycle, int64_t slot);

/* The swing at an instant, interpolated between the midpoints of two slots. */
double daily_cycle_swing_at(const DailyCycle *cycle, int64_t local_ms);
