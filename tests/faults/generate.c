/* Generates a random cluster in which memory and rules constrain placement, with short waits. */
#include "base/strings.h"
#include "codec/tables.h"
#include "control/state/schema.h"
#include "policies/policies.h"
#include "tests/faults/world.h"

static Settings *generate_settings(FakeWorld *world)
{
    Settings *settings = settings_new();

    settings->window_ms = 30 * SECOND_MS;
    settings->interval_ms = 20 * SECOND_MS;
    settings->cooldown_ms = random_between(world, 0, 1) * MINUTE_MS;
    settings->failover = chance(world, 0.3);
    settings->memory_overcommit = world->options.seed % 5 == 4 ? 3 : 1;
    settings->vcpus_per_thread = chance(world, 0.2) ? 1.5 : 0;
    settings->migration.per_host = (int)random_between(world, 1, 3);
    settings->migration.per_cluster = (int)random_between(world, 1, 4);
    settings->migration.timeout_ms = random_between(world, 1, 4) * 20 * SECOND_MS;
    settings->migration.backoff_ms = 20 * SECOND_MS;
    if (world->options.storage) {
        settings->migration.tls = MIGRATION_TLS_NEVER;
        settings->migration.copy_storage =
            chance(world, 0.7) ? COPY_STORAGE_ALWAYS : (CopyStorage)random_between(world, 0, 1);
        settings->migration.keep_stale_ms = random_between(world, 0, 2) * MINUTE_MS;
    }
    settings->power = (PowerSettings){
        .enabled = chance(world, world->options.recovery ? 0.1 : 0.75),
        .min_hosts_on = (int)random_between(world, 1, 2),
        .hold_ms = 20 * SECOND_MS,
        .min_on_ms = 40 * SECOND_MS,
        .min_off_ms = 10 * SECOND_MS,
        .max_cycles_per_day = NO_LIMIT,
        .sleep_timeout_ms = 2 * MINUTE_MS,
        .wake_timeout_ms = 90 * SECOND_MS,
        .backoff_ms = MINUTE_MS,
    };
    if (!settings_assign(settings, "auction.period=1m", NULL) ||
        !settings_assign(settings, "pf.period=1m", NULL))
        g_assert_not_reached();
    return settings;
}

static void generate_host(FakeWorld *world, int h)
{
    FakeHost *host = &world->hosts[h];

    g_snprintf(host->name, sizeof host->name, "h%d", h);
    host->rack = h / 2;
    host->has_bmc = chance(world, 0.7);
    host->heartbeat_ms = NOT_YET;
    host->suspends = !host->has_bmc && chance(world, 0.5);
    host->facts = host_facts_new();
    host->facts->boot_id = g_strconcat(host->name, "-0", NULL);
    host->facts->cpus = (int)random_between(world, 1, 2) * 8;

    /* Overcommitted hosts are small, so that their physical memory is what runs out. */
    host->facts->memory_bytes = random_between(world, 2, 4) *
                                (world->config->settings->memory_overcommit > 1 ? 3 : 8) * GIB;

    g_autoptr(HostSpec) spec = host_spec_new(host->name);

    spec->labels = g_new0(char *, 2);
    spec->labels[0] = g_strdup_printf("rack=%d", host->rack);
    spec->reserved_memory_bytes = GIB;
    spec->can_power = true;
    spec->boot_time_ms = 30 * SECOND_MS;

    HostConfig *config = control_config_add_host(world->config, spec);

    config->uri = g_strdup(host->name);
    config->wake_path = g_strdup("wire");
    config->keeps_boot_id = host->suspends;
    if (world->options.recovery) {
        int64_t devices = chance(world, 0.1) ? 0 : random_between(world, 1, 2);

        for (int i = 0; i < devices; i++)
            strings_add(&config->fence_paths, fence_paths[i]);
        config->fence_ms = 20 * SECOND_MS;
        host->has_hook = chance(world, 0.9);
    }
    job_add(world, random_between(world, 1, REPORT_MS), agent_report)->to = h;
}

void generate_load(FakeWorld *world, FakeVm *vm)
{
    vm->cpu_used = vm->spec->vcpus * (chance(world, 0.4) ? 0.95 : 0.1);
}

static void set_disk(FakeVm *vm, int owner)
{
    g_autofree char *disk = g_strdup_printf("rbd:v%d", owner);

    vm->disk = owner;
    g_clear_pointer(&vm->spec->exclusive_disks, g_strfreev);
    if (owner != NO_INDEX)
        strings_add(&vm->spec->exclusive_disks, disk);
}

void generate_disk_conflict(FakeWorld *world, int vm)
{
    const FakeVm *other = &world->vms[random_between(world, 0, vm)];

    if (!other->started_in_shutdown)
        set_disk(&world->vms[vm], other->disk);
}

int generate_vm(FakeWorld *world, int original)
{
    if (world->vm_count == MAX_FAKE_VMS)
        return NO_INDEX;

    int v = world->vm_count++;
    FakeVm *vm = &world->vms[v];
    g_autofree char *name = g_strdup_printf("v%d", v);

    vm->original = original == NO_INDEX ? v : original;
    if (original == NO_INDEX) {
        vm->spec = vm_spec_new(name);
        vm->spec->vcpus = (int)random_between(world, 1, 6);
        vm->spec->memory_bytes = random_between(world, 1, 10) * GIB;
        set_disk(vm, chance(world, 0.6) ? v : NO_INDEX);
    } else {
        vm->disk = world->vms[original].disk;
        vm->spec = vm_spec_copy(world->vms[original].spec);
        g_free(vm->spec->uuid);
    }
    vm->spec->uuid = g_strdup_printf("00000000-0000-4000-8000-%012d", v);
    generate_load(world, vm);
    return v;
}

