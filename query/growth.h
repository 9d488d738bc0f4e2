/* Finds the growth in a cluster's recorded load. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define GROWTH_FEWEST_DAYS 14
#define GROWTH_MOST_DAYS 90

/* What is added up over the VMs. */
typedef enum {
    TOTAL_CPU, /* in threads of speed 1.0 */
    TOTAL_MEMORY,
    TOTAL_ALLOCATED,
    TOTAL_COUNT,
} LoadTotal;

/* The means of about an hour. A figure that is not known is NAN. */
typedef struct {
    int64_t wall_ms; /* negative throughout in a record that has no dates */
    double of[TOTAL_COUNT];
} HourlyLoad;

typedef struct {
    int days;       /* that have a figure */
    double peak;    /* the highest hour of the last week that has any; NAN with none */
    double per_day; /* of the daily peak; 0 if it may be noise, NAN with too few days */
} Growth;

/* `hours` is of HourlyLoad, oldest first, or NULL. */
Growth growth_find(const GArray *hours, LoadTotal total);
