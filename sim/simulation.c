#include "sim/simulation.h"

#include "sim/failures.h"
#include "sim/reports.h"

static void submit(void *context, void *subject)
{
    const Vm *vm = subject;

    link_send(context, (Message){.event = {.type = EVENT_SUBMIT},
                                 .submission = {.spec = vm->spec,
                                                .cpu_used = vm->cpu_used,
                                                .max_wait_ms = vm->max_wait_ms}});
}

static void start_run(Simulation *simulation)
{
    const Snapshot *cluster = simulation->workload->cluster;

    hypervisor_start(&simulation->hypervisor);
    failures_schedule(&simulation->hypervisor);
    for (int i = 0; i < cluster->host_count; i++) {
        const SimHost *host = &simulation->world->hosts[i];

        if (host->state == SIM_HOST_UP)
            reports_send(simulation->world, &simulation->link, host, 0);
    }
    for (int i = 0; i < cluster->vm_count; i++) {
        int64_t arrives_ms =
            g_array_index(simulation->workload->schedules, VmSchedule, i).arrives_ms;

        if (cluster->vms[i].host == NO_HOST)
            timer_queue_add(simulation->timers, arrives_ms, submit, &simulation->link,
                            &cluster->vms[i], NULL);
    }
}

Simulation *simulation_new(const Workload *workload, const Policy *policy, uint32_t seed)
{
    Simulation *simulation = g_new(Simulation, 1);
    TimerQueue *timers = timer_queue_new();
    World *world = world_new(workload, timers);

    *simulation = (Simulation){
        .workload = workload,
        .timers = timers,
        .link = {.timers = timers},
        .world = world,
        .hypervisor = {world, &simulation->link},
        .meter = meter_new(world),
        .next_report_ms = workload->step_ms,
    };
    simulation->driver = driver_new(workload, policy, seed, &simulation->link);
    simulation->containers = containers_new(&simulation->hypervisor);
    start_run(simulation);
    return simulation;
}

void simulation_free(Simulation *simulation)
{
    timer_queue_free(simulation->timers);
    driver_free(simulation->driver);
    containers_free(simulation->containers);
    meter_free(simulation->meter);
    world_free(simulation->world);
    g_free(simulation);
}

static const DemandChange *next_demand(const Simulation *simulation)
{
    const GArray *demands = simulation->workload->demands;

    return simulation->next_demand < demands->len
               ? &g_array_index(demands, DemandChange, simulation->next_demand)
               : NULL;
}

/* Delivers all of an instant's events to the controller before each tick. */
static void run_until_idle(Simulation *simulation)
{
    timer_queue_run_due(simulation->timers);
    while (simulation->driver->deadline_ms <= simulation->timers->now_ms) {
        driver_tick(simulation->driver);
        timer_queue_run_due(simulation->timers);
    }
}

/* Reports are sent before demand changes, so that they reveal nothing of the next step. */
static void run_instant(Simulation *simulation)
{
    TimerQueue *timers = simulation->timers;

    timer_queue_run_due(timers);
    if (timers->now_ms == simulation->next_report_ms) {
        reports_send_all(simulation->world, &simulation->link);
        simulation->next_report_ms += simulation->workload->step_ms;
    }
    for (const DemandChange *demand;
         (demand = next_demand(simulation)) && demand->at_ms <= timers->now_ms;
         simulation->next_demand++)
        world_set_demand(simulation->world, demand);
    run_until_idle(simulation);
    if (timers->now_ms % simulation->workload->step_ms == 0) {
        containers_step(simulation->containers);
        run_until_idle(simulation);
    }
}

static int64_t next_instant_ms(const Simulation *simulation)
{
    const DemandChange *demand = next_demand(simulation);
    int64_t next_ms = MIN(simulation->workload->end_ms, simulation->next_report_ms);

    next_ms = MIN(next_ms, simulation->driver->deadline_ms);
    next_ms = MIN(next_ms, timer_queue_next_ms(simulation->timers));
    return demand ? MIN(next_ms, demand->at_ms) : next_ms;
}

bool simulation_advance(Simulation *simulation)
{
    run_instant(simulation);

    int64_t next_ms = next_instant_ms(simulation);

    meter_run(simulation->meter, next_ms);
    timer_queue_advance(simulation->timers, next_ms);
    return next_ms < simulation->workload->end_ms && !simulation->world->violation;
}
