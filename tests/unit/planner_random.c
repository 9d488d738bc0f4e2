/* The random clusters of planner_world.h. */
#include "base/units.h"
#include "tests/unit/planner_world.h"

static bool one_in(GRand *rand, int odds)
{
    return g_rand_int_range(rand, 0, odds) == 0;
}

static int below(GRand *rand, int end)
{
    return g_rand_int_range(rand, 0, end);
}

Host *world_add_host(Snapshot *world, int cpus, int gib)
{
    g_autofree char *name = g_strdup_printf("h%d", world->host_count);
    HostSpec *spec = host_spec_new(name);

    spec->cpus = cpus;
    spec->memory_bytes = gib * GIB;
    return snapshot_add_host(world, host_make(spec));
}

Vm *world_add_vm(Snapshot *world, int host, int gib)
{
    g_autofree char *name = g_strdup_printf("v%d", world->vm_count);
    VmSpec *spec = vm_spec_new(name);

    spec->vcpus = 1;
    spec->memory_bytes = gib * GIB;
    return snapshot_add_vm(world, vm_make(spec, host));
}

static GStrv some_names(GRand *rand, char letter, int count, int among)
{
    GStrv names = g_new0(char *, count + 1);
    int first = below(rand, among);

    for (int n = 0; n < MIN(count, among); n++)
        names[n] = g_strdup_printf("%c%d", letter, (first + n) % among);
    return names;
}

Rule *world_add_random_rule(Snapshot *world, GRand *rand)
{
    g_autofree char *name = g_strdup_printf("r%u", world->rules->len);
    Rule *rule = rule_new(name, one_in(rand, 3) ? RULE_APART : (RuleType)below(rand, 4));
    bool about_hosts = rule->type == RULE_ONLY_ON || rule->type == RULE_NEVER_ON;

    rule->vms = some_names(rand, 'v', 2 - about_hosts + below(rand, 2), world->vm_count);
    if (about_hosts)
        rule->hosts.names = some_names(rand, 'h', 1 + below(rand, 2), world->host_count);
    g_ptr_array_add(world->rules, rule);
    return rule;
}

static Settings *random_settings(GRand *rand)
{
    Settings *settings = settings_new();

    settings->failover = one_in(rand, 2) ? 0 : 1 + one_in(rand, 4);
    settings->memory_overcommit = one_in(rand, 4) ? 1.5 : 1;
    settings->vcpus_per_thread = one_in(rand, 8) ? 2 : 0;
    settings->max_moves = one_in(rand, 8) ? 1 + below(rand, 4) : NO_LIMIT;
    settings->tolerance = one_in(rand, 4) ? 0.02 : 0.1;
    settings->power.enabled = one_in(rand, 2);
    settings->power.min_hosts_on = 1 + below(rand, 2);
    return settings;
}

static void add_random_host(Snapshot *world, GRand *rand)
{
    static const HostState unusual[] = {HOST_MAINTENANCE, HOST_MAINTENANCE, HOST_OFF,
                                        HOST_OFF,         HOST_EXCLUDED,    HOST_UNKNOWN};
    int cpus = 4 << below(rand, 3);
    Host *host = world_add_host(world, cpus, 16 << below(rand, 3));
    g_autofree char *rack = g_strdup_printf("rack=%d", below(rand, 4));

    host->spec->labels = g_strsplit(rack, " ", -1);
    host->spec->cpu_speed = one_in(rand, 4) ? 1.5 : 1;
    host->spec->reserved_memory_bytes = one_in(rand, 4) ? 2 * GIB : 0;
    host->spec->network_bytes_per_s = one_in(rand, 4) ? 100 * MIB : 0;
    host->spec->can_power = !one_in(rand, 5);
    if (one_in(rand, 8))
        host->spec->thresholds.of[RESOURCE_CPU].high = 0.6;
    if (one_in(rand, 3))
        host->state = unusual[below(rand, G_N_ELEMENTS(unusual))];
    if (one_in(rand, 16))
        *(host->state == HOST_OFF ? &host->stay_off : &host->stay_on) = g_strdup("it is too soon");
    if (host->state != HOST_UP)
        return;
    host->warming = one_in(rand, 16);
    host->cpu_other = one_in(rand, 6) ? 0.5 : 0;
}

/* Occasionally picks a host that is then allocated more memory than it has. */
static int random_home(const Snapshot *world, GRand *rand, int gib)
{
    int host = below(rand, world->host_count);

    for (int tries = 0; tries < 4 && world_room_bytes(world, host) < gib * GIB; tries++)
        host = below(rand, world->host_count);
    return world->hosts[host].state == HOST_OFF && !one_in(rand, 4) ? 0 : host;
}

