/* Random numbers, the queue of jobs, tracing and look-ups for a run. */
#include "tests/faults/world.h"

#include <stdio.h>

int64_t random_between(FakeWorld *world, int64_t min, int64_t max)
{
    return min + g_rand_int_range(world->rng, 0, (int32_t)(max - min + 1));
}

bool chance(FakeWorld *world, double probability)
{
    return g_rand_double(world->rng) < probability;
}

void trace(const FakeWorld *world, const char *format, ...)
{
    va_list arguments;

    if (!world->options.trace)
        return;
    printf("%9.3f ", (double)world->now_ms / SECOND_MS);
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}

void count_event(FakeWorld *world, const char *what, const char *subject)
{
    size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(world->counts, what));

    g_hash_table_insert(world->counts, (char *)what, GSIZE_TO_POINTER(count + 1));
    if (subject)
        trace(world, "* %s: %s", what, subject);
}

bool inject_fault(FakeWorld *world, double probability, const char *what, const char *subject)
{
    if (world->faults_stopped || !chance(world, probability * world->fault_scale))
        return false;
    count_event(world, what, subject);
    return true;
}

void fail(FakeWorld *world, const char *check, const char *format, ...)
{
    va_list arguments;

    if (world->failure)
        return;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    world->failure =
        g_strdup_printf("[%s] at %.3f s, %s", check, (double)world->now_ms / SECOND_MS, text);
}

void job_then(FakeWorld *world, FakeJob *job, int64_t delay_ms, FakeJobFunc run)
{
    GList *before = world->jobs.tail;

    job->run = run;
    job->at_ms = world->now_ms + delay_ms;
    while (before && ((const FakeJob *)before->data)->at_ms > job->at_ms)
        before = before->prev;
    g_queue_insert_after_link(&world->jobs, before, &job->link);
}

FakeJob *job_add(FakeWorld *world, int64_t delay_ms, FakeJobFunc run)
{
    FakeJob *job = g_new(FakeJob, 1);

    *job = (FakeJob){.link.data = job,
                     .process = world->daemon.process,
                     .vm = NO_INDEX,
                     .from = NO_INDEX,
                     .to = NO_INDEX,
                     .seq = world->seq};
    job_then(world, job, delay_ms, run);
    return job;
}

void job_free(FakeJob *job)
{
    command_free(job->command);
    if (job->event.type == EVENT_PLANNED)
        plan_unref(job->event.planned.plan);
    if (job->event.type == EVENT_REPORT)
        report_free((Report *)job->event.reported.report);
    if (job->event.type == EVENT_PROTECTED)
        g_clear_pointer(&job->event.protected.definitions, g_array_unref);
    g_free(job);
}

int find_host(const FakeWorld *world, const char *name)
{
    for (int h = 0; name && h < world->host_count; h++) {
        if (g_str_equal(world->hosts[h].name, name))
            return h;
    }
    return NO_INDEX;
}

int find_vm(const FakeWorld *world, const char *uuid)
{
    for (int v = 0; uuid && v < world->vm_count; v++) {
        if (g_str_equal(world->vms[v].spec->uuid, uuid))
            return v;
    }
    return NO_INDEX;
}

const char *fake_vm_name(const FakeWorld *world, int vm)
{
    return world->vms[vm].spec->name;
}

int count_running(const FakeWorld *world, int vm)
{
    int count = 0;

    for (int h = 0; h < world->host_count; h++)
        count += world->hosts[h].domains[vm].state == FAKE_RUNNING;
    return count;
}

bool has_pending_call(const FakeWorld *world, int vm)
{
    const FakeJob *call = world->vms[vm].call;

    return call && !call->foreign &&
           (call->committed || (daemon_sent(world, call) && !call->aborted));
}
