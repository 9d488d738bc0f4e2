/*
 * The fake fence devices. A host's first is its BMC, which gives a UUID, and may be silent or lead
 * to another host. Its second is a power strip, which gives none.
 */
#include "tests/faults/world.h"

const char *const fence_paths[] = {"bmc", "strip"};

static bool is_bmc(const FakeJob *job)
{
    return g_str_equal(job->command->fence_path, fence_paths[0]);
}

/* The host that the job's device leads to now, or NULL if the device does not answer. */
static FakeHost *reach(FakeWorld *world, const FakeJob *job)
{
    FakeHost *host = &world->hosts[job->to];

    if (world->now_ms < host->cut_off_ms || (is_bmc(job) && world->now_ms < host->bmc_silent_ms))
        return NULL;
    if (is_bmc(job) && world->now_ms < host->bmc_swapped_ms)
        return &world->hosts[(job->to + 1) % world->host_count];
    return host;
}

void fence_read(FakeWorld *world, FakeJob *job)
{
    const FakeHost *machine = reach(world, job);
    Event event = {.type = EVENT_FENCE_READ,
                   .fence_read.host = world->hosts[job->to].name,
                   .fence_read.path = fence_paths[!is_bmc(job)],
                   .error = machine ? NULL : "the device does not answer"};

    if (machine) {
        event.fence_read.uuid = is_bmc(job) ? machine->name : NULL;
        event.fence_read.identified = is_bmc(job) && machine == &world->hosts[job->to];
        event.fence_read.reading =
            machine->state == FAKE_HOST_OFF ? POWER_READING_OFF : POWER_READING_ON;
    }
    daemon_answer(world, job, event);
}

static void read_back(FakeWorld *world, FakeJob *job)
{
    const FakeHost *host = &world->hosts[job->to];
    bool off = host->state == FAKE_HOST_OFF || world->options.without_fence;

    daemon_result(world, job, reach(world, job) == host && off ? RESULT_DONE : RESULT_FAILED);
}

static bool has_active_vms(const FakeWorld *world, const FakeHost *host)
{
    for (int v = 0; v < world->vm_count; v++) {
        if (host->domains[v].state != FAKE_INACTIVE)
            return true;
    }
    return false;
}

/* The request has been sent, so it takes effect even if the daemon has died since. */
static void cut(FakeWorld *world, FakeJob *job)
{
    FakeHost *host = &world->hosts[job->to];
    bool test = job->command->fence.test;

    if ((test || !world->options.without_fence) &&
        !inject_fault(world, 0.1, "fence device ignores the request", host->name)) {
        count_event(world, has_active_vms(world, host) ? "running host fenced" : "power cut",
                    host->name);
        power_lose(world, job->to);
        host->cut_seq = world->seq;
    }
    job_then(world, job, random_between(world, 0, 4 * SECOND_MS), read_back);
}

void fence_cut(FakeWorld *world, FakeJob *job)
{
    const FakeHost *host = &world->hosts[job->to];
    const FakeHost *machine = reach(world, job);

    if (!machine) {
        count_event(world, "fence meets a silent device", host->name);
        daemon_result(world, job, RESULT_FAILED);
    } else if (!g_str_equal(is_bmc(job) ? machine->name : "", job->command->fence.uuid)) {
        count_event(world, "fence meets a swapped BMC", host->name);
        daemon_result(world, job, RESULT_REFUSED);
    } else if (job->command->fence.test && (machine != host || !fake_host_answers(world, host) ||
                                            has_active_vms(world, host))) {
        daemon_result(world, job, RESULT_REFUSED);
    } else if (machine != host) {
        fail(world, "wrong machine", "%s is fenced in place of %s", machine->name, host->name);
    } else {
        job_then(world, job, random_between(world, 0, 2 * SECOND_MS), cut);
    }
}
