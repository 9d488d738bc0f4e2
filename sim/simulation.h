/*
 * One run of the real controller against a virtual cluster. All of sim/ is single-threaded and
 * reads no clock, so the same input always gives the same run.
 *
 *     Workload --> World <-- Hypervisor <--+
 *                   | |                    +-- Link <--> Driver <--> Controller
 *          Meter <--+ +------> reports ----+
 */
#pragma once

#include "sim/containers.h"
#include "sim/driver.h"
#include "sim/hypervisor.h"
#include "sim/meter.h"

typedef struct {
    const Workload *workload;
    TimerQueue *timers;
    Link link;
    World *world;
    Hypervisor hypervisor;
    Containers *containers;
    Driver *driver;
    Meter *meter;
    guint next_demand;
    int64_t next_report_ms;
} Simulation;

/* `workload` must outlive the simulation. `seed` is for the policies that choose at random. */
Simulation *simulation_new(const Workload *workload, const Policy *policy, uint32_t seed);
void simulation_free(Simulation *simulation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Simulation, simulation_free)

/*
 * Runs the current instant and advances the clock to the next. Returns false at the end, or
 * once the world has a `violation`.
 */
bool simulation_advance(Simulation *simulation);
