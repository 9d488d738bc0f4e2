/* The faults that come out of the blue. Those of a report or a command are drawn where it is. */
#include "tests/faults/world.h"

static int any_machine(World *world)
{
    return (int)roll(world, 0, world->machine_count - 1);
}

static int64_t a_while_hence(World *world)
{
    return world->now_ms + roll(world, SECOND_MS, (chance(world, 0.7) ? 40 : 180) * SECOND_MS);
}

/* Half of the time, a host that a move is using. */
static Machine *victim(World *world)
{
    for (int t = chance(world, 0.5) ? 0 : MAX_TENANTS; t < world->tenant_count; t++) {
        const Job *call = world->tenants[t].call;

        if (call)
            return &world->machines[call->from == NOBODY || chance(world, 0.5) ? call->to
                                                                               : call->from];
    }
    return &world->machines[any_machine(world)];
}

static void kill_host(World *world)
{
    Machine *machine = victim(world);
    int m = (int)(machine - world->machines);

    if (machine->state != MACHINE_ON)
        return;
    note(world, "host dies", machine->name);
    power_lose(world, m);
    job_add(world, a_while_hence(world) - world->now_ms, power_boot)->to = m;
}

static void wake_host(World *world)
{
    int m = any_machine(world);

    if (world->machines[m].state != MACHINE_OFF)
        return;
    note(world, "host woken behind its back", world->machines[m].name);
    job_add(world, 0, power_boot)->to = m;
}

static void mute_agent(World *world)
{
    Machine *machine = victim(world);

    note(world, "agent silent", machine->name);
    machine->mute_ms = a_while_hence(world);
}

static void freeze_libvirt(World *world)
{
    Machine *machine = victim(world);

    note(world, "libvirt frozen", machine->name);
    machine->frozen_ms = a_while_hence(world);
}

static void cut_off_hosts(World *world)
{
    int64_t until_ms = a_while_hence(world);

    for (int m = 0; m < world->machine_count; m++) {
        if (chance(world, 0.4)) {
            note(world, "host cut off", world->machines[m].name);
            world->machines[m].cut_ms = until_ms;
        }
    }
}

static void set_clock(World *world)
{
    static const int64_t jumps_ms[] = {MINUTE_MS, HOUR_MS, 400 * DAY_MS};
    bool back = chance(world, 0.5);

    note(world, "clock jumps", back ? "back" : "forward");
    world->wall_ms += (back ? -1 : 1) * jumps_ms[roll(world, 0, G_N_ELEMENTS(jumps_ms) - 1)];
}

static void stall_daemon(World *world)
{
    if (!daemon_is_listening(world))
        return;
    note(world, "daemon stalls", "");
    world->daemon.stalled_ms = world->now_ms + roll(world, SECOND_MS, 70 * SECOND_MS);
}

static void kill_daemon(World *world)
{
    if (!world->daemon.controller)
        return;
    note(world, "crash between steps", "");
    daemon_crash(world);
}

static void fill_disk(World *world)
{
    note(world, "disk full", "");
    world->daemon.disk_full_ms = world->now_ms + roll(world, SECOND_MS, MINUTE_MS);
}

static void change_loads(World *world)
{
    for (int t = 0; t < world->tenant_count; t++) {
        if (chance(world, 0.5))
            draw_load(world, &world->tenants[t]);
    }
}

/* A guest and a host that is on and has it in that state; false if the dice find none. */
static bool pick(World *world, FakeDomainState state, int *t, int *m)
{
    for (int tries = 0; tries < 20; tries++) {
        *t = (int)roll(world, 0, world->tenant_count - 1);
        *m = any_machine(world);

        const Domain *domain = &world->machines[*m].domains[*t];

        if (world->machines[*m].state == MACHINE_ON && domain_exists(domain) &&
            domain->state == state)
            return true;
    }
    return false;
}

static void meddle(World *world, const char *what, int t, int m)
{
    g_autofree char *subject =
        g_strdup_printf("%s, %s", tenant_name(world, t), world->machines[m].name);

    note(world, what, subject);
    world->tenants[t].disturbed = true;
}

static void start_guest(World *world)
{
    int t, m;

    if (!pick(world, FAKE_INACTIVE, &t, &m))
        return;
    meddle(world, "guest started behind its back", t, m);
    libvirt_activate(world, m, t, FAKE_RUNNING);
}

