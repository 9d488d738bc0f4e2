/*
 * A forecast of one VM's load. The controller feeds it every sample, and a snapshot carries a copy.
 * An all-zero Forecast has no data. CPU is in threads of speed 1.0. Times named `local_ms` are the
 * time since the epoch plus the site's offset from UTC.
 *
 * Three moving averages, over a minute, half an hour and six hours, each predict the next sample,
 * and are weighted by their past accuracy. This smooths out noise but follows a real change at
 * once.
 */
#pragma once

#include "model/history.h"

typedef enum {
    TIMESCALE_FAST,
    TIMESCALE_MEDIUM,
    TIMESCALE_SLOW,
    TIMESCALE_COUNT,
} Timescale;

typedef struct {
    double mean;
    double error; /* the mean squared error of its predictions */
} Average;

typedef struct {
    int64_t observed_ms; /* the total time that its samples cover */
    Average averages[TIMESCALE_COUNT];

    /* The mean square and the mean cube of the errors of forecast_level(). */
    double variance;
    double skew;

    /* The current slot of the daily cycle: its number, the time observed, and its mean demand. */
    int64_t slot;
    int64_t slot_ms;
    double slot_mean;
    int64_t slot_memory_bytes; /* the peak */

    /* Running means of predicted swing * observed swing, and of predicted swing squared. */
    double swing_seen;
    double swing_foretold;

    double moves; /* a count of the VM's migrations that decays over a day */

    DailyCycle *cycle; /* or NULL */
    History *history;  /* or NULL */
} Forecast;

/* Records that demand averaged `cpu_used` over the `span_ms` that ended at `local_ms`. */
void forecast_observe(Forecast *forecast, int64_t local_ms, int64_t span_ms, double cpu_used,
                      int64_t memory_used_bytes);

/*
 * The expected demand, ignoring the time of day. `recent` replaces the fast average: pass the mean
 * of the window, so that a spike weighs no more here than it does there.
 */
double forecast_level(const Forecast *forecast, double recent);

/* How well the daily cycle has predicted later days, from 0 to 1. */
double forecast_cycle_trust(const Forecast *forecast);

/*
 * The most that the daily cycle adds to `level` between two local times; it may be negative. The
 * result is bounded by the demand at those times a week ago, so a quiet Saturday stays quiet.
 */
double forecast_rise(const Forecast *forecast, double level, int64_t local_ms, int64_t until_ms);

Forecast forecast_copy(const Forecast *forecast);
void forecast_clear(Forecast *forecast);

/*
 * Converts to a floating dictionary for the store, and back, ignoring unknown keys. The offset
 * converts old records, whose slots are in UTC.
 */
GVariant *forecast_to_variant(const Forecast *forecast);
Forecast forecast_from_variant(GVariant *stored, int64_t utc_offset_ms);
