/* The fake libvirt's part in recovery: boot stamps, the hook, and the commands on definitions. */
#include "tests/faults/world.h"

bool hook_allows(FakeWorld *world, const FakeHost *host, const char *stamp)
{
    if (!stamp || !host->has_hook || world->options.without_hook ||
        g_str_equal(stamp, host->facts->boot_id))
        return true;
    count_event(world, "hook refuses a start", host->name);
    return false;
}

bool hook_start(FakeWorld *world, int h, int v)
{
    const FakeDomain *domain = &world->hosts[h].domains[v];

    if (!hook_allows(world, &world->hosts[h], domain->stamp))
        return false;
    world->vms[v].may_run_twice |= domain->left_unguarded;
    world->vms[v].tampered |= domain->left_unguarded;
    libvirt_activate(world, h, v, FAKE_RUNNING);
    return true;
}

static void answer_ping(FakeWorld *world, FakeJob *job)
{
    const FakeHost *host = &world->hosts[job->to];

    daemon_answer(world, job,
                  (Event){.type = EVENT_PINGED,
                          .probed.host = host->name,
                          .probed.libvirt_answers = fake_host_answers(world, host)});
}

void libvirt_ping(FakeWorld *world, FakeJob *job)
{
    bool answers = fake_host_answers(world, &world->hosts[job->to]);

    job_then(world, job, answers ? 0 : random_between(world, 0, 10 * SECOND_MS), answer_ping);
}

static Definition run_task(FakeWorld *world, const FakeJob *job, const DefinitionTask *task)
{
    int v = find_vm(world, task->uuid);
    FakeHost *host = &world->hosts[job->to];
    FakeDomain *domain = &host->domains[v];
    Definition definition = {.uuid = g_strdup(task->uuid)};

    if (!domain_exists(domain) || inject_fault(world, 0.03, "definition refused", host->name)) {
        definition.error = g_strdup("it went wrong");
        return definition;
    }
    if (task->stamp != STAMP_KEEP)
        domain->stamp = task->stamp == STAMP_SET ? g_intern_string(job->command->boot_id) : NULL;
    if (task->start && domain->state == FAKE_INACTIVE) {
        definition.started = hook_start(world, job->to, v);
        definition.error = definition.started ? NULL : g_strdup("the hook refuses");
        world->vms[v].disturbed = true;
        if (definition.started)
            count_event(world, "guest given back after a boot", fake_vm_name(world, v));
    }
    if (task->fetch && !definition.error) {
        definition.xml = domain->defined ? g_strdup("<domain/>") : NULL;
        definition.problem = domain->defined ? NULL : g_strdup("is transient");
    }
    return definition;
}

/* A frozen libvirtd does the work when it recovers, unless its host has lost power meanwhile. */
static void run_tasks(FakeWorld *world, FakeJob *job)
{
    const FakeHost *host = &world->hosts[job->to];
    const GArray *tasks = job->command->protect.tasks;
    bool connected = job->committed && fake_host_is_up(host);

    if (connected && world->now_ms < host->frozen_ms) {
        job_then(world, job, SECOND_MS, run_tasks);
        return;
    }

    g_autoptr(GArray) definitions = connected ? definition_array_new() : NULL;
    Event event = {.type = EVENT_PROTECTED,
                   .protected = {.host = host->name, .definitions = definitions},
                   .error = connected ? NULL : "no answer"};

    if (connected && job->command->protect.try_hook)
        event.protected.hook = host->has_hook ? HOOK_WORKS : HOOK_MISSING;
    for (guint i = 0; connected && i < tasks->len; i++) {
        Definition definition = run_task(world, job, &g_array_index(tasks, DefinitionTask, i));

        g_array_append_val(definitions, definition);
    }
    daemon_answer(world, job, event);
}

void libvirt_protect(FakeWorld *world, FakeJob *job)
{
    job->committed = fake_host_answers(world, &world->hosts[job->to]);
    job_then(world, job, random_between(world, 0, SECOND_MS), run_tasks);
}

void libvirt_undefine(FakeWorld *world, FakeJob *job)
{
    FakeHost *host = &world->hosts[job->from];
    FakeHost *owner = job->to == NO_INDEX ? NULL : &world->hosts[job->to];

    if (!fake_host_answers(world, host) || host->domains[job->vm].state != FAKE_INACTIVE ||
        (owner && (!fake_host_answers(world, owner) || !owner->domains[job->vm].defined)))
        return;
    if (host->domains[job->vm].snapshots && !owner)
        return;
    if (owner)
        owner->domains[job->vm].snapshots |= host->domains[job->vm].snapshots;
    count_event(world, "stale definition removed", fake_vm_name(world, job->vm));
    host->domains[job->vm] = (FakeDomain){0};
}
