/* Dice, the agenda, and keeping track of a run. */
#include "tests/faults/world.h"

#include <stdio.h>

int64_t roll(World *world, int64_t least, int64_t most)
{
    return least + g_rand_int_range(world->dice, 0, (int32_t)(most - least + 1));
}

bool chance(World *world, double probability)
{
    return g_rand_double(world->dice) < probability;
}

void trace(const World *world, const char *format, ...)
{
    va_list arguments;

    if (!world->trial.trace)
        return;
    printf("%9.3f ", (double)world->now_ms / SECOND_MS);
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}

void note(World *world, const char *what, const char *subject)
{
    size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(world->tally, what));

    g_hash_table_insert(world->tally, (char *)what, GSIZE_TO_POINTER(count + 1));
    if (subject)
        trace(world, "* %s: %s", what, subject);
}

bool strikes(World *world, double probability, const char *what, const char *subject)
{
    if (world->calm || !chance(world, probability * world->hostility))
        return false;
    note(world, what, subject);
    return true;
}

void fail(World *world, const char *check, const char *format, ...)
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

void job_then(World *world, Job *job, int64_t delay_ms, JobFunc run)
{
    GList *before = world->agenda.tail;

    job->run = run;
    job->at_ms = world->now_ms + delay_ms;
    while (before && ((const Job *)before->data)->at_ms > job->at_ms)
        before = before->prev;
    g_queue_insert_after_link(&world->agenda, before, &job->link);
}

Job *job_add(World *world, int64_t delay_ms, JobFunc run)
{
    Job *job = g_new(Job, 1);

    *job = (Job){.link.data = job,
                 .process = world->daemon.process,
                 .tenant = NOBODY,
                 .from = NOBODY,
                 .to = NOBODY,
                 .turn = world->turn};
    job_then(world, job, delay_ms, run);
    return job;
}

void job_free(Job *job)
{
    command_free(job->command);
    g_clear_pointer(&job->event.plan, plan_unref);
    if (job->event.report)
        report_free((Report *)job->event.report);
    g_free(job);
}

int find_machine(const World *world, const char *name)
{
    for (int m = 0; name && m < world->machine_count; m++) {
        if (g_str_equal(world->machines[m].name, name))
            return m;
    }
    return NOBODY;
}

int find_tenant(const World *world, const char *uuid)
{
    for (int t = 0; uuid && t < world->tenant_count; t++) {
        if (g_str_equal(world->tenants[t].spec->uuid, uuid))
            return t;
    }
    return NOBODY;
}

const char *tenant_name(const World *world, int tenant)
{
    return world->tenants[tenant].spec->name;
}

int count_running(const World *world, int tenant)
{
    int count = 0;

    for (int m = 0; m < world->machine_count; m++)
        count += world->machines[m].domains[tenant].state == FAKE_RUNNING;
    return count;
}

bool is_called_for(const World *world, int tenant)
{
    const Job *call = world->tenants[tenant].call;

    return call && !call->foreign &&
           (call->committed || (daemon_sent(world, call) && !call->aborted));
}
