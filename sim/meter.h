/* Scores a run from the World's true state, never from the controller's view of it. */
#pragma once

#include "sim/score.h"
#include "sim/world.h"

typedef struct Meter Meter;

Meter *meter_new(World *world);
void meter_free(Meter *meter);

/* Scores the world's current state until `until_ms`. Calls must cover the run with no gap. */
void meter_run(Meter *meter, int64_t until_ms);

/* Call once the run has ended. */
Score *meter_score(const Meter *meter);
