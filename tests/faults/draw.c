/* Draws a cluster that is tight enough for memory and rules to bind, with every wait cut short. */
#include "base/strings.h"
#include "control/state/schema.h"
#include "policies/policies.h"
#include "tests/faults/world.h"

static Settings *draw_settings(World *world)
{
    Settings *settings = settings_new();

    settings->window_ms = 30 * SECOND_MS;
    settings->interval_ms = 20 * SECOND_MS;
    settings->cooldown_ms = roll(world, 0, 1) * MINUTE_MS;
    settings->failover = chance(world, 0.3);
    settings->memory_overcommit = world->trial.seed % 5 == 4 ? 3 : 1;
    settings->vcpus_per_thread = chance(world, 0.2) ? 1.5 : 0;
    settings->migration.per_host = (int)roll(world, 1, 3);
    settings->migration.per_cluster = (int)roll(world, 1, 4);
    settings->migration.timeout_ms = roll(world, 1, 4) * 20 * SECOND_MS;
    settings->migration.backoff_ms = 20 * SECOND_MS;
    settings->power = (PowerSettings){
        .enabled = chance(world, 0.75),
        .min_hosts_on = (int)roll(world, 1, 2),
        .hold_ms = 20 * SECOND_MS,
        .min_on_ms = 40 * SECOND_MS,
        .min_off_ms = 10 * SECOND_MS,
        .max_cycles_per_day = NO_LIMIT,
        .sleep_timeout_ms = 2 * MINUTE_MS,
        .wake_timeout_ms = 90 * SECOND_MS,
        .backoff_ms = MINUTE_MS,
    };
    settings->policies.auction.period_ms = MINUTE_MS;
    settings->policies.pf.period_ms = MINUTE_MS;
    return settings;
}

static void draw_machine(World *world, int m)
{
    Machine *machine = &world->machines[m];

    g_snprintf(machine->name, sizeof machine->name, "h%d", m);
    machine->rack = m / 2;
    machine->has_bmc = chance(world, 0.7);
    machine->relied_on_ms = NOT_YET;
    machine->suspends = !machine->has_bmc && chance(world, 0.5);
    machine->facts = host_facts_new();
    machine->facts->boot_id = g_strdup("0");
    machine->facts->cpus = (int)roll(world, 1, 2) * 8;

    /* Overcommitted hosts are small, so that their physical memory is what runs out. */
    machine->facts->memory_bytes =
        roll(world, 2, 4) * (world->config->settings->memory_overcommit > 1 ? 3 : 8) * GIB;

    g_autoptr(HostSpec) spec = host_spec_new(machine->name);

    spec->labels = g_new0(char *, 2);
    spec->labels[0] = g_strdup_printf("rack=%d", machine->rack);
    spec->reserved_memory_bytes = GIB;
    spec->can_power = true;
    spec->boot_time_ms = 30 * SECOND_MS;

    HostConfig *host = control_config_add_host(world->config, spec);

    host->uri = g_strdup(machine->name);
    host->wake_path = g_strdup("wire");
    host->keeps_boot_id = machine->suspends;
    job_add(world, roll(world, 1, REPORT_MS), agent_report)->to = m;
}

void draw_load(World *world, Tenant *tenant)
{
    tenant->cpu_used = tenant->spec->vcpus * (chance(world, 0.4) ? 0.95 : 0.1);
}

static void set_disk(Tenant *tenant, int owner)
{
    g_autofree char *disk = g_strdup_printf("rbd:v%d", owner);

    tenant->disk = owner;
    g_clear_pointer(&tenant->spec->exclusive_disks, g_strfreev);
    if (owner != NOBODY)
        strings_add(&tenant->spec->exclusive_disks, disk);
}

void draw_others_disk(World *world, int tenant)
{
    const Tenant *other = &world->tenants[roll(world, 0, tenant)];

    if (!other->late)
        set_disk(&world->tenants[tenant], other->disk);
}

int draw_tenant(World *world, int original)
{
    if (world->tenant_count == MAX_TENANTS)
        return NOBODY;

    int t = world->tenant_count++;
    Tenant *tenant = &world->tenants[t];
    g_autofree char *name = g_strdup_printf("v%d", t);

    tenant->original = original == NOBODY ? t : original;
    if (original == NOBODY) {
        tenant->spec = vm_spec_new(name);
        tenant->spec->vcpus = (int)roll(world, 1, 6);
        tenant->spec->memory_bytes = roll(world, 1, 10) * GIB;
        set_disk(tenant, chance(world, 0.6) ? t : NOBODY);
    } else {
        tenant->disk = world->tenants[original].disk;
        tenant->spec = vm_spec_copy(world->tenants[original].spec);
        g_free(tenant->spec->uuid);
    }
    tenant->spec->uuid = g_strdup_printf("00000000-0000-4000-8000-%012d", t);
    draw_load(world, tenant);
    return t;
}

