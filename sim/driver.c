#include "sim/driver.h"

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
    else if (event.type == EVENT_SUBMIT)
        event.submission = &message->submission;
    step(context, event);
}

static ControlConfig *configure(const Snapshot *cluster, const Policy *policy, uint32_t seed)
{
    ControlConfig *config = control_config_new(cluster->settings, policy);

    config->mode = MODE_ACTIVE;
    config->ephemeral = true;
    config->seed = seed;
    for (guint i = 0; i < cluster->rules->len; i++)
        g_ptr_array_add(config->rules, rule_ref(cluster->rules->pdata[i]));
    for (int i = 0; i < cluster->host_count; i++) {
        const Host *host = &cluster->hosts[i];
        HostConfig *added = control_config_add_host(config, host->spec);

        added->wake_trusted = true;
        if (host->state == HOST_MAINTENANCE || host->state == HOST_EXCLUDED)
            added->state = host->state;
    }
    return config;
}

static void restore_off_hosts(Driver *driver, const Snapshot *cluster)
{
    g_autoptr(GArray) records = record_array_new();

    for (int i = 0; i < cluster->host_count; i++) {
        if (cluster->hosts[i].state != HOST_OFF)
            continue;

        Record record = {
            .key = g_strconcat("host/", cluster->hosts[i].spec->name, NULL),
            .value = g_variant_ref_sink(g_variant_new_parsed("{'power': <'off'>, 'slept': <%x>}",
                                                             driver->start_wall_ms - DAY_MS)),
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
        .config = configure(workload->cluster, policy, seed),
        .effects = effects_new(),
        .start_wall_ms = workload->start_wall_ms,
    };
    driver->controller = controller_new(driver->config, now_of(driver));
    link->controller = (LinkEnd){receive, driver};
    restore_off_hosts(driver, workload->cluster);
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
