/* Injects spontaneous faults. Those of reports and commands are injected where they are handled. */
#include "tests/faults/world.h"

static int random_host(FakeWorld *world)
{
    return (int)random_between(world, 0, world->host_count - 1);
}

static int64_t random_end_ms(FakeWorld *world)
{
    return world->now_ms +
           random_between(world, SECOND_MS, (chance(world, 0.7) ? 40 : 180) * SECOND_MS);
}

/* Picks a random host, which half of the time is one that a migration or start is using. */
static FakeHost *pick_host(FakeWorld *world)
{
    for (int v = chance(world, 0.5) ? 0 : MAX_FAKE_VMS; v < world->vm_count; v++) {
        const FakeJob *call = world->vms[v].call;

        if (call)
            return &world->hosts[call->from == NO_INDEX || chance(world, 0.5) ? call->to
                                                                              : call->from];
    }
    return &world->hosts[random_host(world)];
}

static void kill_host(FakeWorld *world)
{
    FakeHost *host = pick_host(world);
    int h = (int)(host - world->hosts);

    if (host->state != FAKE_HOST_ON)
        return;
    count_event(world, "host dies", host->name);
    power_lose(world, h);
    if (!world->options.recovery || chance(world, 0.3))
        job_add(world, random_end_ms(world) - world->now_ms, power_boot)->to = h;
}

static void power_on_host(FakeWorld *world)
{
    int h = random_host(world);

    if (world->hosts[h].state != FAKE_HOST_OFF)
        return;
    count_event(world, "host powered on outside placerd", world->hosts[h].name);
    job_add(world, 0, power_boot)->to = h;
}

static void silence_agent(FakeWorld *world)
{
    FakeHost *host = pick_host(world);

    count_event(world, "agent silent", host->name);
    host->agent_silent_ms = random_end_ms(world);
}

static void freeze_libvirt(FakeWorld *world)
{
    FakeHost *host = pick_host(world);

    count_event(world, "libvirt frozen", host->name);
    host->frozen_ms = random_end_ms(world);
}

/* It looks dead while its guests go on running. */
static void isolate_host(FakeWorld *world)
{
    FakeHost *host = pick_host(world);

    count_event(world, "host isolated", host->name);
    host->agent_silent_ms = host->frozen_ms =
        world->now_ms + random_between(world, 20 * SECOND_MS, 4 * MINUTE_MS);
}

static void silence_bmc(FakeWorld *world)
{
    FakeHost *host = &world->hosts[random_host(world)];

    count_event(world, "BMC silent", host->name);
    host->bmc_silent_ms = random_end_ms(world) + MINUTE_MS;
}

static void swap_bmc(FakeWorld *world)
{
    FakeHost *host = &world->hosts[random_host(world)];

    count_event(world, "BMC swapped", host->name);
    host->bmc_swapped_ms = random_end_ms(world) + MINUTE_MS;
}

static void cut_off_hosts(FakeWorld *world)
{
    int64_t until_ms = random_end_ms(world);

    for (int h = 0; h < world->host_count; h++) {
        if (chance(world, 0.4)) {
            count_event(world, "host cut off", world->hosts[h].name);
            world->hosts[h].cut_off_ms = until_ms;
        }
    }
}

static void set_clock(FakeWorld *world)
{
    static const int64_t jumps_ms[] = {MINUTE_MS, HOUR_MS, 400 * DAY_MS};
    bool back = chance(world, 0.5);

    count_event(world, "clock jumps", back ? "back" : "forward");
    world->wall_ms +=
        (back ? -1 : 1) * jumps_ms[random_between(world, 0, G_N_ELEMENTS(jumps_ms) - 1)];
}

static void stall_daemon(FakeWorld *world)
{
    if (!daemon_is_listening(world))
        return;
    count_event(world, "daemon stalls", "");
    world->daemon.stalled_ms = world->now_ms + random_between(world, SECOND_MS, 70 * SECOND_MS);
}

