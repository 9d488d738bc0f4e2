/* The parameters that belong to one policy each. Comments give the defaults. */
#pragma once

#include "model/resource.h"

typedef struct {
    int64_t period_ms; /* tau: 2m */
    double beta;       /* 1 */
    double mu_min;     /* 1.05 */
    double mu_max;     /* 1.5 */
} AuctionSettings;

typedef struct {
    int64_t max_wait_ms; /* for VMs that state none: 5m */
} QueueingSettings;

typedef struct {
    int64_t period_ms; /* between passes: 5m */
    int departures;    /* this many VM departures also start a pass: 5 */
} PfSettings;

typedef struct {
    double overload_risk; /* at the top level: 0.015 */
    int aggressiveness;   /* 3: from 1 (only urgent moves) to 5 (any move with a gain) */
    bool forecast;        /* true: use the daily and weekly forecasts */
} AutoSettings;

typedef struct {
    AuctionSettings auction;
    QueueingSettings queueing;
    PfSettings pf;
    AutoSettings automatic; /* the key is `auto` */
} PolicySettings;

PolicySettings policy_settings_defaults(void);
