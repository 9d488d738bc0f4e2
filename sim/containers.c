#include "sim/containers.h"

#include "policies/power_full.h"

typedef struct {
    int vm;  /* NO_VM while it waits */
    int age; /* in steps */
} Lodging;

struct Containers {
    Hypervisor *hypervisor;
    World *world;
    const GArray *all;
    Lodging *lodgings;
    LoadSpan *spans; /* for each machine */
};

/* The VMs that can take a container just now. */
typedef struct {
    GArray *offers;     /* of ContainerVm */
    GPtrArray *tenants; /* for each offer */
} Market;

Containers *containers_new(Hypervisor *hypervisor)
{
    const Workload *workload = hypervisor->world->workload;
    Containers *containers = g_new(Containers, 1);

    *containers = (Containers){
        .hypervisor = hypervisor,
        .world = hypervisor->world,
        .all = workload->containers,
        .lodgings = g_new(Lodging, workload->containers->len),
        .spans = g_new0(LoadSpan, workload->cluster->host_count),
    };
    for (guint i = 0; i < workload->containers->len; i++)
        containers->lodgings[i] = (Lodging){.vm = NO_VM};
    return containers;
}

void containers_free(Containers *containers)
{
    g_free(containers->lodgings);
    g_free(containers->spans);
    g_free(containers);
}

static const Container *container_at(const Containers *containers, guint index)
{
    return &g_array_index(containers->all, Container, index);
}

static bool is_running(const Containers *containers, guint index)
{
    const Lodging *lodging = &containers->lodgings[index];

    return lodging->vm != NO_VM && lodging->age < container_at(containers, index)->step_count;
}

static bool takes_containers(const World *world, int vm)
{
    return g_array_index(world->workload->stays, Stay, vm).runs_containers &&
           world->tenants[vm].machines->len > 0;
}

/* Until it switches over, a migrating guest's first machine is its source. */
static const Machine *home_of(const Tenant *tenant)
{
    return tenant->machines->pdata[0];
}

/* Ages the containers, and gives each VM's use over the step that has passed by those that stay. */
static Footprint *grow_older(Containers *containers)
{
    World *world = containers->world;
    int vm_count = world->workload->cluster->vm_count;
    Footprint *used = g_new0(Footprint, vm_count);
    g_autofree int *left = g_new0(int, vm_count);
    g_autofree int *staying = g_new0(int, vm_count);

    for (guint i = 0; i < containers->all->len; i++) {
        Lodging *lodging = &containers->lodgings[i];

        if (!is_running(containers, i))
            continue;
        lodging->age++;
        if (!is_running(containers, i)) {
            left[lodging->vm]++;
            continue;
        }
        staying[lodging->vm]++;
        used[lodging->vm].cpu += container_at(containers, i)->demands[lodging->age - 1];
        used[lodging->vm].memory_bytes += container_at(containers, i)->memory_bytes;
    }
    for (int vm = 0; vm < vm_count; vm++) {
        if (left[vm] > 0 && staying[vm] == 0)
            hypervisor_shut_down(containers->hypervisor, &world->tenants[vm]);
    }
    return used;
}

static void measure_machines(Containers *containers)
{
    const World *world = containers->world;

    for (int i = 0; i < world->workload->cluster->host_count; i++) {
        const Machine *machine = &world->machines[i];
        double load =
            machine_demand(machine) / resources[RESOURCE_CPU].capacity(machine->host->spec);

        containers->spans[i] = (LoadSpan){containers->spans[i].end, load};
    }
}

static void open_market(const Containers *containers, const Footprint *used, Market *market)
{
    const Snapshot *cluster = containers->world->workload->cluster;

    for (int vm = 0; vm < cluster->vm_count; vm++) {
        Tenant *tenant = &containers->world->tenants[vm];

        if (!takes_containers(containers->world, vm))
            continue;

        const HostSpec *host = home_of(tenant)->host->spec;
        ContainerVm offer = {
            .size = {tenant->vm->spec->vcpus, tenant->vm->spec->memory_bytes},
            .used = used[vm],
            .host = host,
            .host_load = containers->spans[home_of(tenant)->index],
            .cpu_threshold = settings_thresholds(cluster->settings, host).of[RESOURCE_CPU],
        };

        g_array_append_val(market->offers, offer);
        g_ptr_array_add(market->tenants, tenant);
    }
}

static void place(Containers *containers, guint index, const Market *market)
{
    ContainerVm *offers = (ContainerVm *)(void *)market->offers->data;
    const Container *container = container_at(containers, index);
    Footprint rated = {container->cpu, container->memory_bytes};
    int chosen = container_choose_vm(offers, (int)market->offers->len, rated);

    if (chosen < 0)
        return;
    containers->lodgings[index].vm = ((const Tenant *)market->tenants->pdata[chosen])->index;
    containers->world->containers_placed++;
    offers[chosen].used.cpu += rated.cpu;
    offers[chosen].used.memory_bytes += rated.memory_bytes;
    for (guint i = 0; i < market->offers->len; i++) {
        if (offers[i].host == offers[chosen].host)
            offers[i].host_load.end += rated.cpu / resources[RESOURCE_CPU].capacity(offers[i].host);
    }
}

static void place_waiting(Containers *containers, const Footprint *used)
{
    g_autoptr(GArray) offers = g_array_new(false, false, sizeof(ContainerVm));
    g_autoptr(GPtrArray) tenants = g_ptr_array_new();
    Market market = {offers, tenants};

    measure_machines(containers);
    open_market(containers, used, &market);
    for (guint i = 0; i < containers->all->len; i++) {
        if (containers->lodgings[i].vm == NO_VM)
            place(containers, i, &market);
    }
}

/* A VM cannot ask for more than its vCPUs. */
static void set_demands(const Containers *containers)
{
    World *world = containers->world;
    const Snapshot *cluster = world->workload->cluster;
    g_autofree double *cpu = g_new0(double, cluster->vm_count);

    for (guint i = 0; i < containers->all->len; i++) {
        const Lodging *lodging = &containers->lodgings[i];

        if (is_running(containers, i))
            cpu[lodging->vm] += container_at(containers, i)->demands[lodging->age];
    }
    for (int vm = 0; vm < cluster->vm_count; vm++) {
        if (g_array_index(world->workload->stays, Stay, vm).runs_containers)
            world_set_demand(world, &(Demand){.vm = vm,
                                              .cpu = MIN(cpu[vm], cluster->vms[vm].spec->vcpus),
                                              .memory_bytes = -1});
    }
}

void containers_step(Containers *containers)
{
    if (containers->all->len == 0)
        return;

    g_autofree Footprint *used = grow_older(containers);

    if (containers->world->containers_placed < containers->all->len)
        place_waiting(containers, used);
    set_demands(containers);
}
