/* What the controller did in a run, as one JSON object a line, in order of time. */
#pragma once

#include "sim/world.h"

void event_log_write(const World *world, GString *out);
