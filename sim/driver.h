/* Drives the controller in a simulation, in place of the daemon. */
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
 * Creates a controller in active mode, as the controller's end of `link`. It stores nothing, trusts
 * every host to power on, and treats the hosts that start off as powered off by itself. With
 * recovery, each host has one fence device, which has passed its test.
 */
Driver *driver_new(const Workload *workload, const Policy *policy, uint32_t seed, Link *link);
void driver_free(Driver *driver);

void driver_tick(Driver *driver);
