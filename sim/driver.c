#include "sim/driver.h"

#include "base/strings.h"

static Instant now_of(const Driver *driver)
{
    int64_t now_ms = driver->link->timers->now_ms;

    return (Instant){.ms = now_ms, .wall_ms = driver->start_wall_ms + now_ms};
}

static void run_command(Driver *driver, Command *command)
{
    if (command->type != COMMAND_PLAN) {
        link_send(driver->link, (Message){.command = command});
        return;
    }
    link_send(driver->link,
              (Message){.event = {.type = EVENT_PLANNED, .id = command->id},
                        .plan = planner_plan(command->plan.snapshot, command->plan.policy)});
    command_free(command);
}

/* Errors are ignored: the meter counts a refused submission as a VM that never starts. */
static void step(Driver *driver, Event event)
{
    GPtrArray *commands = driver->effects->commands;

    event.at = now_of(driver);
    controller_step(driver->controller, &event, driver->effects, NULL);
    driver->deadline_ms = driver->effects->deadline_ms;
    for (guint i = 0; i < commands->len; i++)
        run_command(driver, g_steal_pointer(&commands->pdata[i]));
    effects_reset(driver->effects);
}

static void receive(void *context, const Message *message)
{
    Event event = message->event;

    if (event.type == EVENT_REPORT)
        event.reported.report = message->report;
    else if (event.type == EVENT_PLANNED)
        event.planned.plan = message->plan;
    else if (event.type == EVENT_PROTECTED)
        event.protected.definitions = message->definitions;
    else if (event.type == EVENT_SUBMIT)
        event.submission = &message->submission;
    step(context, event);
}

static ControlConfig *configure(const Workload *workload, const Policy *policy, uint32_t seed)
{
    const Snapshot *cluster = workload->cluster;
    ControlConfig *config = control_config_new(cluster->settings, policy);

    config->mode = MODE_ACTIVE;
    config->ephemeral = true;
    config->seed = seed;
    config->recovery = workload->recovery;
    for (guint i = 0; i < cluster->rules->len; i++)
        g_ptr_array_add(config->rules, rule_ref(cluster->rules->pdata[i]));
    for (int i = 0; i < cluster->host_count; i++) {
        const Host *host = &cluster->hosts[i];
        HostConfig *added = control_config_add_host(config, host->spec);

        added->wake_trusted = true;
        added->fence_ms = MINUTE_MS;
        if (config->recovery.mode != RECOVERY_OFF)
            strings_add(&added->fence_paths, FENCE_PATH);
        if (host->state == HOST_MAINTENANCE || host->state == HOST_EXCLUDED)
            added->state = host->state;
    }
    return config;
}

static void restore_hosts(Driver *driver, const Snapshot *cluster)
{
    g_autoptr(GArray) records = record_array_new();

    for (int i = 0; i < cluster->host_count; i++) {
        bool off = cluster->hosts[i].state == HOST_OFF;
        bool tested = driver->config->recovery.mode != RECOVERY_OFF;
        GVariantDict host;

        if (!off && !tested)
            continue;
        g_variant_dict_init(&host, NULL);
        if (off) {
            g_variant_dict_insert(&host, "power", "s", "off");
            g_variant_dict_insert(&host, "slept", "x", driver->start_wall_ms - DAY_MS);
        }
        if (tested)
            g_variant_dict_insert(&host, "fence_tested", "^as",
                                  (const char *[]){FENCE_PATH " ", NULL});

        Record record = {
            .key = g_strconcat("host/", cluster->hosts[i].spec->name, NULL),
            .value = g_variant_ref_sink(g_variant_dict_end(&host)),
        };

        g_array_append_val(records, record);
    }
    step(driver, (Event){.type = EVENT_RESTORE, .records = records});
}

Driver *driver_new(const Workload *workload, const Policy *policy, uint32_t seed, Link *link)
{
    Driver *driver = g_new(Driver, 1);

    *driver = (Driver){
        .link = link,
        .config = configure(workload, policy, seed),
        .effects = effects_new(),
        .start_wall_ms = workload->start_wall_ms,
    };
    driver->controller = controller_new(driver->config, now_of(driver));
    link->controller = (LinkEnd){receive, driver};
    restore_hosts(driver, workload->cluster);
    return driver;
}

void driver_free(Driver *driver)
{
    controller_free(driver->controller);
    control_config_unref(driver->config);
    effects_free(driver->effects);
    g_free(driver);
}

void driver_tick(Driver *driver)
{
    step(driver, (Event){.type = EVENT_TICK});
}