static void draw_resident(World *world, int64_t *free_bytes)
{
    int t = draw_tenant(world, NOBODY);
    int m = (int)roll(world, 0, world->machine_count - 1);
    Tenant *tenant = &world->tenants[t];
    bool runs = tenant->spec->memory_bytes <= free_bytes[m] && chance(world, 0.9);

    tenant->own_uuid = true;
    tenant->persistent = !runs || chance(world, 0.85);
    tenant->autostart = tenant->persistent && chance(world, 0.5);
    if (chance(world, 0.1))
        tenant->spec->movable = chance(world, 0.5) ? MOVABLE_NEVER : MOVABLE_DRAIN_ONLY;
    free_bytes[m] -= runs ? tenant->spec->memory_bytes : 0;
    world->machines[m].domains[t] = (Domain){
        .state = runs ? FAKE_RUNNING : FAKE_INACTIVE,
        .defined = tenant->persistent,
        .autostart = tenant->autostart,
        .known_turn = NOT_YET,
    };
}

/* What an earlier daemon learnt of it: three days in which it was busy for the same hours. */
static void draw_past(World *world, const Tenant *tenant)
{
    const int64_t step_ms = 30 * MINUTE_MS;
    int64_t busy_ms = roll(world, 0, 3) * HOUR_MS;
    Forecast forecast = {0};

    for (int64_t ms = step_ms; ms <= 3 * DAY_MS; ms += step_ms) {
        bool busy = ms % DAY_MS > busy_ms && ms % DAY_MS <= busy_ms + 6 * HOUR_MS;

        forecast_observe(&forecast, world->wall_ms - 3 * DAY_MS + ms, step_ms,
                         busy ? tenant->spec->vcpus : tenant->cpu_used, tenant->spec->memory_bytes);
    }
    g_hash_table_insert(world->daemon.store,
                        g_strconcat(KIND_FORECAST "/", tenant->spec->uuid, NULL),
                        g_variant_ref_sink(forecast_to_variant(&forecast)));
    forecast_clear(&forecast);
}

static GStrv list_names(char initial, unsigned members)
{
    GPtrArray *names = g_ptr_array_new();

    for (int i = 0; members >> i; i++) {
        if (members >> i & 1)
            g_ptr_array_add(names, g_strdup_printf("%c%d", initial, i));
    }
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_free(names, false);
}

/* Its members may include guests that are yet to be submitted. */
static void draw_decree(World *world, Decree *decree)
{
    static const RuleType types[] = {RULE_APART, RULE_APART, RULE_TOGETHER, RULE_ONLY_ON,
                                     RULE_NEVER_ON};
    g_autofree char *name = g_strdup_printf("r%d", (int)(decree - world->decrees));

    decree->type = types[roll(world, 0, G_N_ELEMENTS(types) - 1)];
    for (int i = 0; i < 3; i++)
        decree->tenants |= 1U << roll(world, 0, world->tenant_count + 1);
    decree->across_racks = decree->type == RULE_APART && chance(world, 0.3);
    decree->yields = chance(world, 0.2);

    Rule *rule = rule_new(name, decree->type);

    if (decree->type == RULE_ONLY_ON || decree->type == RULE_NEVER_ON) {
        decree->machines = (unsigned)roll(world, 1, (1 << world->machine_count) - 2);
        rule->hosts.names = list_names('h', decree->machines);
    }
    rule->vms = list_names('v', decree->tenants);
    rule->across = decree->across_racks ? g_strdup("rack") : NULL;
    rule->yield_on_drain = decree->yields;
    g_ptr_array_add(world->config->rules, rule);
}

void draw_cluster(World *world)
{
    g_autofree const char **policies = policies_names();
    uint32_t seed = world->trial.seed;
    const char *policy = seed % 2 ? policies[seed / 2 % g_strv_length((char **)policies)] : "auto";
    g_autoptr(Settings) settings = draw_settings(world);
    int64_t free_bytes[MAX_MACHINES] = {0};

    world->config = control_config_new(settings, policies_find(policy, NULL));
    world->config->mode = world->usual_mode = chance(world, 0.25) ? MODE_APPROVE : MODE_ACTIVE;
    world->config->seed = world->trial.seed;
    world->hostility = (double)roll(world, 1, 4) / 2;
    world->machine_count = (int)roll(world, 3, MAX_MACHINES);
    for (int m = 0; m < world->machine_count; m++) {
        draw_machine(world, m);

        /* Guests use half of their memory, so with overcommit a host can hold twice as much. */
        free_bytes[m] = (world->machines[m].facts->memory_bytes - GIB) *
                        (settings->memory_overcommit > 1 ? 2 : 1);
    }
    for (int64_t left = roll(world, 3, 2 * world->machine_count); left > 0; left--)
        draw_resident(world, free_bytes);
    for (int t = chance(world, 0.6) ? 0 : MAX_TENANTS; t < world->tenant_count; t++)
        draw_past(world, &world->tenants[t]);
    world->decree_count = (int)roll(world, 0, MAX_DECREES);
    for (int d = 0; d < world->decree_count; d++)
        draw_decree(world, &world->decrees[d]);
    world->whole_config = control_config_ref(world->config);
    trace(world, "policy %s, mode %s", policy, mode_name(world->usual_mode));
}
