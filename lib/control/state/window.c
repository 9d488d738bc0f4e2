#include "control/state/window.h"

#include <glib.h>
#include <math.h>
#include <string.h>

/* Bounds the memory that an agent with a very short interval can take. */
#define MAX_SAMPLES 4096

static void append(Window *window, WindowSample sample)
{
    if (window->count == window->room) {
        window->room += MAX(4, window->room / 4);
        window->samples = g_renew(WindowSample, window->samples, window->room);
    }
    window->samples[window->count++] = sample;
}

static void average(Window *window, WindowMetric metric)
{
    double sum = 0;
    int measured = 0;

    for (int i = window->count - window->inside; i < window->count; i++) {
        if (!isnan(window->samples[i].of[metric])) {
            sum += window->samples[i].of[metric];
            measured++;
        }
    }
    window->measured[metric] = measured;
    window->mean[metric] = measured ? sum / measured : NAN;
}

/* A sample is inside while most of its span is, so that jitter does not change their number. */
static void slide(Window *window, int64_t span_ms, int64_t length_ms)
{
    int64_t start_ms = window->samples[window->count - 1].end_ms - length_ms;
    int first = MAX(window->count - MAX_SAMPLES, 0);

    while (first < window->count - 1 && window->samples[first].end_ms - span_ms / 2 <= start_ms)
        first++;
    window->inside = window->count - first;

    int dropped = MIN(first, window->count - WINDOW_MIN_KEPT);

    if (dropped > 0) {
        window->count -= dropped;
        memmove(window->samples, window->samples + dropped, window->count * sizeof(WindowSample));
    }
}

void window_add(Window *window, WindowSample sample, int64_t span_ms, int64_t length_ms)
{
    if (window->count > 0 && sample.end_ms <= window->samples[window->count - 1].end_ms)
        return;
    append(window, sample);
    slide(window, span_ms, length_ms);
    for (WindowMetric metric = 0; metric < METRIC_COUNT; metric++)
        average(window, metric);
}

void window_pad(Window *window, double cpu, int64_t from_ms, int64_t to_ms, int64_t span_ms)
{
    int64_t count = MIN((to_ms - from_ms + span_ms / 2) / span_ms, MAX_SAMPLES);

    g_assert(window->count == 0);
    for (int64_t i = count - 1; i >= 0; i--)
        append(window, (WindowSample){to_ms - i * span_ms, {cpu, NAN, NAN, NAN}});
}

double window_mean(const Window *window, WindowMetric metric, double otherwise)
{
    return window->measured[metric] > 0 ? window->mean[metric] : otherwise;
}

double window_wait(const Window *window, WindowMetric metric)
{
    return 2 * window->measured[metric] >= window->inside ? window_mean(window, metric, NAN) : NAN;
}

void window_forget_waits(Window *window)
{
    for (WindowMetric metric = METRIC_CPU_WAIT; metric <= METRIC_MEMORY_WAIT; metric++) {
        for (int i = 0; i < window->count; i++)
            window->samples[i].of[metric] = NAN;
        window->measured[metric] = 0;
    }
}

void window_clear(Window *window)
{
    g_free(window->samples);
    *window = (Window){0};
}
