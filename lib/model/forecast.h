/*
 * What has been learnt of one VM's CPU demand. The controller feeds it every sample and a snapshot
 * carries a copy. A Forecast that is all zero has learnt nothing.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    int64_t observed_ms; /* how much history stands behind it */
    double mean;         /* threads of speed 1.0 */
    double variance;
} Forecast;

/* Learns that demand averaged `cpu_used` over the `span_ms` that ended at `wall_ms`. */
void forecast_observe(Forecast *forecast, int64_t wall_ms, int64_t span_ms, double cpu_used);

Forecast forecast_copy(const Forecast *forecast);
void forecast_clear(Forecast *forecast);

/* For storing: a floating dictionary, and its inverse, which ignores keys that it does not know. */
GVariant *forecast_to_variant(const Forecast *forecast);
Forecast forecast_from_variant(GVariant *stored);
