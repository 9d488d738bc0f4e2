/*
 * What has been learnt of one VM's CPU demand, in threads of speed 1.0. The controller feeds it
 * every sample and a snapshot carries a copy. A Forecast that is all zero has learnt nothing.
 *
 * Three running averages, over a minute, half an hour and hours, each predict the next sample, and
 * are trusted as they have done well. So noise is averaged away, yet a real change is followed at
 * once.
 */
#pragma once

#include "model/daily_cycle.h"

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

    /* Mean products of a slot's usual swing with the one then seen, and with itself. */
    double swing_seen;
    double swing_foretold;

    DailyCycle *cycle; /* or NULL */
} Forecast;

/* Learns that demand averaged `cpu_used` over the `span_ms` that ended at `wall_ms`. */
void forecast_observe(Forecast *forecast, int64_t wall_ms, int64_t span_ms, double cpu_used);

/*
 * The demand to be expected next, the time of day aside. `recent` stands in for the fast average:
 * given the mean of the window, a spike counts for no more here than it does there.
 */
double forecast_level(const Forecast *forecast, double recent);

/* From 0 to 1: how far the daily cycle has come true on later days. */
double forecast_cycle_trust(const Forecast *forecast);

/* The most that the daily cycle adds to that level between two times; it may be negative. */
double forecast_rise(const Forecast *forecast, int64_t wall_ms, int64_t until_ms);

Forecast forecast_copy(const Forecast *forecast);
void forecast_clear(Forecast *forecast);

/* For storing: a floating dictionary, and its inverse, which ignores keys that it does not know. */
GVariant *forecast_to_variant(const Forecast *forecast);
Forecast forecast_from_variant(GVariant *stored);
