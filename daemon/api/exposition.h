/* Writes Prometheus's text format. Samples belong to the most recently begun metric family. */
#pragma once

#include "daemon/loop/counts.h"

#define MEDIA_EXPOSITION "text/plain; version=0.0.4; charset=utf-8"

typedef struct {
    GString *text;
    const char *family;
} Exposition;

/* Alternating label names and values. A value may be any text. Pass NULL for no labels. */
#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Each begins a family. `name` must be static, and gets the prefix "placerd_". */
void expose_gauges(Exposition *out, const char *name, const char *help);
void expose_counters(Exposition *out, const char *name, const char *help);
void expose_histograms(Exposition *out, const char *name, const char *help);

/* Writes nothing if `value` is NAN, which means unknown. */
void expose_sample(Exposition *out, const char *const *labels, double value);
void expose_histogram(Exposition *out, const char *const *labels, const Histogram *histogram,
                      const double bounds_s[HISTOGRAM_BOUNDS]);

/* A family of one sample, without labels. */
void expose_gauge(Exposition *out, const char *name, const char *help, double value);
void expose_counter(Exposition *out, const char *name, const char *help, double value);
