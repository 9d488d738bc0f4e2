#include "model/daily_cycle.h"

#include <math.h>
#include <string.h>

/* A slot rises faster than it falls, so that a weekend does not wipe out Monday's peak. */
#define WEIGHT_OF_A_RISE 0.5
#define WEIGHT_OF_A_FALL 0.15

DailyCycle *daily_cycle_new(const int32_t slots[CYCLE_SLOTS])
{
    DailyCycle *cycle = g_atomic_rc_box_new0(DailyCycle);
    double sum = 0;

    memcpy(cycle->slots, slots, sizeof cycle->slots);
    for (int n = 0; n < CYCLE_SLOTS; n++) {
        cycle->known += slots[n] >= 0;
        sum += MAX(slots[n], 0);
    }
    cycle->mean = sum / MAX(cycle->known, 1) / CYCLE_UNITS_PER_THREAD;
    return cycle;
}

DailyCycle *daily_cycle_ref(DailyCycle *cycle)
{
    return g_atomic_rc_box_acquire(cycle);
}

void daily_cycle_unref(DailyCycle *cycle)
{
    g_atomic_rc_box_release(cycle);
}

static int slot_index(int64_t slot)
{
    return (int)((slot % CYCLE_SLOTS + CYCLE_SLOTS) % CYCLE_SLOTS);
}

DailyCycle *daily_cycle_shifted(const DailyCycle *cycle, int64_t by)
{
    int32_t slots[CYCLE_SLOTS];

    for (int n = 0; n < CYCLE_SLOTS; n++)
        slots[slot_index(n + by)] = cycle->slots[n];
    return daily_cycle_new(slots);
}

DailyCycle *daily_cycle_with(const DailyCycle *cycle, int64_t slot, double cpu_used)
{
    int32_t slots[CYCLE_SLOTS];
    int32_t *usual = &slots[slot_index(slot)];
    double seen = CLAMP(cpu_used * CYCLE_UNITS_PER_THREAD, 0, INT32_MAX);

    for (int n = 0; n < CYCLE_SLOTS; n++)
        slots[n] = cycle ? cycle->slots[n] : CYCLE_UNKNOWN;
    if (*usual >= 0)
        seen = *usual + (seen > *usual ? WEIGHT_OF_A_RISE : WEIGHT_OF_A_FALL) * (seen - *usual);
    *usual = (int32_t)round(seen);
    return daily_cycle_new(slots);
}

double daily_cycle_swing(const DailyCycle *cycle, int64_t slot)
{
    int32_t usual = cycle->slots[slot_index(slot)];

    return usual < 0 ? 0 : (double)usual / CYCLE_UNITS_PER_THREAD - cycle->mean;
}

double daily_cycle_swing_at(const DailyCycle *cycle, int64_t local_ms)
{
    int64_t since_middle_ms = local_ms + DAY_MS - CYCLE_SLOT_MS / 2;
    int64_t slot = daily_cycle_slot(since_middle_ms);
    double part = (double)(since_middle_ms % CYCLE_SLOT_MS) / CYCLE_SLOT_MS;

    return (1 - part) * daily_cycle_swing(cycle, slot) + part * daily_cycle_swing(cycle, slot + 1);
}
