/*
 * A sliding window over a few metrics that are sampled together. It ends at its latest sample, not
 * at the present, so it does not change between reports. A Window that is all zero is empty.
 */
#pragma once

#include <stdint.h>

/* Policies that fit a trend get this many samples, even when the window itself holds fewer. */
#define WINDOW_MIN_KEPT 10

typedef enum {
    METRIC_CPU,
    METRIC_MEMORY,
    METRIC_CPU_WAIT, /* a VM's run-queue delay, or a host's CPU pressure */
    METRIC_MEMORY_WAIT,
    METRIC_COUNT,
} WindowMetric;

typedef struct {
    int64_t end_ms;
    double of[METRIC_COUNT]; /* NAN: not measured */
} WindowSample;

/* A sample as it is kept, in 24 bytes, because windows take much of the daemon's memory. */
typedef struct {
    double memory;
    int32_t cpu; /* this and the waits are in units of 1e-5 */
    int32_t cpu_wait;
    int32_t memory_wait;
    uint32_t gap_ms; /* since the sample before it */
} PackedSample;

typedef struct {
    PackedSample *samples; /* oldest first */
    int64_t end_ms;        /* of the latest */
    int count;
    int room;
    int inside; /* how many of the latest samples make the window */
    double mean[METRIC_COUNT];
    int measured[METRIC_COUNT]; /* how many of those measured each metric */
} Window;

/*
 * Adds a sample that covers `span_ms`, rounded to five decimals. One that is no later than the last
 * is ignored.
 */
void window_add(Window *window, WindowSample sample, int64_t span_ms, int64_t length_ms);

/*
 * Fills an empty window with a steady CPU load from `from_ms` until `to_ms`, so that the first real
 * sample weighs no more than any later one will.
 */
void window_pad(Window *window, double cpu, int64_t from_ms, int64_t to_ms, int64_t span_ms);

/* Writes METRIC_CPU of all `count` samples, oldest first. */
void window_read_cpu(const Window *window, double *values);

/* The mean of the samples that measured the metric, or `otherwise` if none did. */
double window_mean(const Window *window, WindowMetric metric, double otherwise);

/* The mean of a METRIC_*_WAIT; NAN unless at least half of the window measured it. */
double window_wait(const Window *window, WindowMetric metric);

/* Discards the waits, which depend on the other VMs on the host. Call when those have changed. */
void window_forget_waits(Window *window);

void window_clear(Window *window);