static void add_restriction(Snapshot *world, GRand *rand, Vm *vm)
{
    int other = below(rand, world->host_count);

    switch (below(rand, 9)) {
    case 0:
        vm->spec->movable = MOVABLE_NEVER;
        break;
    case 1:
        vm->spec->movable = MOVABLE_DRAIN_ONLY;
        break;
    case 2:
        vm->state = vm->host == NO_HOST ? VM_RUNNING : VM_STOPPED;
        break;
    case 3:
        vm->state = vm->host == NO_HOST ? VM_RUNNING : VM_PAUSED;
        break;
    case 4:
        vm->cooldown_ms = MINUTE_MS;
        break;
    case 5:
        vm->frozen = g_strdup("its last move has no known outcome");
        break;
    case 6:
        vm_exclude_host(vm, other, "a move there failed");
        break;
    case 7:
        vm->spec->needs.blockers = g_strsplit("has a snapshot", ",", -1);
        break;
    default:
        if (other != vm->host && world->hosts[other].state == HOST_UP)
            vm->migrating_to = other;
    }
}

static void add_random_vm(Snapshot *world, GRand *rand, double busyness)
{
    static const int sizes[] = {1, 1, 2, 2, 3, 4, 4, 6, 8, 12};
    int gib = sizes[below(rand, G_N_ELEMENTS(sizes))];
    int host = random_home(world, rand, gib);
    bool waits = one_in(rand, 12) || world->hosts[host].state == HOST_OFF;
    Vm *vm = world_add_vm(world, waits ? NO_HOST : host, gib);

    vm->spec->vcpus = one_in(rand, 10) ? 6 : 1 << below(rand, 3);
    vm->spec->network_bytes_per_s = one_in(rand, 3) ? below(rand, 50) * MIB : 0;
    vm->cpu_used = round(busyness * below(rand, 11) * vm->spec->vcpus) / 10;
    vm->memory_used_bytes = one_in(rand, 2) ? gib * GIB : gib * GIB / 4;
    if (one_in(rand, 4))
        add_restriction(world, rand, vm);
}

Snapshot *world_random(GRand *rand)
{
    g_autoptr(Settings) settings = random_settings(rand);
    int host_count = 1 + below(rand, 7);
    int vm_count = below(rand, 3 * host_count + 1);
    double busyness = one_in(rand, 3) ? 0.3 : 1;
    Snapshot *world = snapshot_new(settings, host_count, vm_count);

    world->quiet = one_in(rand, 20);
    world->seed = g_rand_int(rand);
    while (world->host_count < host_count)
        add_random_host(world, rand);
    while (world->vm_count < vm_count)
        add_random_vm(world, rand, busyness);
    for (int n = vm_count > 0 ? below(rand, 4) : 0; n > 0; n--) {
        Rule *rule = world_add_random_rule(world, rand);

        rule->hard = !one_in(rand, 3);
        rule->yield_on_drain = rule->hard && one_in(rand, 4);
        if (rule->type == RULE_APART && one_in(rand, 4))
            rule->across = g_strdup("rack");
    }
    return world;
}

static void add_facts(Host *host, GRand *rand, bool hugepages)
{
    HostFacts *facts = host->spec->facts = host_facts_new();
    HugepagePool pools[] = {{2 * MIB, 0}, {GIB, host->spec->memory_bytes / (2 + below(rand, 3))}};

    facts->bridges = g_strsplit(one_in(rand, 3) ? "lan" : "dmz lan", " ", -1);
    if (hugepages && !one_in(rand, 5)) {
        facts->hugepages = g_array_new(false, false, sizeof(HugepagePool));
        g_array_append_vals(facts->hugepages, pools, G_N_ELEMENTS(pools));
    }
}

void world_add_hardware(Snapshot *world, GRand *rand)
{
    bool hugepages = !one_in(rand, 3), pins = one_in(rand, 2), bridges = one_in(rand, 2);

    for (Host *host = world->hosts; host < world->hosts + world->host_count; host++) {
        host->spec->network_bytes_per_s = 100 * MIB;
        if (!one_in(rand, 12))
            add_facts(host, rand, hugepages);
        if (host->state == HOST_UP && one_in(rand, 4))
            host->memory_other_bytes = below(rand, 6) * GIB;
    }
    for (Vm *vm = world->vms; vm < world->vms + world->vm_count; vm++) {
        VmNeeds *needs = &vm->spec->needs;
        int thread = below(rand, 3);

        if (hugepages && one_in(rand, 3)) {
            needs->hugepage_bytes = one_in(rand, 2) ? GIB : -1;
            vm->memory_used_bytes = vm->spec->memory_bytes;
        }
        if (pins && one_in(rand, 3)) {
            needs->pinned = g_strdup_printf("%d-%d", thread, thread + 1);
            needs->min_cpus = thread + 2;
        }
        if (bridges && one_in(rand, 4))
            needs->bridges = g_strsplit("dmz", " ", -1);
    }
}
