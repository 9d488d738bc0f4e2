/* Simulates the hosts' agents. A report covers only time that has already passed. */
#pragma once

#include "sim/link.h"
#include "sim/world.h"

/*
 * Sends a host's report, unless its agent is cut off. `span_ms` is 0 for a host that has just come
 * up, and has no rates yet.
 */
void reports_send(const World *world, Link *link, const SimHost *host, int64_t span_ms);

/* Sends a report on the step that has just ended from every host that is up. */
void reports_send_all(World *world, Link *link);