static void kill_daemon(FakeWorld *world)
{
    if (!world->daemon.controller)
        return;
    count_event(world, "crash between steps", "");
    daemon_crash(world);
}

static void fill_disk(FakeWorld *world)
{
    count_event(world, "disk full", "");
    world->daemon.disk_full_ms = world->now_ms + random_between(world, SECOND_MS, MINUTE_MS);
}

static void change_loads(FakeWorld *world)
{
    for (int v = 0; v < world->vm_count; v++) {
        if (chance(world, 0.5))
            generate_load(world, &world->vms[v]);
    }
}

/* Picks a VM and a running host that has it in `state`. Returns false if 20 tries find none. */
static bool pick(FakeWorld *world, FakeDomainState state, int *v, int *h)
{
    for (int tries = 0; tries < 20; tries++) {
        *v = (int)random_between(world, 0, world->vm_count - 1);
        *h = random_host(world);

        const FakeDomain *domain = &world->hosts[*h].domains[*v];

        if (world->hosts[*h].state == FAKE_HOST_ON && domain_exists(domain) &&
            domain->state == state)
            return true;
    }
    return false;
}

static void record_external_change(FakeWorld *world, const char *what, int v, int h)
{
    g_autofree char *subject =
        g_strdup_printf("%s, %s", fake_vm_name(world, v), world->hosts[h].name);

    count_event(world, what, subject);
    world->vms[v].disturbed = world->vms[v].touched = true;
}

static void start_vm(FakeWorld *world)
{
    int v, h;

    if (!pick(world, FAKE_INACTIVE, &v, &h))
        return;
    record_external_change(world, "guest started outside placerd", v, h);
    libvirt_activate(world, h, v, FAKE_RUNNING);
}

/* Whoever starts it has made sure that no other host has it. */
static void start_vm_carefully(FakeWorld *world)
{
    int v, h;

    if (!pick(world, FAKE_INACTIVE, &v, &h) || world->vms[v].call || world->vms[v].transfer)
        return;
    for (int other = 0; other < world->host_count; other++) {
        if (other != h && domain_exists(&world->hosts[other].domains[v]))
            return;
    }
    if (hook_start(world, h, v))
        record_external_change(world, "guest started outside placerd", v, h);
}

static void stop_vm(FakeWorld *world)
{
    int v, h;

    if (!pick(world, FAKE_RUNNING, &v, &h))
        return;
    record_external_change(world, "guest stopped outside placerd", v, h);
    world->vms[v].must_return = false;
    libvirt_activate(world, h, v, FAKE_INACTIVE);
}

static void pause_vm(FakeWorld *world)
{
    int v, h;

    if (!pick(world, FAKE_RUNNING, &v, &h) || world->vms[v].transfer)
        return;
    count_event(world, "guest paused", fake_vm_name(world, v));
    world->hosts[h].domains[v].state = FAKE_PAUSED;
    world->vms[v].must_return = false;
}

static void resume(FakeDomain *domain)
{
    if (domain->state != FAKE_PAUSED)
        return;
    domain->state = FAKE_RUNNING;
    domain->inactive_disks = false;
}

static void resume_vm(FakeWorld *world)
{
    int v, h;

    if (!pick(world, FAKE_PAUSED, &v, &h) || world->vms[v].transfer)
        return;
    count_event(world, "guest resumed", fake_vm_name(world, v));
    resume(&world->hosts[h].domains[v]);
}

static void create_vm(FakeWorld *world)
{
    int h = random_host(world);
    const FakeVm *model = &world->vms[random_between(world, 0, world->vm_count - 1)];
    int original = !model->started_in_shutdown && chance(world, 0.2) ? model->original : NO_INDEX;
    int v = world->hosts[h].state == FAKE_HOST_ON ? generate_vm(world, original) : NO_INDEX;

    if (v == NO_INDEX || is_name_taken(world, h, v))
        return;
    if (original == NO_INDEX && chance(world, 0.3))
        generate_disk_conflict(world, v);
    record_external_change(world, "guest created outside placerd", v, h);
    world->vms[v].own_uuid = true;
    libvirt_activate(world, h, v, FAKE_RUNNING);
}

