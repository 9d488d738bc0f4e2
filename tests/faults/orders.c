/*
 * The orders of the runs with --orders: `start`, `undrain --restore`, and rolling maintenances,
 * whose placerctl is played here. It runs its commands in virtual time, and may be killed.
 */
#include "base/strings.h"
#include "tests/faults/world.h"

static bool send_order(FakeWorld *world, const char *what, Event event)
{
    bool taken = daemon_is_listening(world) && daemon_step(world, event);

    if (taken)
        count_event(world, what, event.request.vm);
    return taken && world->daemon.controller;
}

static const char *random_name(FakeWorld *world)
{
    return world->hosts[random_between(world, 0, world->host_count - 1)].name;
}

/* Prefers a VM that does not run, for which the order is not refused at once. */
static void start(FakeWorld *world)
{
    int v = (int)random_between(world, 0, world->vm_count - 1);

    for (int i = 0; i < world->vm_count && count_running(world, v) > 0; i++)
        v = (v + 1) % world->vm_count;
    send_order(world, "start",
               (Event){.type = EVENT_START,
                       .request.vm = world->vms[v].spec->uuid,
                       .request.host = chance(world, 0.4) ? random_name(world) : NULL});
}

static void restore(FakeWorld *world)
{
    const char *hosts[] = {random_name(world), NULL};

    send_order(world, "undrain and restore",
               (Event){.type = EVENT_UNDRAIN, .request = {.hosts = hosts, .restore = true}});
}

static void lose_client(FakeWorld *world)
{
    world->session = 0;
    for (int h = 0; h < world->host_count; h++)
        world->hosts[h].command_end_ms = 0;
}

static void maintain(FakeWorld *world)
{
    int first = (int)random_between(world, 0, world->host_count - 1);
    const char *hosts[] = {world->hosts[first].name,
                           world->hosts[(first + 1) % world->host_count].name, NULL};
    Event event = {
        .type = EVENT_MAINTAIN,
        .request.resume = true,
        .request.maintenance = {.parallel = (int)random_between(world, 1, 2),
                                .timeout_ms = MINUTE_MS,
                                .health = true,
                                .with_stopped = chance(world, 0.3),
                                .copy_storage = world->options.storage},
    };

    if (!send_order(world, "maintenance resumed", event)) {
        event.request.resume = false;
        event.request.hosts = hosts;
        if (!send_order(world, "maintenance begun", event))
            return;
    }
    world->session = world->daemon.effects->id;
}

static void check_empty(FakeWorld *world, int h)
{
    const FakeHost *host = &world->hosts[h];

    if (!world->stored_expected.drained[h] || !fake_host_is_reporting(world, host))
        fail(world, "maintenance", "a command begins on %s, which is silent or not drained",
             host->name);
    if (world->config->mode == MODE_DRY_RUN || world->expected.paused)
        fail(world, "maintenance", "a command begins on %s in dry-run or a pause", host->name);
    for (int v = 0; v < world->vm_count; v++) {
        const FakeDomain *domain = &host->domains[v];
        const FakeJob *call = world->vms[v].call;

        /* Unless it was started by hand since, a domain is active as long as it is known. */
        if ((domain->state != FAKE_INACTIVE && domain->known_seq != NOT_YET) ||
            (has_pending_call(world, v) && call->to == h))
            fail(world, "maintenance", "a command begins on %s, which has %s", host->name,
                 fake_vm_name(world, v));
    }
}

static void begin_commands(FakeWorld *world)
{
    g_autoptr(GArray) hosts = controller_maintenance_hosts(world->daemon.controller);

    for (guint i = 0; i < hosts->len; i++) {
        const MaintenanceHost *entry = &g_array_index(hosts, MaintenanceHost, i);
        int h = find_host(world, entry->name);
        FakeHost *host = &world->hosts[h];

        if (entry->failed || host->command_end_ms != 0 ||
            (entry->stage != MAINTAIN_EXEC && entry->stage != MAINTAIN_HEALTH))
            continue;
        host->command_end_ms = world->now_ms + random_between(world, 1, 10 * SECOND_MS);
        count_event(world, entry->stage == MAINTAIN_EXEC ? "command run" : "health command run",
                    host->name);
        if (entry->stage == MAINTAIN_HEALTH)
            continue;
        check_empty(world, h);
        if (host->state == FAKE_HOST_ON && chance(world, 0.7)) {
            power_lose(world, h);
            job_add(world, 0, power_boot)->to = h;
        }
    }
}

/* Whether it was answered. A refusal means that the daemon does not know this session. */
static bool step(FakeWorld *world, OperatorRequest request, const char *failure)
{
    Event event = {
        .type = EVENT_MAINTAIN_STEP, .id = world->session, .request = request, .error = failure};

    if (!daemon_step(world, event) && world->daemon.controller)
        lose_client(world);
    return world->daemon.controller && world->session != 0;
}

static void poll_daemon(FakeWorld *world)
{
    g_auto(GStrv) running = NULL;

    for (int h = 0; h < world->host_count; h++) {
        FakeHost *host = &world->hosts[h];

        if (host->command_end_ms > world->now_ms) {
            strings_add(&running, host->name);
        } else if (host->command_end_ms != 0) {
            bool fails = inject_fault(world, 0.1, "command fails", host->name);

            if (!step(world, (OperatorRequest){.host = host->name}, fails ? "it failed" : NULL))
                return;
            host->command_end_ms = 0;
        }
    }
    if (!step(world, (OperatorRequest){.hosts = (const char *const *)running}, NULL))
        return;
    if (controller_maintenance(world->daemon.controller)->state != MAINTENANCE_RUNNING)
        lose_client(world);
    else if (!inject_fault(world, 0.05, "answer to placerctl lost", NULL))
        begin_commands(world);
}

void orders_act(FakeWorld *world, FakeJob *job)
{
    if (world->faults_stopped)
        return;
    job_then(world, job, SECOND_MS, orders_act);
    if (world->session != 0 && inject_fault(world, 0.005, "placerctl killed", NULL))
        lose_client(world);
    if (!daemon_is_listening(world))
        return;
    if (chance(world, 0.05))
        start(world);
    else if (chance(world, 0.02))
        restore(world);
    else if (world->session != 0)
        poll_daemon(world);
    else if (chance(world, 0.1))
        maintain(world);
}

void orders_check_start(FakeWorld *world, int v, int h)
{
    const FakeVm *vm = &world->vms[v];

    count_event(world, "stopped guest started", vm->spec->name);
    if (vm->local_disks && !vm->forked && !vm->touched &&
        world->hosts[h].files[v].version != vm->version)
        fail(world, "lost data", "%s is started on an older copy of its disk", vm->spec->name);
}