static void generate_initial_vm(FakeWorld *world, int64_t *free_bytes)
{
    int v = generate_vm(world, NO_INDEX);
    int h = (int)random_between(world, 0, world->host_count - 1);
    FakeVm *vm = &world->vms[v];
    bool runs = vm->spec->memory_bytes <= free_bytes[h] && chance(world, 0.9);

    vm->own_uuid = true;
    vm->persistent = !runs || chance(world, 0.85);
    vm->autostart = vm->persistent && chance(world, 0.5);
    if (chance(world, 0.1))
        vm->spec->movable = chance(world, 0.5) ? MOVABLE_NEVER : MOVABLE_DRAIN_ONLY;
    free_bytes[h] -= runs ? vm->spec->memory_bytes : 0;
    world->hosts[h].domains[v] = (FakeDomain){
        .state = runs ? FAKE_RUNNING : FAKE_INACTIVE,
        .defined = vm->persistent,
        .autostart = vm->autostart,
        .known_seq = NOT_YET,
    };
    if (world->options.storage)
        storage_generate(world, h, v);
}

/* Stores a forecast as from an earlier daemon: three days, each with the same busy hours. */
static void generate_forecast(FakeWorld *world, const FakeVm *vm)
{
    const int64_t step_ms = 30 * MINUTE_MS;
    int64_t busy_ms = random_between(world, 0, 3) * HOUR_MS;
    Forecast forecast = {0};

    for (int64_t ms = step_ms; ms <= 3 * DAY_MS; ms += step_ms) {
        bool busy = ms % DAY_MS > busy_ms && ms % DAY_MS <= busy_ms + 6 * HOUR_MS;

        forecast_observe(&forecast, world->wall_ms - 3 * DAY_MS + ms, step_ms,
                         busy ? vm->spec->vcpus : vm->cpu_used, vm->spec->memory_bytes);
    }
    g_hash_table_insert(world->daemon.store, g_strconcat(KIND_FORECAST "/", vm->spec->uuid, NULL),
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

/* Its members may include VMs that are yet to be submitted. */
static void generate_rule(FakeWorld *world, FakeRule *rule)
{
    static const RuleType types[] = {RULE_APART, RULE_APART, RULE_TOGETHER, RULE_ONLY_ON,
                                     RULE_NEVER_ON};
    g_autofree char *name = g_strdup_printf("r%d", (int)(rule - world->rules));

    rule->type = types[random_between(world, 0, G_N_ELEMENTS(types) - 1)];
    for (int i = 0; i < 3; i++)
        rule->vms |= 1U << random_between(world, 0, world->vm_count + 1);
    rule->across_racks = rule->type == RULE_APART && chance(world, 0.3);
    rule->yields = chance(world, 0.2);

    Rule *real_rule = rule_new(name, rule->type);

    if (rule->type == RULE_ONLY_ON || rule->type == RULE_NEVER_ON) {
        rule->hosts = (unsigned)random_between(world, 1, (1 << world->host_count) - 2);
        real_rule->hosts.names = list_names('h', rule->hosts);
    }
    real_rule->vms = list_names('v', rule->vms);
    real_rule->across = rule->across_racks ? g_strdup("rack") : NULL;
    real_rule->yield_on_drain = rule->yields;
    g_ptr_array_add(world->config->rules, real_rule);
}

void generate_cluster(FakeWorld *world)
{
    g_autofree const char **policies = policies_names();
    uint32_t seed = world->options.seed;
    bool recovery = world->options.recovery;
    const char *policy = seed % 2 ? policies[seed / 2 % g_strv_length((char **)policies)] : "auto";
    g_autoptr(Settings) settings = generate_settings(world);
    int64_t free_bytes[MAX_FAKE_HOSTS] = {0};

    world->config = control_config_new(settings, policies_find(policy, NULL));
    world->config->mode = world->usual_mode = chance(world, 0.25) ? MODE_APPROVE : MODE_ACTIVE;
    world->config->seed = world->options.seed;
    world->fault_scale = (double)random_between(world, 1, 4) / 2;
    world->host_count = (int)random_between(world, 3, recovery ? 4 : MAX_FAKE_HOSTS);
    if (recovery) {
        world->config->recovery.mode = chance(world, 0.5) ? RECOVERY_AUTO : RECOVERY_MANUAL;
        world->config->recovery.after_ms = random_between(world, 1, 3) * REPORT_MS;
        world->config->recovery.start_delay_ms = 2 * REPORT_MS;
    }
    for (int h = 0; h < world->host_count; h++) {
        generate_host(world, h);

        /* VMs use half of their memory, so with overcommit a host can hold twice as much. */
        free_bytes[h] =
            (world->hosts[h].facts->memory_bytes - GIB) * (settings->memory_overcommit > 1 ? 2 : 1);
    }
    for (int64_t left = random_between(world, 3, recovery ? 4 : 2 * world->host_count); left > 0;
         left--)
        generate_initial_vm(world, free_bytes);
    for (int v = !recovery && chance(world, 0.6) ? 0 : MAX_FAKE_VMS; v < world->vm_count; v++)
        generate_forecast(world, &world->vms[v]);
    world->rule_count =
        recovery ? chance(world, 0.1) : (int)random_between(world, 0, MAX_FAKE_RULES);
    for (int r = 0; r < world->rule_count; r++)
        generate_rule(world, &world->rules[r]);
    world->full_config = control_config_ref(world->config);
    trace(world, "policy %s, mode %s", policy, mode_names[world->usual_mode]);
}
