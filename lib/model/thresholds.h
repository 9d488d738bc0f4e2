/* Lists the resources, and holds a low and a high threshold for each. See also resource.h. */
#pragma once

#include <glib.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    RESOURCE_CPU,     /* threads of speed 1.0 */
    RESOURCE_MEMORY,  /* bytes */
    RESOURCE_NETWORK, /* bytes a second; counts only on hosts that declare some */
    RESOURCE_COUNT,
} Resource;

/* Shares of capacity. In a host's or a group's own thresholds, NAN inherits. */
typedef struct {
    double low;
    double high;
} Threshold;

typedef struct {
    Threshold of[RESOURCE_COUNT];
} Thresholds;

/* Thresholds that override nothing. */
Thresholds thresholds_inherited(void);

/* Replaces each value of `base` that `own` sets. */
void thresholds_override(Thresholds *base, const Thresholds *own);
