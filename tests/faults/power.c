/* Hosts going down and coming up, by request or by accident. */
#include <string.h>

#include "tests/faults/world.h"

/* Without a BMC, silence is all there is to go by, so such a host must not linger for that long. */
#define MAX_LINGER_WITHOUT_BMC_MS (2 * REPORT_MS)

static void finish_booting(World *world, Job *job)
{
    Machine *machine = &world->machines[job->to];

    trace(world, "* %s is up", machine->name);
    machine->state = MACHINE_ON;
    machine->put_to_sleep = false;
    for (int t = 0; t < world->tenant_count; t++) {
        if (machine->domains[t].defined && machine->domains[t].autostart) {
            libvirt_activate(world, job->to, t, DOMAIN_RUNNING);
            world->tenants[t].disturbed = true;
        }
    }
}

void power_boot(World *world, Job *job)
{
    Machine *machine = &world->machines[job->to];

    if (machine->state != MACHINE_OFF)
        return;

    bool slow = strikes(world, 0.1, "host boots slowly", machine->name);

    machine->state = MACHINE_BOOTING;
    job_then(world, job, roll(world, 5 * SECOND_MS, (slow ? 150 : 30) * SECOND_MS), finish_booting);
}

void power_lose(World *world, int m)
{
    Machine *machine = &world->machines[m];

    machine->state = MACHINE_OFF;
    for (int t = 0; t < world->tenant_count; t++) {
        if (machine->domains[t].state == DOMAIN_INACTIVE)
            continue;
        world->tenants[t].disturbed = true;
        libvirt_activate(world, m, t, DOMAIN_INACTIVE);
    }
}

static void go_dark(World *world, Job *job)
{
    trace(world, "* %s is off", world->machines[job->to].name);
    world->machines[job->to].state = MACHINE_OFF;
}

static void halt(World *world, Job *job)
{
    Machine *machine = &world->machines[job->to];
    bool hangs = strikes(world, 0.1, "host hangs on its way down", machine->name);

    trace(world, "* %s stops answering", machine->name);
    machine->state = MACHINE_HALTING;
    job_then(world, job, roll(world, 0, hangs ? 3 * MINUTE_MS : 10 * SECOND_MS), go_dark);
}

static bool is_empty(const World *world, const Machine *machine)
{
    for (int t = 0; t < world->tenant_count; t++) {
        if (domain_exists(&machine->domains[t]))
            return false;
    }
    return true;
}

void power_off(World *world, Job *job)
{
    Machine *machine = &world->machines[job->to];
    int64_t linger_ms = 5 * SECOND_MS;

    if (!machine_answers(world, machine) || !is_empty(world, machine)) {
        daemon_result(world, job, RESULT_REFUSED);
        return;
    }
    daemon_result(world, job,
                  strikes(world, 0.1, "power request reported as an error", machine->name)
                      ? RESULT_FAILED
                      : RESULT_DONE);
    if (machine->state != MACHINE_ON || strikes(world, 0.1, "host stays on", machine->name))
        return;
    if (strikes(world, 0.2, "host slow to go down", machine->name)) {
        linger_ms = machine->has_bmc
                        ? world->config->settings->power.sleep_timeout_ms - 15 * SECOND_MS
                        : MAX_LINGER_WITHOUT_BMC_MS - 5 * SECOND_MS;
    }
    machine->state = MACHINE_LEAVING;
    machine->put_to_sleep = true;
    job_then(world, job, roll(world, 0, linger_ms), halt);
}

void power_on(World *world, Job *job)
{
    Machine *machine = &world->machines[job->to];

    if (world->now_ms < machine->cut_ms) {
        daemon_result(world, job, RESULT_FAILED);
        return;
    }
    daemon_result(world, job,
                  strikes(world, 0.1, "power request reported as an error", machine->name)
                      ? RESULT_FAILED
                      : RESULT_DONE);
    if (strikes(world, 0.1, "host fails to wake", machine->name))
        machine->deaf_ms = world->now_ms + roll(world, 0, 4 * MINUTE_MS);
    if (world->now_ms >= machine->deaf_ms)
        power_boot(world, job);
}

void power_probe(World *world, Job *job)
{
    const Machine *machine = &world->machines[job->to];
    Event event = {.type = EVENT_PROBED,
                   .host = machine->name,
                   .libvirt_answers = machine_answers(world, machine)};

    if (machine->has_bmc && world->now_ms < machine->cut_ms)
        event.text = "the BMC does not answer";
    else if (machine->has_bmc)
        event.reading = machine->state == MACHINE_OFF ? POWER_READING_OFF : POWER_READING_ON;
    daemon_answer(world, job, event);
}

guint power_check_alarms(World *world, const Status *status)
{
    guint count = 0;

    for (guint i = 0; i < status->alarms->len; i++) {
        const char *text = status->alarms->pdata[i];
        g_autofree char *name = g_strndup(text, strcspn(text, ":"));
        int m = find_machine(world, name);

        if (m != NOBODY && !world->machines[m].put_to_sleep)
            fail(world, "alarm", "it still says: %s", text);
        count += m != NOBODY;
    }
    return count;
}
