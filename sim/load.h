/* Generates the load of a scenario's VMs and containers over time, as a share of their CPU. */
#pragma once

#include "sim/workload.h"

typedef struct {
    double mean;           /* NAN: use the template's */
    double spread;         /* each VM's own mean lies within this share of `mean` */
    double noise;          /* the standard deviation of the logarithm */
    int64_t noise_time_ms; /* the time in which the noise's autocorrelation falls to 1/e */
    double daily;          /* the amplitude of the daily cycle, as a share of the mean */
    int64_t peak_ms;       /* the time of day of the cycle's peak */
    int64_t peak_spread_ms;
    bool planetlab; /* replay a recording instead, if there are any */
} LoadModel;

/* PlanetLab traces, each a GArray of double with one share for every five minutes. */
typedef GPtrArray Recordings;

/* Reads every file in a directory, each with one percentage a line. Fails as ERROR_INVALID. */
Recordings *load_read_recordings(const char *directory, GError **error);

/* The state of one VM's or container's load. */
typedef struct {
    const LoadModel *model;
    GRand *rand;
    const GArray *recording; /* or NULL */
    double mean;
    int64_t peak_ms;
    double correlation; /* of the noise, between consecutive steps */
    double noise;
} LoadGenerator;

/* `mean` is used in place of the model's. `recordings` may be NULL. */
LoadGenerator load_begin(const LoadModel *model, double mean, const Recordings *recordings,
                         int64_t step_ms, GRand *rand);

bool load_is_steady(const LoadModel *model, const Recordings *recordings);

/* Call once for each step, in order. */
double load_next(LoadGenerator *generator, int64_t at_ms);
