/*
 * What has been learnt of one VM's load. The controller feeds it every sample and a snapshot
 * carries a copy. A Forecast that is all zero has learnt nothing. CPU is in threads of speed 1.0.
 * Times named `local_ms` are the time since the epoch plus the site's offset from UTC.
 *
 * Three running averages, over a minute, half an hour and hours, each predict the next sample, and
 * are trusted as they have done well. So noise is averaged away, yet a real change is followed at
 * once.
 */
#pragma once

#include "model/history.h"

typedef enum {
    PACE_FAST,
    PACE_MEDIUM,
    PACE_SLOW,
    PACE_COUNT,
} Pace;

typedef struct {
    double mean;
    double error; /* the mean square of its misses */
} Average;

typedef struct {
    int64_t observed_ms; /* how much history stands behind it */
    Average averages[PACE_COUNT];

    /* The mean square and the mean cube of the misses of forecast_level(). */
    double variance;
    double skew;

    /* The slot of the daily cycle that is being observed: which, for how long, and its mean. */
    int64_t slot;
    int64_t slot_ms;
    double slot_mean;
    int64_t slot_memory_bytes; /* the most in use */

    /* Mean products of a slot's usual swing with the one then seen, and with itself. */
    double swing_seen;
    double swing_foretold;

    double moves; /* its migrations, each fading over a day */

    DailyCycle *cycle; /* or NULL */
    History *history;  /* or NULL */
} Forecast;

/* Learns that demand averaged `cpu_used` over the `span_ms` that ended at `local_ms`. */
void forecast_observe(Forecast *forecast, int64_t local_ms, int64_t span_ms, double cpu_used,
                      int64_t memory_used_bytes);

/*
 * The demand to be expected next, the time of day aside. `recent` stands in for the fast average:
 * given the mean of the window, a spike counts for no more here than it does there.
 */
double forecast_level(const Forecast *forecast, double recent);

/* From 0 to 1: how far the daily cycle has come true on later days. */
double forecast_cycle_trust(const Forecast *forecast);

/*
 * The most that the daily cycle adds to a level between two local times; it may be negative. It
 * goes no further than demand went at those times a week ago, so a quiet Saturday stays quiet.
 */
double forecast_rise(const Forecast *forecast, double level, int64_t local_ms, int64_t until_ms);

Forecast forecast_copy(const Forecast *forecast);
void forecast_clear(Forecast *forecast);

/*
 * For storing: a floating dictionary, and its inverse, which ignores keys that it does not know.
 * The offset is for records that were learnt in UTC.
 */
GVariant *forecast_to_variant(const Forecast *forecast);
Forecast forecast_from_variant(GVariant *stored, int64_t utc_offset_ms);
