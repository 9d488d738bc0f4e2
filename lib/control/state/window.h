/*
 * A sliding window over a few figures that are sampled together. It ends at its latest sample, not
 * at the present, so it stands still between reports. A Window that is all zero is empty.
 */
#pragma once

#include <stdint.h>

/* Policies that fit a trend get this many samples, even when the window itself holds fewer. */
#define WINDOW_MIN_KEPT 10

typedef enum {
    METRIC_CPU,
    METRIC_MEMORY,
    METRIC_CPU_WAIT, /* a guest's run-queue delay, or a host's CPU pressure */
    METRIC_MEMORY_WAIT,
    METRIC_COUNT,
} WindowMetric;

typedef struct {
    int64_t end_ms;
    double of[METRIC_COUNT]; /* NAN: not measured */
} WindowSample;

typedef struct {
    WindowSample *samples; /* oldest first */
    int count;
    int room;
    int inside; /* how many of the latest samples make the window */
    double mean[METRIC_COUNT];
    int measured[METRIC_COUNT]; /* by how many of them */
} Window;

/* Adds a sample that covers `span_ms`. One that is no later than the last is ignored. */
void window_add(Window *window, WindowSample sample, int64_t span_ms, int64_t length_ms);

/*
 * Fills an empty window with a steady CPU load from `from_ms` until `to_ms`, so that the first real
 * sample weighs no more than any later one will.
 */
void window_pad(Window *window, double cpu, int64_t from_ms, int64_t to_ms, int64_t span_ms);

/* The mean of the samples that measured the figure, or `otherwise` if none did. */
double window_mean(const Window *window, WindowMetric metric, double otherwise);

/* The mean of a figure of waiting; NAN unless at least half of the window measured it. */
double window_wait(const Window *window, WindowMetric metric);

/* Waiting depends on who the neighbours were, so it means nothing once they have changed. */
void window_forget_waits(Window *window);

void window_clear(Window *window);
