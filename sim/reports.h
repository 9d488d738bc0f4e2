/* The virtual cluster's agents. They tell only of time that has passed. */
#pragma once

#include "sim/link.h"
#include "sim/world.h"

/* From a machine that has just come up: its guests, and no rates yet. */
void reports_send_first(World *world, Link *link, const Machine *machine);

/* From every machine that is up, on the step that has just ended. */
void reports_send_all(World *world, Link *link);
