#include "sim/world.h"

static SimHostState first_state(HostState state)
{
    if (state == HOST_UNKNOWN)
        return SIM_HOST_DEAD;
    return state == HOST_OFF ? SIM_HOST_OFF : SIM_HOST_UP;
}

static void add_host(World *world, int index)
{
    const Host *initial = &world->workload->cluster->hosts[index];
    SimHost *host = &world->hosts[index];

    *host = (SimHost){
        .initial = initial,
        .index = index,
        .domains = g_array_new(false, false, sizeof(SimDomain)),
    };
    g_hash_table_insert(world->hosts_by_name, initial->spec->name, host);
    world_set_state(world, host, first_state(initial->state));
}

/* A migration that the cluster file shows in flight is treated as finished. */
static void add_vm(World *world, int index)
{
    const Vm *initial = &world->workload->cluster->vms[index];
    SimVm *vm = &world->vms[index];

    *vm = (SimVm){
        .initial = initial,
        .index = index,
        .cpu = initial->cpu_used,
        .memory_used_bytes = initial->memory_used_bytes,
        .hosts = g_ptr_array_new(),
        .started_ms = initial->host == NO_HOST ? NOT_STARTED : 0,
    };
    g_hash_table_insert(world->vms_by_key, (char *)vm_spec_key(initial->spec), vm);
    if (initial->host != NO_HOST) {
        int host = initial->migrating_to == NO_HOST ? initial->host : initial->migrating_to;

        world_put_domain(world, &world->hosts[host],
                         (SimDomain){vm, initial->state, .persistent = true});
    }
}

World *world_new(const Workload *workload, TimerQueue *timers)
{
    const Snapshot *cluster = workload->cluster;
    World *world = g_new(World, 1);

    *world = (World){
        .workload = workload,
        .timers = timers,
        .hosts = g_new(SimHost, cluster->host_count),
        .vms = g_new(SimVm, cluster->vm_count),
        .hosts_by_name = g_hash_table_new(g_str_hash, g_str_equal),
        .vms_by_key = g_hash_table_new(g_str_hash, g_str_equal),
        .changed = g_ptr_array_new(),
        .actions = g_array_new(false, false, sizeof(ActionRecord)),
        .reasons = g_string_chunk_new(64 * KIB),
    };
    for (int i = 0; i < cluster->host_count; i++)
        add_host(world, i);
    for (int i = 0; i < cluster->vm_count; i++)
        add_vm(world, i);
    return world;
}

void world_free(World *world)
{
    for (int i = 0; i < world->workload->cluster->host_count; i++)
        g_array_unref(world->hosts[i].domains);
    for (int i = 0; i < world->workload->cluster->vm_count; i++)
        g_ptr_array_unref(world->vms[i].hosts);
    g_free(world->hosts);
    g_free(world->vms);
    g_hash_table_unref(world->hosts_by_name);
    g_hash_table_unref(world->vms_by_key);
    g_ptr_array_unref(world->changed);
    g_array_unref(world->actions);
    g_string_chunk_free(world->reasons);
    g_free(world);
}

SimHost *world_find_host(const World *world, const char *name)
{
    return name ? g_hash_table_lookup(world->hosts_by_name, name) : NULL;
}

SimVm *world_find_vm(const World *world, const char *key)
{
    return key ? g_hash_table_lookup(world->vms_by_key, key) : NULL;
}

const SimDomain *sim_host_domain(const SimHost *host, const SimVm *vm)
{
    for (guint i = 0; i < host->domains->len; i++) {
        const SimDomain *domain = &g_array_index(host->domains, SimDomain, i);

        if (domain->vm == vm)
            return domain;
    }
    return NULL;
}

double sim_host_demand(const SimHost *host)
{
    double demand = host->initial->cpu_other;

    for (guint i = 0; i < host->domains->len; i++) {
        const SimDomain *domain = &g_array_index(host->domains, SimDomain, i);

        if (domain->incoming)
            demand += MIGRATION_LOAD * domain->vm->cpu;
        else if (domain->state == VM_RUNNING)
            demand += domain->vm->cpu;
    }
    return demand;
}

/* On an overloaded host, every VM gets the same share of its demand. */
void world_account(World *world, SimHost *host)
{
    int64_t elapsed_ms = world->timers->now_ms - host->accounted_ms;

    host->accounted_ms = world->timers->now_ms;
    if (elapsed_ms == 0 || host->state != SIM_HOST_UP)
        return;

    double capacity = resources[RESOURCE_CPU].capacity(host->initial->spec);
    double served = capacity / MAX(sim_host_demand(host), capacity);

    if (served < 1)
        host->overloaded_ms += elapsed_ms;
    for (guint i = 0; i < host->domains->len; i++) {
        const SimDomain *domain = &g_array_index(host->domains, SimDomain, i);
        SimVm *vm = domain->vm;

        if (domain->state != VM_RUNNING)
            continue;
        vm->cpu_time.used += vm->cpu * served * (double)elapsed_ms;
        vm->cpu_time.delayed += vm->cpu * (1 - served) * (double)elapsed_ms;
        vm->running_ms += elapsed_ms;
    }
}

static void prepare_change(World *world, SimHost *host)
{
    world_account(world, host);
    if (!host->changed)
        g_ptr_array_add(world->changed, host);
    host->changed = true;
}

void world_set_state(World *world, SimHost *host, SimHostState state)
{
    prepare_change(world, host);
    host->state = state;
    host->since_ms = world->timers->now_ms;
}

void world_set_demand(World *world, const DemandChange *demand)
{
    SimVm *vm = &world->vms[demand->vm];

    for (guint i = 0; i < vm->hosts->len; i++)
        prepare_change(world, vm->hosts->pdata[i]);
    vm->cpu = demand->cpu;
    if (demand->memory_bytes >= 0)
        vm->memory_used_bytes = demand->memory_bytes;
}

void world_put_domain(World *world, SimHost *host, SimDomain domain)
{
    SimDomain *before = (SimDomain *)sim_host_domain(host, domain.vm);

    prepare_change(world, host);
    if (before) {
        *before = domain;
        return;
    }
    g_array_append_val(host->domains, domain);
    g_ptr_array_add(domain.vm->hosts, host);
}

void world_remove_domain(World *world, SimHost *host, SimVm *vm)
{
    const SimDomain *domain = sim_host_domain(host, vm);

    if (!domain)
        return;
    prepare_change(world, host);
    g_array_remove_index(host->domains,
                         (guint)(domain - &g_array_index(host->domains, SimDomain, 0)));
    g_ptr_array_remove(vm->hosts, host);
}

guint world_add_action(World *world, ActionRecord action)
{
    action.began_ms = world->timers->now_ms;
    action.reason = g_string_chunk_insert(world->reasons, action.reason ? action.reason : "");
    g_array_append_val(world->actions, action);
    return world->actions->len - 1;
}

void world_forget_changes(World *world)
{
    for (guint i = 0; i < world->changed->len; i++)
        ((SimHost *)world->changed->pdata[i])->changed = false;
    g_ptr_array_set_size(world->changed, 0);
}
