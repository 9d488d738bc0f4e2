/* Reloads of the configuration: another mode, or a host that is left out for a while. */
#include "tests/faults/world.h"

void set_mode(World *world, Mode mode)
{
    const ControlConfig *whole = world->whole_config;

    control_config_unref(world->config);
    world->config = control_config_new(whole->settings, whole->policy);
    world->config->mode = mode;
    world->config->seed = whole->seed;
    for (int m = 0; m < world->machine_count && !world->machines[m].removed; m++) {
        const HostConfig *host = &g_array_index(whole->hosts, HostConfig, m);
        HostConfig *copy = control_config_add_host(world->config, host->spec);

        copy->uri = g_strdup(host->uri);
        copy->wake_path = g_strdup(host->wake_path);
        copy->keeps_boot_id = host->keeps_boot_id;
    }
    for (guint i = 0; i < whole->rules->len; i++)
        g_ptr_array_add(world->config->rules, rule_ref(whole->rules->pdata[i]));
    if (world->daemon.controller)
        daemon_step(world, (Event){.type = EVENT_CONFIGURE, .config = world->config});
}

/* placerd answers for nothing on a host that it has been told to forget. */
static void set_removed(World *world, int m, bool removed)
{
    Machine *machine = &world->machines[m];

    machine->removed = removed;
    machine->first_heard_turn = machine->relied_on_ms = NOT_YET;
    machine->heard_sample_ms = 0;
    world->book.heard[m] = false;
    world->book.reported[m] = world->stored_book.reported[m] = 0;
    for (int t = 0; t < world->tenant_count; t++) {
        machine->domains[t].known_turn = NOT_YET;
        machine->domains[t].decided_turn = 0;
        world->tenants[t].untidy |=
            world->tenants[t].submitted && domain_exists(&machine->domains[t]);
    }
    set_mode(world, world->config->mode);
}

static void put_host_back(World *world, Job *job)
{
    note(world, "host put back", world->machines[job->to].name);
    set_removed(world, job->to, false);
}

/* Always the last, so that the others keep their places in the status. */
void reload_remove_host(World *world)
{
    int m = world->machine_count - 1;

    if (world->machines[m].removed || !daemon_is_listening(world))
        return;
    note(world, "host removed", world->machines[m].name);
    job_add(world, roll(world, SECOND_MS, MINUTE_MS), put_host_back)->to = m;
    set_removed(world, m, true);
}

void reload_check_command(World *world, const Command *command)
{
    int m = world->machine_count - 1;
    const char *name = world->machines[m].name;
    bool from = g_strcmp0(command->from, name) == 0;

    if (!world->machines[m].removed || !(from || g_strcmp0(command->to, name) == 0))
        return;
    note(world, "command for a removed host", NULL);
    if (command->config && command->config->hosts->len > (guint)m)
        return;
    if (!command->vm || !(from ? command->from_uri : command->to_uri))
        fail(world, "stranded", "a command for %s has no address to go to", name);
}