static void move_vm(FakeWorld *world)
{
    int v, from, to = random_host(world);

    if (!pick(world, FAKE_RUNNING, &v, &from) || from == to)
        return;
    record_external_change(world, "guest moved outside placerd", v, to);
    world->vms[v].tampered = true;
    world->vms[v].must_return = false;

    FakeJob *job = job_add(world, 0, libvirt_migrate);

    job->vm = v;
    job->from = from;
    job->to = to;
    job->foreign = true;
}

static void duplicate_vm(FakeWorld *world)
{
    int v, from, to = random_host(world);

    if (!pick(world, FAKE_RUNNING, &v, &from) || world->hosts[to].state != FAKE_HOST_ON ||
        world->hosts[to].domains[v].state != FAKE_INACTIVE || is_name_taken(world, to, v) ||
        world->vms[v].local_disks)
        return;
    record_external_change(world, "duplicate started outside placerd", v, to);
    world->hosts[to].domains[v].defined |= world->hosts[from].domains[v].defined;
    libvirt_activate(world, to, v, FAKE_RUNNING);

    /* As after a plain `virsh migrate`, which leaves the definition and its autostart behind. */
    if (chance(world, 0.3)) {
        libvirt_activate(world, from, v, FAKE_INACTIVE);
        world->vms[v].tampered = true;
    }
}

void inject_random_fault(FakeWorld *world, FakeJob *job)
{
    static void (*const kinds[])(FakeWorld *) = {
        kill_host,    power_on_host, silence_agent, freeze_libvirt,     cut_off_hosts, set_clock,
        stall_daemon, kill_daemon,   fill_disk,     start_vm,           stop_vm,       create_vm,
        move_vm,      duplicate_vm,  start_vm,      change_loads,       change_loads,  move_vm,
        pause_vm,     pause_vm,      resume_vm,     reload_remove_host,
    };
    static void (*const recovery_kinds[])(FakeWorld *) = {
        kill_host,     kill_host,     kill_host,          kill_host,     isolate_host,
        isolate_host,  power_on_host, power_on_host,      silence_agent, freeze_libvirt,
        cut_off_hosts, silence_bmc,   swap_bmc,           set_clock,     stall_daemon,
        kill_daemon,   fill_disk,     start_vm_carefully, stop_vm,       move_vm,
        change_loads,  pause_vm,      resume_vm,
    };

    if (world->faults_stopped)
        return;
    job_then(world, job, random_between(world, 1, (int64_t)(50 * SECOND_MS / world->fault_scale)),
             inject_random_fault);
    if (world->options.storage && chance(world, 0.2))
        storage_add_foreign_file(world);
    if (world->options.recovery)
        recovery_kinds[random_between(world, 0, G_N_ELEMENTS(recovery_kinds) - 1)](world);
    else
        kinds[random_between(world, 0, G_N_ELEMENTS(kinds) - 1)](world);
}

void inject_stop(FakeWorld *world, G_GNUC_UNUSED FakeJob *job)
{
    trace(world, "* the faults stop");
    world->faults_stopped = true;
    world->acted_ms = world->now_ms;
    world->daemon.disk_full_ms = 0;
    for (int h = 0; h < world->host_count; h++) {
        FakeHost *host = &world->hosts[h];

        host->agent_silent_ms = host->frozen_ms = host->cut_off_ms = host->no_power_on_ms = 0;
        host->bmc_silent_ms = 0;
        host->bmc_swapped_ms = MIN(host->bmc_swapped_ms, world->now_ms);
        for (int v = 0; v < world->vm_count; v++)
            resume(&host->domains[v]);
    }
}
