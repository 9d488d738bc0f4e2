#include "sim/failures.h"

static SimHost *host_of(const Hypervisor *hypervisor, const Failure *failure)
{
    return &hypervisor->world->hosts[failure->host];
}

static void begin(void *hypervisor, void *subject)
{
    const Failure *failure = subject;

    hypervisor_set_failure(hypervisor, host_of(hypervisor, failure), failure->type);
}

static void end(void *hypervisor, void *failure)
{
    hypervisor_set_failure(hypervisor, host_of(hypervisor, failure), FAILURE_NONE);
}

static void request(Hypervisor *hypervisor, EventType type, const SimHost *host, bool confirm_down)
{
    link_send(hypervisor->link, (Message){.event = {.type = type,
                                                    .request.host = host->initial->spec->name,
                                                    .request.confirm_down = confirm_down}});
}

static void recover(void *hypervisor, void *subject)
{
    const Failure *failure = subject;

    request(hypervisor, EVENT_RECOVER, host_of(hypervisor, failure), failure->confirm_down);
}

/* Once a step, since a host may be fenced after its failure, and placerd may refuse the request. */
static void power_on_repaired_hosts(void *context, G_GNUC_UNUSED void *subject)
{
    Hypervisor *hypervisor = context;
    const World *world = hypervisor->world;

    for (int i = 0; i < world->workload->cluster->host_count; i++) {
        if (world->hosts[i].fenced && world->hosts[i].failure == FAILURE_NONE)
            request(hypervisor, EVENT_POWER_ON, &world->hosts[i], false);
    }
    timer_queue_add(world->timers, world->timers->now_ms + world->workload->step_ms,
                    power_on_repaired_hosts, hypervisor, NULL, NULL);
}

static void schedule(Hypervisor *hypervisor, Failure *failure, int64_t delay_ms, TimerFunc func)
{
    if (delay_ms != FOREVER)
        timer_queue_add(hypervisor->world->timers, failure->at_ms + delay_ms, func, hypervisor,
                        failure, NULL);
}

void failures_schedule(Hypervisor *hypervisor)
{
    const GArray *failures = hypervisor->world->workload->failures;

    for (guint i = 0; i < failures->len; i++) {
        Failure *failure = &g_array_index(failures, Failure, i);

        schedule(hypervisor, failure, 0, begin);
        schedule(hypervisor, failure, failure->length_ms, end);
        schedule(hypervisor, failure, failure->recover_ms, recover);
    }
    if (failures->len > 0)
        power_on_repaired_hosts(hypervisor, NULL);
}
