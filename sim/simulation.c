#include "sim/simulation.h"

#include "sim/reports.h"

static void submit(void *context, void *subject)
{
    const Vm *vm = subject;

    link_send(context, (Message){.event = {.type = EVENT_SUBMIT},
                                 .submission = {.spec = vm->spec,
                                                .cpu_used = vm->cpu_used,
                                                .max_wait_ms = vm->max_wait_ms}});
}

static void open_up(Simulation *simulation)
{
    const Snapshot *cluster = simulation->workload->cluster;

    hypervisor_start(&simulation->hypervisor);
    for (int i = 0; i < cluster->host_count; i++) {
        const Machine *machine = &simulation->world->machines[i];

        if (machine->state == MACHINE_UP)
            reports_send_first(simulation->world, &simulation->link, machine);
    }
    for (int i = 0; i < cluster->vm_count; i++) {
        int64_t arrives_ms = g_array_index(simulation->workload->stays, Stay, i).arrives_ms;

        if (cluster->vms[i].host == NO_HOST)
            agenda_add(simulation->agenda, arrives_ms, submit, &simulation->link, &cluster->vms[i],
                       NULL);
    }
}

Simulation *simulation_new(const Workload *workload, const Policy *policy, uint32_t seed)
{
    Simulation *simulation = g_new(Simulation, 1);
    Agenda *agenda = agenda_new();
    World *world = world_new(workload, agenda);

    *simulation = (Simulation){
        .workload = workload,
        .agenda = agenda,
        .link = {.agenda = agenda},
        .world = world,
        .hypervisor = {world, &simulation->link},
        .meter = meter_new(world),
        .next_report_ms = workload->step_ms,
    };
    simulation->driver = driver_new(workload, policy, seed, &simulation->link);
    simulation->containers = containers_new(&simulation->hypervisor);
    open_up(simulation);
    return simulation;
}

void simulation_free(Simulation *simulation)
{
    agenda_free(simulation->agenda);
    driver_free(simulation->driver);
    containers_free(simulation->containers);
    meter_free(simulation->meter);
    world_free(simulation->world);
    g_free(simulation);
}

static const Demand *next_demand(const Simulation *simulation)
{
    const GArray *demands = simulation->workload->demands;

    return simulation->next_demand < demands->len
               ? &g_array_index(demands, Demand, simulation->next_demand)
               : NULL;
}

/* The controller hears of all that has happened in an instant before it is ticked. */
static void come_to_rest(Simulation *simulation)
{
    agenda_run_due(simulation->agenda);
    while (simulation->driver->deadline_ms <= simulation->agenda->now_ms) {
        driver_tick(simulation->driver);
        agenda_run_due(simulation->agenda);
    }
}

/* Reports leave before demand changes, so that nothing in them is of the step to come. */
static void play_instant(Simulation *simulation)
{
    Agenda *agenda = simulation->agenda;

    agenda_run_due(agenda);
    if (agenda->now_ms == simulation->next_report_ms) {
        reports_send_all(simulation->world, &simulation->link);
        simulation->next_report_ms += simulation->workload->step_ms;
    }
    for (const Demand *demand;
         (demand = next_demand(simulation)) && demand->at_ms <= agenda->now_ms;
         simulation->next_demand++)
        world_set_demand(simulation->world, demand);
    come_to_rest(simulation);
    if (agenda->now_ms % simulation->workload->step_ms == 0) {
        containers_step(simulation->containers);
        come_to_rest(simulation);
    }
}

static int64_t next_instant_ms(const Simulation *simulation)
{
    const Demand *demand = next_demand(simulation);
    int64_t next_ms = MIN(simulation->workload->end_ms, simulation->next_report_ms);

    next_ms = MIN(next_ms, simulation->driver->deadline_ms);
    next_ms = MIN(next_ms, agenda_next_ms(simulation->agenda));
    return demand ? MIN(next_ms, demand->at_ms) : next_ms;
}

bool simulation_advance(Simulation *simulation)
{
    play_instant(simulation);

    int64_t next_ms = next_instant_ms(simulation);

    meter_run(simulation->meter, next_ms);
    agenda_advance(simulation->agenda, next_ms);
    return next_ms < simulation->workload->end_ms;
}
