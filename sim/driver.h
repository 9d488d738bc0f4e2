/* Does for the controller in a simulation what the daemon does for it in life. */
#pragma once

#include "sim/link.h"
#include "sim/workload.h"

typedef struct {
    Link *link;
    ControlConfig *config;
    Controller *controller;
    Effects *effects;
    int64_t start_wall_ms;
    int64_t deadline_ms;
} Driver;

/*
 * An active controller that stores nothing, trusts every host to wake, and remembers having
 * switched off the hosts that are off. It becomes the controller's end of `link`.
 */
Driver *driver_new(const Workload *workload, const Policy *policy, uint32_t seed, Link *link);
void driver_free(Driver *driver);

void driver_tick(Driver *driver);
