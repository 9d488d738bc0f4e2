/* Writes the controller's actions in a run as one JSON object a line, in time order. */
#pragma once

#include "sim/world.h"

void event_log_write(const World *world, GString *out);
