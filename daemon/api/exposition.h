/* Writing Prometheus's text format. Samples belong to the family that was begun last. */
#pragma once

#include "daemon/loop/counts.h"

#define MEDIA_EXPOSITION "text/plain; version=0.0.4; charset=utf-8"

typedef struct {
    GString *text;
    const char *family;
} Exposition;

/* Names and values by turns. A value may be any text; NULL stands for no labels. */
#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Each begins a family. `name` is static, and is given "placerd_" in front. */
void expose_gauges(Exposition *out, const char *name, const char *help);
void expose_counters(Exposition *out, const char *name, const char *help);
void expose_histograms(Exposition *out, const char *name, const char *help);

/* NAN, for a figure that is not known, writes nothing. */
void expose_sample(Exposition *out, const char *const *labels, double value);
void expose_histogram(Exposition *out, const char *const *labels, const Histogram *histogram,
                      const double bounds_s[HISTOGRAM_BOUNDS]);

/* A family of one sample, without labels. */
void expose_gauge(Exposition *out, const char *name, const char *help, double value);
void expose_counter(Exposition *out, const char *name, const char *help, double value);
