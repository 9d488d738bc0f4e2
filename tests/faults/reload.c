/* Reloads the configuration, to change the mode or to remove a host temporarily. */
#include "tests/faults/world.h"

void set_mode(FakeWorld *world, Mode mode)
{
    const ControlConfig *full = world->full_config;

    control_config_unref(world->config);
    world->config = control_config_new(full->settings, full->policy);
    world->config->mode = mode;
    world->config->seed = full->seed;
    world->config->recovery = full->recovery;
    for (int h = 0; h < world->host_count && !world->hosts[h].removed; h++) {
        const HostConfig *host = &g_array_index(full->hosts, HostConfig, h);
        HostConfig *copy = control_config_add_host(world->config, host->spec);

        copy->uri = g_strdup(host->uri);
        copy->wake_path = g_strdup(host->wake_path);
        copy->keeps_boot_id = host->keeps_boot_id;
        copy->fence_paths = g_strdupv(host->fence_paths);
        copy->fence_ms = host->fence_ms;
    }
    for (guint i = 0; i < full->rules->len; i++)
        g_ptr_array_add(world->config->rules, rule_ref(full->rules->pdata[i]));
    if (world->daemon.controller)
        daemon_step(world, (Event){.type = EVENT_CONFIGURE, .config = world->config});
}

/* placerd is not responsible for anything on a host that is not in its configuration. */
static void set_removed(FakeWorld *world, int h, bool removed)
{
    FakeHost *host = &world->hosts[h];

    host->removed = removed;
    host->first_report_seq = host->heartbeat_ms = NOT_YET;
    host->last_sample_ms = 0;
    world->expected.reporting[h] = false;
    world->expected.reported[h] = world->stored_expected.reported[h] = 0;
    for (int v = 0; v < world->vm_count; v++) {
        host->domains[v].known_seq = NOT_YET;
        host->domains[v].decided_seq = 0;
        world->vms[v].tampered |= world->vms[v].submitted && domain_exists(&host->domains[v]);
    }
    set_mode(world, world->config->mode);
}

static void put_host_back(FakeWorld *world, FakeJob *job)
{
    count_event(world, "host put back", world->hosts[job->to].name);
    set_removed(world, job->to, false);
}

/* Removes the last host, so that the others keep their indexes in the status. */
void reload_remove_host(FakeWorld *world)
{
    int h = world->host_count - 1;

    if (world->hosts[h].removed || !daemon_is_listening(world))
        return;
    count_event(world, "host removed", world->hosts[h].name);
    job_add(world, random_between(world, SECOND_MS, MINUTE_MS), put_host_back)->to = h;
    set_removed(world, h, true);
}

void reload_check_command(FakeWorld *world, const Command *command)
{
    int h = world->host_count - 1;
    const char *name = world->hosts[h].name;
    bool from = g_strcmp0(command->from, name) == 0;

    if (!world->hosts[h].removed || !(from || g_strcmp0(command->to, name) == 0))
        return;
    count_event(world, "command for a removed host", NULL);
    if (command->config && command->config->hosts->len > (guint)h)
        return;
    if (!command->vm || !(from ? command->from_uri : command->to_uri))
        fail(world, "stranded", "a command for %s has no address to go to", name);
}
