#include "sim/containers.h"

#include "policies/power_full.h"

typedef struct {
    int vm;  /* NO_VM while it waits */
    int age; /* in steps */
} ContainerState;

struct Containers {
    Hypervisor *hypervisor;
    World *world;
    const GArray *all;
    ContainerState *states;
    LoadSpan *spans; /* for each host */
};

/* The VMs that can take a container now. */
typedef struct {
    GArray *offers; /* of ContainerVm */
    GPtrArray *vms; /* of SimVm, one for each offer */
} Candidates;

Containers *containers_new(Hypervisor *hypervisor)
{
    const Workload *workload = hypervisor->world->workload;
    Containers *containers = g_new(Containers, 1);

    *containers = (Containers){
        .hypervisor = hypervisor,
        .world = hypervisor->world,
        .all = workload->containers,
        .states = g_new(ContainerState, workload->containers->len),
        .spans = g_new0(LoadSpan, workload->cluster->host_count),
    };
    for (guint i = 0; i < workload->containers->len; i++)
        containers->states[i] = (ContainerState){.vm = NO_VM};
    return containers;
}

void containers_free(Containers *containers)
{
    g_free(containers->states);
    g_free(containers->spans);
    g_free(containers);
}

static const Container *container_at(const Containers *containers, guint index)
{
    return &g_array_index(containers->all, Container, index);
}

static bool is_running(const Containers *containers, guint index)
{
    const ContainerState *state = &containers->states[index];

    return state->vm != NO_VM && state->age < container_at(containers, index)->step_count;
}

static bool takes_containers(const World *world, int vm)
{
    return g_array_index(world->workload->schedules, VmSchedule, vm).runs_containers &&
           sim_vm_host(&world->vms[vm]);
}

/* Ages the containers, and returns each VM's use in the last step by those that still run. */
static Footprint *age_containers(Containers *containers)
{
    World *world = containers->world;
    int vm_count = world->workload->cluster->vm_count;
    Footprint *used = g_new0(Footprint, vm_count);
    g_autofree int *left = g_new0(int, vm_count);
    g_autofree int *staying = g_new0(int, vm_count);

    for (guint i = 0; i < containers->all->len; i++) {
        ContainerState *state = &containers->states[i];

        if (!is_running(containers, i))
            continue;
        state->age++;
        if (!is_running(containers, i)) {
            left[state->vm]++;
            continue;
        }
        staying[state->vm]++;
        used[state->vm].cpu += container_at(containers, i)->demands[state->age - 1];
        used[state->vm].memory_bytes += container_at(containers, i)->memory_bytes;
    }
    for (int vm = 0; vm < vm_count; vm++) {
        if (left[vm] > 0 && staying[vm] == 0)
            hypervisor_shut_down(containers->hypervisor, &world->vms[vm]);
    }
    return used;
}

static void measure_hosts(Containers *containers)
{
    const World *world = containers->world;

    for (int i = 0; i < world->workload->cluster->host_count; i++) {
        const SimHost *host = &world->hosts[i];
        double load = sim_host_demand(host) / resources[RESOURCE_CPU].capacity(host->initial->spec);

        containers->spans[i] = (LoadSpan){containers->spans[i].end, load};
    }
}

static void list_candidates(const Containers *containers, const Footprint *used,
                            Candidates *candidates)
{
    const Snapshot *cluster = containers->world->workload->cluster;

    for (int vm = 0; vm < cluster->vm_count; vm++) {
        SimVm *sim_vm = &containers->world->vms[vm];

        if (!takes_containers(containers->world, vm))
            continue;

        const HostSpec *host = sim_vm_host(sim_vm)->initial->spec;
        ContainerVm offer = {
            .size = {sim_vm->initial->spec->vcpus, sim_vm->initial->spec->memory_bytes},
            .used = used[vm],
            .host = host,
            .host_load = containers->spans[sim_vm_host(sim_vm)->index],
            .cpu_threshold = settings_thresholds(cluster->settings, host).of[RESOURCE_CPU],
        };

        g_array_append_val(candidates->offers, offer);
        g_ptr_array_add(candidates->vms, sim_vm);
    }
}

static void place(Containers *containers, guint index, const Candidates *candidates)
{
    ContainerVm *offers = (ContainerVm *)(void *)candidates->offers->data;
    const Container *container = container_at(containers, index);
    Footprint rated = {container->cpu, container->memory_bytes};
    int chosen = container_choose_vm(offers, (int)candidates->offers->len, rated);

    if (chosen < 0)
        return;
    containers->states[index].vm = ((const SimVm *)candidates->vms->pdata[chosen])->index;
    containers->world->containers_placed++;
    offers[chosen].used.cpu += rated.cpu;
    offers[chosen].used.memory_bytes += rated.memory_bytes;
    for (guint i = 0; i < candidates->offers->len; i++) {
        if (offers[i].host == offers[chosen].host)
            offers[i].host_load.end += rated.cpu / resources[RESOURCE_CPU].capacity(offers[i].host);
    }
}

static void place_waiting(Containers *containers, const Footprint *used)
{
    g_autoptr(GArray) offers = g_array_new(false, false, sizeof(ContainerVm));
    g_autoptr(GPtrArray) vms = g_ptr_array_new();
    Candidates candidates = {offers, vms};

    measure_hosts(containers);
    list_candidates(containers, used, &candidates);
    for (guint i = 0; i < containers->all->len; i++) {
        if (containers->states[i].vm == NO_VM)
            place(containers, i, &candidates);
    }
}

/* Sets each VM's demand to the sum of its containers', capped at its vCPUs. */
static void set_demands(const Containers *containers)
{
    World *world = containers->world;
    const Snapshot *cluster = world->workload->cluster;
    g_autofree double *cpu = g_new0(double, cluster->vm_count);

    for (guint i = 0; i < containers->all->len; i++) {
        const ContainerState *state = &containers->states[i];

        if (is_running(containers, i))
            cpu[state->vm] += container_at(containers, i)->demands[state->age];
    }
    for (int vm = 0; vm < cluster->vm_count; vm++) {
        if (g_array_index(world->workload->schedules, VmSchedule, vm).runs_containers)
            world_set_demand(world,
                             &(DemandChange){.vm = vm,
                                             .cpu = MIN(cpu[vm], cluster->vms[vm].spec->vcpus),
                                             .memory_bytes = -1});
    }
}

void containers_step(Containers *containers)
{
    if (containers->all->len == 0)
        return;

    g_autofree Footprint *used = age_containers(containers);

    if (containers->world->containers_placed < containers->all->len)
        place_waiting(containers, used);
    set_demands(containers);
}
