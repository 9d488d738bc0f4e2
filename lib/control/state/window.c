#include "control/state/window.h"

#include <glib.h>
#include <math.h>
#include <string.h>

/* Bounds the memory that an agent with a very short interval can take. */
#define MAX_SAMPLES 4096

#define UNITS 1e5
#define NOT_MEASURED INT32_MIN

static int32_t pack(double value)
{
    return isnan(value) ? NOT_MEASURED : (int32_t)round(CLAMP(value * UNITS, 0, INT32_MAX));
}

static double unpack(int32_t value)
{
    return value == NOT_MEASURED ? NAN : value / UNITS;
}

static void append(Window *window, WindowSample sample)
{
    int64_t gap_ms = window->count > 0 ? sample.end_ms - window->end_ms : 0;

    if (window->count == window->room) {
        window->room += MAX(4, window->room / 4);
        window->samples = g_renew(PackedSample, window->samples, window->room);
    }
    window->samples[window->count++] = (PackedSample){
        .memory = sample.of[METRIC_MEMORY],
        .cpu = pack(sample.of[METRIC_CPU]),
        .cpu_wait = pack(sample.of[METRIC_CPU_WAIT]),
        .memory_wait = pack(sample.of[METRIC_MEMORY_WAIT]),
        .gap_ms = (uint32_t)MIN(gap_ms, UINT32_MAX),
    };
    window->end_ms = sample.end_ms;
}

static void average(Window *window)
{
    double sums[METRIC_COUNT] = {0};

    memset(window->measured, 0, sizeof window->measured);
    for (int i = window->count - window->inside; i < window->count; i++) {
        const PackedSample *sample = &window->samples[i];
        const double values[METRIC_COUNT] = {unpack(sample->cpu), sample->memory,
                                             unpack(sample->cpu_wait), unpack(sample->memory_wait)};

        for (WindowMetric metric = 0; metric < METRIC_COUNT; metric++) {
            if (!isnan(values[metric])) {
                sums[metric] += values[metric];
                window->measured[metric]++;
            }
        }
    }
    for (WindowMetric metric = 0; metric < METRIC_COUNT; metric++)
        window->mean[metric] =
            window->measured[metric] ? sums[metric] / window->measured[metric] : NAN;
}

/* A sample is inside while most of its span is, so that jitter does not change their number. */
static void slide(Window *window, int64_t span_ms, int64_t length_ms)
{
    int first = window->count - 1;

    for (int64_t age_ms = 0; first > MAX(window->count - MAX_SAMPLES, 0); first--) {
        age_ms += window->samples[first].gap_ms;
        if (age_ms + span_ms / 2 >= length_ms)
            break;
    }
    window->inside = window->count - first;

    int dropped = MIN(first, window->count - WINDOW_MIN_KEPT);

    if (dropped > 0) {
        window->count -= dropped;
        memmove(window->samples, window->samples + dropped, window->count * sizeof(PackedSample));
    }
}

void window_add(Window *window, WindowSample sample, int64_t span_ms, int64_t length_ms)
{
    if (window->count > 0 && sample.end_ms <= window->end_ms)
        return;
    append(window, sample);
    slide(window, span_ms, length_ms);
    average(window);
}

void window_pad(Window *window, double cpu, int64_t from_ms, int64_t to_ms, int64_t span_ms)
{
    int64_t count = MIN((to_ms - from_ms + span_ms / 2) / span_ms, MAX_SAMPLES);

    g_assert(window->count == 0);
    for (int64_t i = count - 1; i >= 0; i--)
        append(window, (WindowSample){to_ms - i * span_ms, {cpu, NAN, NAN, NAN}});
}

void window_read_cpu(const Window *window, double *values)
{
    for (int i = 0; i < window->count; i++)
        values[i] = unpack(window->samples[i].cpu);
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
    for (int i = 0; i < window->count; i++)
        window->samples[i].cpu_wait = window->samples[i].memory_wait = NOT_MEASURED;
    window->measured[METRIC_CPU_WAIT] = window->measured[METRIC_MEMORY_WAIT] = 0;
}

void window_clear(Window *window)
{
    g_free(window->samples);
    *window = (Window){0};
}
