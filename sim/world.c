#include "sim/world.h"

static MachineState first_state(HostState state)
{
    if (state == HOST_UNKNOWN)
        return MACHINE_DEAD;
    return state == HOST_OFF ? MACHINE_OFF : MACHINE_UP;
}

static void add_machine(World *world, int index)
{
    const Host *host = &world->workload->cluster->hosts[index];
    Machine *machine = &world->machines[index];

    *machine = (Machine){
        .host = host,
        .index = index,
        .domains = g_array_new(false, false, sizeof(Domain)),
    };
    g_hash_table_insert(world->machine_index, host->spec->name, machine);
    world_set_state(world, machine, first_state(host->state));
}

/* A move that the cluster file shows in flight is taken as made. */
static void add_tenant(World *world, int index)
{
    const Vm *vm = &world->workload->cluster->vms[index];
    Tenant *tenant = &world->tenants[index];

    *tenant = (Tenant){
        .vm = vm,
        .index = index,
        .cpu = vm->cpu_used,
        .memory_used_bytes = vm->memory_used_bytes,
        .machines = g_ptr_array_new(),
        .started_ms = vm->host == NO_HOST ? NOT_YET : 0,
    };
    g_hash_table_insert(world->tenant_index, (char *)vm_spec_key(vm->spec), tenant);
    if (vm->host != NO_HOST) {
        int host = vm->migrating_to == NO_HOST ? vm->host : vm->migrating_to;

        world_put_domain(world, &world->machines[host],
                         (Domain){tenant, vm->state, .persistent = true});
    }
}

World *world_new(const Workload *workload, Agenda *agenda)
{
    const Snapshot *cluster = workload->cluster;
    World *world = g_new(World, 1);

    *world = (World){
        .workload = workload,
        .agenda = agenda,
        .machines = g_new(Machine, cluster->host_count),
        .tenants = g_new(Tenant, cluster->vm_count),
        .machine_index = g_hash_table_new(g_str_hash, g_str_equal),
        .tenant_index = g_hash_table_new(g_str_hash, g_str_equal),
        .changed = g_ptr_array_new(),
        .deeds = g_array_new(false, false, sizeof(Deed)),
        .reasons = g_string_chunk_new(64 * KIB),
    };
    for (int i = 0; i < cluster->host_count; i++)
        add_machine(world, i);
    for (int i = 0; i < cluster->vm_count; i++)
        add_tenant(world, i);
    return world;
}

void world_free(World *world)
{
    for (int i = 0; i < world->workload->cluster->host_count; i++)
        g_array_unref(world->machines[i].domains);
    for (int i = 0; i < world->workload->cluster->vm_count; i++)
        g_ptr_array_unref(world->tenants[i].machines);
    g_free(world->machines);
    g_free(world->tenants);
    g_hash_table_unref(world->machine_index);
    g_hash_table_unref(world->tenant_index);
    g_ptr_array_unref(world->changed);
    g_array_unref(world->deeds);
    g_string_chunk_free(world->reasons);
    g_free(world);
}

Machine *world_machine(const World *world, const char *name)
{
    return name ? g_hash_table_lookup(world->machine_index, name) : NULL;
}

Tenant *world_tenant(const World *world, const char *key)
{
    return key ? g_hash_table_lookup(world->tenant_index, key) : NULL;
}

static Domain *find_domain(const Machine *machine, const Tenant *tenant)
{
    for (guint i = 0; i < machine->domains->len; i++) {
        Domain *domain = &g_array_index(machine->domains, Domain, i);

        if (domain->tenant == tenant)
            return domain;
    }
    return NULL;
}

const Domain *machine_domain(const Machine *machine, const Tenant *tenant)
{
    return find_domain(machine, tenant);
}

double machine_demand(const Machine *machine)
{
    double demand = machine->host->cpu_other;

    for (guint i = 0; i < machine->domains->len; i++) {
        const Domain *domain = &g_array_index(machine->domains, Domain, i);

        if (domain->incoming)
            demand += MIGRATION_LOAD * domain->tenant->cpu;
        else if (domain->state == VM_RUNNING)
            demand += domain->tenant->cpu;
    }
    return demand;
}

/* On a machine that is asked for more than it has, every guest gets the same share of its demand.
 */
void world_account(World *world, Machine *machine)
{
    int64_t elapsed_ms = world->agenda->now_ms - machine->accounted_ms;

    machine->accounted_ms = world->agenda->now_ms;
    if (elapsed_ms == 0 || machine->state != MACHINE_UP)
        return;

    double capacity = resources[RESOURCE_CPU].capacity(machine->host->spec);
    double served = capacity / MAX(machine_demand(machine), capacity);

    if (served < 1)
        machine->overloaded_ms += elapsed_ms;
    for (guint i = 0; i < machine->domains->len; i++) {
        const Domain *domain = &g_array_index(machine->domains, Domain, i);
        Tenant *tenant = domain->tenant;

        if (domain->state != VM_RUNNING)
            continue;
        tenant->account.used += tenant->cpu * served * (double)elapsed_ms;
        tenant->account.delayed += tenant->cpu * (1 - served) * (double)elapsed_ms;
        tenant->account_ms += elapsed_ms;
    }
}

static void prepare_change(World *world, Machine *machine)
{
    world_account(world, machine);
    if (!machine->changed)
        g_ptr_array_add(world->changed, machine);
    machine->changed = true;
}

void world_set_state(World *world, Machine *machine, MachineState state)
{
    prepare_change(world, machine);
    machine->state = state;
    machine->since_ms = world->agenda->now_ms;
}

void world_set_demand(World *world, const Demand *demand)
{
    Tenant *tenant = &world->tenants[demand->vm];

    for (guint i = 0; i < tenant->machines->len; i++)
        prepare_change(world, tenant->machines->pdata[i]);
    tenant->cpu = demand->cpu;
    if (demand->memory_bytes >= 0)
        tenant->memory_used_bytes = demand->memory_bytes;
}

void world_put_domain(World *world, Machine *machine, Domain domain)
{
    Domain *before = find_domain(machine, domain.tenant);

    prepare_change(world, machine);
    if (before) {
        *before = domain;
        return;
    }
    g_array_append_val(machine->domains, domain);
    g_ptr_array_add(domain.tenant->machines, machine);
}

void world_remove_domain(World *world, Machine *machine, Tenant *tenant)
{
    const Domain *domain = find_domain(machine, tenant);

    if (!domain)
        return;
    prepare_change(world, machine);
    g_array_remove_index(machine->domains,
                         (guint)(domain - &g_array_index(machine->domains, Domain, 0)));
    g_ptr_array_remove(tenant->machines, machine);
}

guint world_add_deed(World *world, Deed deed)
{
    deed.began_ms = world->agenda->now_ms;
    deed.reason = g_string_chunk_insert(world->reasons, deed.reason ? deed.reason : "");
    g_array_append_val(world->deeds, deed);
    return world->deeds->len - 1;
}

void world_forget_changes(World *world)
{
    for (guint i = 0; i < world->changed->len; i++)
        ((Machine *)world->changed->pdata[i])->changed = false;
    g_ptr_array_set_size(world->changed, 0);
}
