#include "sim/world.h"

#include "base/error.h"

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
        .failure = FAILURE_NONE,
        .facts = initial->spec->facts ? host_facts_ref(initial->spec->facts) : NULL,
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
        .outage = NO_OUTAGE,
    };
    g_hash_table_insert(world->vms_by_key, (char *)vm_spec_key(initial->spec), vm);
    if (initial->host != NO_HOST) {
        int host = initial->migrating_to == NO_HOST ? initial->host : initial->migrating_to;
        bool autostart = g_array_index(world->workload->schedules, VmSchedule, index).autostart;

        world_put_domain(
            world, &world->hosts[host],
            (SimDomain){vm, initial->state, .persistent = true, .autostart = autostart});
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
        .outages = g_array_new(false, false, sizeof(Outage)),
        .specs = g_ptr_array_new_with_free_func((GDestroyNotify)vm_spec_unref),
    };
    for (int i = 0; i < cluster->host_count; i++)
        add_host(world, i);
    for (int i = 0; i < cluster->vm_count; i++)
        add_vm(world, i);
    return world;
}

void world_free(World *world)
{
    for (int i = 0; i < world->workload->cluster->host_count; i++) {
        g_array_unref(world->hosts[i].domains);
        g_clear_pointer(&world->hosts[i].facts, host_facts_unref);
    }
    for (int i = 0; i < world->workload->cluster->vm_count; i++)
        g_ptr_array_unref(world->vms[i].hosts);
    g_free(world->hosts);
    g_free(world->vms);
    g_hash_table_unref(world->hosts_by_name);
    g_hash_table_unref(world->vms_by_key);
    g_ptr_array_unref(world->changed);
    g_array_unref(world->actions);
    g_string_chunk_free(world->reasons);
    g_array_unref(world->outages);
    g_ptr_array_unref(world->specs);
    g_clear_error(&world->violation);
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

VmSpec *sim_domain_spec(const SimDomain *domain)
{
    return domain->stamped ? domain->stamped : domain->vm->initial->spec;
}

bool sim_domain_is_live(const SimDomain *domain)
{
    return domain->state != VM_STOPPED && !domain->incoming;
}

SimHost *sim_vm_host(const SimVm *vm)
{
    for (guint i = 0; i < vm->hosts->len; i++) {
        SimHost *host = vm->hosts->pdata[i];

        if (host->state == SIM_HOST_UP && sim_domain_is_live(sim_host_domain(host, vm)))
            return host;
    }
    return NULL;
}

bool sim_host_answers(const SimHost *host)
{
    return host && host->state == SIM_HOST_UP && host->failure != FAILURE_NETWORK;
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

/* Only recovery needs boot ids, and the planner is faster on hosts that have no facts. */
static void draw_boot_id(World *world, SimHost *host)
{
    if (world->workload->recovery.mode == RECOVERY_OFF)
        return;
    g_clear_pointer(&host->facts, host_facts_unref);
    host->facts = host_facts_new();
    host->facts->memory_bytes = host->initial->spec->memory_bytes;
    host->facts->boot_id = g_strdup_printf("boot-%u", ++world->boots);
}

void world_set_state(World *world, SimHost *host, SimHostState state)
{
    if (state == SIM_HOST_UP)
        draw_boot_id(world, host);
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

VmSpec *world_stamp(World *world, const SimVm *vm, const char *boot_id)
{
    VmSpec *spec = vm_spec_copy(vm->initial->spec);

    g_free(spec->boot_stamp);
    spec->boot_stamp = g_strdup(boot_id);
    g_ptr_array_add(world->specs, spec);
    return spec;
}

static void check_only_copy(World *world, const SimHost *host, const SimVm *vm)
{
    const SimHost *other = sim_vm_host(vm);

    if (other && other != host && !world->violation)
        error_set(&world->violation, ERROR_FAILED,
                  "two copies of %s run after %s: it was started on %s while it ran on %s",
                  vm->initial->spec->name, units_duration(world->timers->now_ms).text,
                  host->initial->spec->name, other->initial->spec->name);
}

void world_put_domain(World *world, SimHost *host, SimDomain domain)
{
    SimDomain *before = (SimDomain *)sim_host_domain(host, domain.vm);

    if (sim_domain_is_live(&domain))
        check_only_copy(world, host, domain.vm);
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

void world_begin_outage(World *world, SimVm *vm)
{
    Outage outage = {world->timers->now_ms, .until_ms = FOREVER};

    vm->outage = (int)world->outages->len;
    g_array_append_val(world->outages, outage);
}

void world_end_outage(World *world, SimVm *vm, bool restarted)
{
    if (vm->outage == NO_OUTAGE)
        return;

    Outage *outage = &g_array_index(world->outages, Outage, vm->outage);

    outage->until_ms = world->timers->now_ms;
    outage->restarted = restarted;
    vm->outage = NO_OUTAGE;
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
