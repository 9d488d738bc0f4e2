/* The load of a scenario's VMs and containers over time, as a share of their CPU. */
#pragma once

#include "sim/workload.h"

typedef struct {
    double mean;           /* NAN: as the template expects */
    double spread;         /* each one's own mean lies within this share of `mean` */
    double noise;          /* the standard deviation of the logarithm */
    int64_t noise_time_ms; /* in which noise loses all but 1/e of its likeness */
    double daily;          /* the height of the daily swing, as a share of the mean */
    int64_t peak_ms;       /* its time of day */
    int64_t peak_spread_ms;
    bool planetlab; /* replay a recording instead, if there are any */
} LoadModel;

/* PlanetLab's: of GArray of double, a share for each five minutes. */
typedef GPtrArray Recordings;

/* Reads every file of a directory, each with a percentage a line. Fails as ERROR_INVALID. */
Recordings *load_read_recordings(const char *directory, GError **error);

/* The course of one load. */
typedef struct {
    const LoadModel *model;
    GRand *rand;
    const GArray *recording; /* or NULL */
    double mean;
    int64_t peak_ms;
    double kept; /* of the noise, from one step to the next */
    double wander;
} LoadCourse;

/* `mean` stands in for the model's. `recordings` may be NULL. */
LoadCourse load_begin(const LoadModel *model, double mean, const Recordings *recordings,
                      int64_t step_ms, GRand *rand);

bool load_is_steady(const LoadCourse *course);

/* Call once for each step, in order. */
double load_next(LoadCourse *course, int64_t at_ms);
