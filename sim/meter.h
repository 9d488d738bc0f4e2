/* Scores a run from the World alone; nothing that the controller believes comes into it. */
#pragma once

#include "sim/score.h"
#include "sim/world.h"

typedef struct Meter Meter;

Meter *meter_new(World *world);
void meter_free(Meter *meter);

/* The world stays as it now is until `until_ms`. Calls must cover the run with no gap. */
void meter_run(Meter *meter, int64_t until_ms);

/* Once the run has reached its end. */
Score *meter_score(const Meter *meter);