static void stop_guest(World *world)
{
    int t, m;

    if (!pick(world, FAKE_RUNNING, &t, &m))
        return;
    meddle(world, "guest stopped behind its back", t, m);
    libvirt_activate(world, m, t, FAKE_INACTIVE);
}

static void pause_guest(World *world)
{
    int t, m;

    if (!pick(world, FAKE_RUNNING, &t, &m) || world->tenants[t].transfer)
        return;
    note(world, "guest paused", tenant_name(world, t));
    world->machines[m].domains[t].state = FAKE_PAUSED;
}

static void resume(Domain *domain)
{
    if (domain->state != FAKE_PAUSED)
        return;
    domain->state = FAKE_RUNNING;
    domain->inactive_disks = false;
}

static void resume_guest(World *world)
{
    int t, m;

    if (!pick(world, FAKE_PAUSED, &t, &m) || world->tenants[t].transfer)
        return;
    note(world, "guest resumed", tenant_name(world, t));
    resume(&world->machines[m].domains[t]);
}

static void create_guest(World *world)
{
    int m = any_machine(world);
    const Tenant *model = &world->tenants[roll(world, 0, world->tenant_count - 1)];
    int original = !model->late && chance(world, 0.2) ? model->original : NOBODY;
    int t = world->machines[m].state == MACHINE_ON ? draw_tenant(world, original) : NOBODY;

    if (t == NOBODY || is_name_taken(world, m, t))
        return;
    if (original == NOBODY && chance(world, 0.3))
        draw_others_disk(world, t);
    meddle(world, "guest created behind its back", t, m);
    world->tenants[t].own_uuid = true;
    libvirt_activate(world, m, t, FAKE_RUNNING);
}

static void move_guest(World *world)
{
    int t, from, to = any_machine(world);

    if (!pick(world, FAKE_RUNNING, &t, &from) || from == to)
        return;
    meddle(world, "guest moved behind its back", t, to);
    world->tenants[t].untidy = true;

    Job *job = job_add(world, 0, libvirt_migrate);

    job->tenant = t;
    job->from = from;
    job->to = to;
    job->foreign = true;
}

static void double_guest(World *world)
{
    int t, from, to = any_machine(world);

    if (!pick(world, FAKE_RUNNING, &t, &from) || world->machines[to].state != MACHINE_ON ||
        world->machines[to].domains[t].state != FAKE_INACTIVE || is_name_taken(world, to, t))
        return;
    meddle(world, "second copy started behind its back", t, to);
    world->machines[to].domains[t].defined |= world->machines[from].domains[t].defined;
    libvirt_activate(world, to, t, FAKE_RUNNING);

    /* As after a plain `virsh migrate`, which leaves the definition and its autostart behind. */
    if (chance(world, 0.3)) {
        libvirt_activate(world, from, t, FAKE_INACTIVE);
        world->tenants[t].untidy = true;
    }
}

void mischief_strike(World *world, Job *job)
{
    static void (*const kinds[])(World *) = {
        kill_host,    wake_host,    mute_agent,   freeze_libvirt,     cut_off_hosts, set_clock,
        stall_daemon, kill_daemon,  fill_disk,    start_guest,        stop_guest,    create_guest,
        move_guest,   double_guest, start_guest,  change_loads,       change_loads,  move_guest,
        pause_guest,  pause_guest,  resume_guest, reload_remove_host,
    };

    if (world->calm)
        return;
    job_then(world, job, roll(world, 1, (int64_t)(50 * SECOND_MS / world->hostility)),
             mischief_strike);
    kinds[roll(world, 0, G_N_ELEMENTS(kinds) - 1)](world);
}

void mischief_end(World *world, G_GNUC_UNUSED Job *job)
{
    trace(world, "* the faults stop");
    world->calm = true;
    world->acted_ms = world->now_ms;
    world->daemon.disk_full_ms = 0;
    for (int m = 0; m < world->machine_count; m++) {
        Machine *machine = &world->machines[m];

        machine->mute_ms = machine->frozen_ms = machine->cut_ms = machine->deaf_ms = 0;
        for (int t = 0; t < world->tenant_count; t++)
            resume(&machine->domains[t]);
    }
}
