/* The parameters of auto, which its hooks find in Ledger.params. auto.c has their defaults. */
#pragma once

#include <stdbool.h>

typedef struct {
    int aggressiveness; /* from 1 (only urgent moves) to 5 (any move with a gain) */
    bool forecast;      /* use the daily and weekly forecasts */
} AutoParams;
