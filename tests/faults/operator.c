/* An operator who asks for anything at any time, and afterwards only lets placerd work. */
#include <string.h>

#include "tests/faults/world.h"

static const char *any_host(World *world)
{
    return world->machines[roll(world, 0, world->machine_count - 1)].name;
}

static void ask(World *world, const char *what, const char *subject, Event event)
{
    trace(world, "> %s %s", what, subject);
    if (daemon_step(world, event))
        note(world, what, NULL);
}

static void drain(World *world)
{
    const char *hosts[] = {any_host(world), NULL};

    ask(world, "drain", hosts[0],
        (Event){.type = EVENT_DRAIN, .hosts = hosts, .with_stopped = chance(world, 0.5)});
}

static void undrain(World *world)
{
    for (int m = 0; m < world->machine_count; m++) {
        const char *hosts[] = {world->machines[m].name, NULL};

        if (world->book.drained[m]) {
            ask(world, "undrain", hosts[0], (Event){.type = EVENT_UNDRAIN, .hosts = hosts});
            return;
        }
    }
}

static void pause_or_resume(World *world)
{
    if (!world->book.paused && chance(world, 0.5))
        ask(world, "pause", "", (Event){.type = EVENT_PAUSE});
    else if (chance(world, 0.5))
        ask(world, "accept silence", "", (Event){.type = EVENT_RESUME, .accept_silence = true});
    else
        ask(world, "resume", "", (Event){.type = EVENT_RESUME});
}

static void migrate(World *world)
{
    const VmSpec *vm = world->tenants[roll(world, 0, world->tenant_count - 1)].spec;
    const char *host = chance(world, 0.5) ? any_host(world) : NULL;

    ask(world, "migrate", vm->name, (Event){.type = EVENT_MIGRATE, .vm = vm->uuid, .host = host});
}

/* The id of an open operation that is, or is not, a proposal; or 0. */
static int64_t any_operation(World *world, bool proposed)
{
    g_autoptr(GPtrArray) operations = controller_operations(world->daemon.controller);
    guint first = (guint)roll(world, 0, operations->len);

    for (guint i = 0; i < operations->len; i++) {
        const OperationInfo *operation = operations->pdata[(first + i) % operations->len];

        if ((operation->stage == STAGE_PROPOSED) == proposed)
            return operation->id;
    }
    return 0;
}

static void decide(World *world, const char *what, EventType type)
{
    int64_t id = any_operation(world, type != EVENT_CANCEL);

    if (id != 0)
        ask(world, what, "", (Event){.type = type, .id = id});
}

static void cancel(World *world)
{
    decide(world, "cancel", EVENT_CANCEL);
}

void operator_cancel_move(World *world, Job *job)
{
    if (daemon_is_listening(world))
        ask(world, "cancel", tenant_name(world, job->tenant),
            (Event){.type = EVENT_CANCEL, .id = world->book.ids[job->tenant]});
}

static void reject(World *world)
{
    decide(world, "reject", EVENT_REJECT);
}

static void switch_host(World *world)
{
    static const char *const names[] = {"power on", "power off", "power test"};
    static const EventType types[] = {EVENT_POWER_ON, EVENT_POWER_OFF, EVENT_POWER_TEST};
    int64_t which = roll(world, 0, G_N_ELEMENTS(types) - 1);
    const char *host = any_host(world);

    ask(world, names[which], host, (Event){.type = types[which], .host = host});
}

static void submit_tenant(World *world, const char *what, int t)
{
    if (t == NOBODY)
        return;

    Tenant *tenant = &world->tenants[t];
    Submission submission = {
        .spec = tenant->spec,
        .xml = "<domain/>",
        .token = tenant->spec->name,
        .own_uuid = tenant->own_uuid,
        .cpu_used = tenant->cpu_used,
        .max_wait_ms = chance(world, 0.5) ? INT64_MAX : roll(world, 0, 2 * MINUTE_MS),
    };

    const Machine *last = &world->machines[world->machine_count - 1];

    tenant->untidy |= last->removed && domain_exists(&last->domains[t]);
    tenant->submitted = true;
    ask(world, what, tenant->spec->name, (Event){.type = EVENT_SUBMIT, .submission = &submission});
}

static void submit(World *world)
{
    int t = draw_tenant(world, NOBODY);

    if (t != NOBODY)
        world->tenants[t].own_uuid = chance(world, 0.5);
    if (t != NOBODY && chance(world, 0.25))
        draw_others_disk(world, t);
    submit_tenant(world, "submit", t);
}

/* A retry, or the XML of a guest that exists. The daemon gives a new UUID to XML that has none. */
static void submit_again(World *world)
{
    int t = world->tenant_count - 1 - (int)roll(world, 0, MIN(world->tenant_count - 1, 3));
    const Tenant *tenant = &world->tenants[t];

    submit_tenant(world, "submit again",
                  tenant->own_uuid ? t : draw_tenant(world, tenant->original));
}

static void withdraw(World *world)
{
    const char *name = tenant_name(world, world->tenant_count - 1);

    ask(world, "withdraw", name, (Event){.type = EVENT_WITHDRAW, .vm = name});
}

static void change_mode(World *world)
{
    Mode mode = world->config->mode == world->usual_mode && !world->calm
                    ? (Mode)roll(world, MODE_DRY_RUN, MODE_ACTIVE)
                    : world->usual_mode;

    note(world, "mode reloaded", mode_name(mode));
    set_mode(world, mode);
}

/* Nothing else ends such a migration, so without the alarm the cluster never settles. */
static void heed_alarm(World *world, Job *transfer)
{
    g_autoptr(Status) status = controller_status(world->daemon.controller, daemon_now(world));
    g_autofree char *words =
        g_strdup_printf("migrate %s from", tenant_name(world, transfer->tenant));

    for (guint i = 0; i < status->alarms->len; i++) {
        if (strstr(status->alarms->pdata[i], words) &&
            g_regex_match_simple("should have ended|has been paused", status->alarms->pdata[i], 0,
                                 0)) {
            note(world, "alarm about a wedged migration", "libvirt is restarted");
            transfer->aborted = true;
        }
    }
}

void operator_act(World *world, Job *job)
{
    static void (*const requests[])(World *) = {
        drain,  drain,  undrain,      undrain,      pause_or_resume, migrate,     migrate,
        cancel, cancel, reject,       switch_host,  switch_host,     switch_host, submit,
        submit, submit, submit_again, submit_again, withdraw,        change_mode,
    };
    bool impatient = world->calm || chance(world, 0.1);

    job_then(world, job, roll(world, 1, 12 * SECOND_MS), operator_act);
    if (!daemon_is_listening(world))
        return;
    for (int t = 0; t < world->tenant_count; t++) {
        if (world->tenants[t].transfer && world->tenants[t].transfer->wedged)
            heed_alarm(world, world->tenants[t].transfer);
    }
    if (impatient && world->config->mode != world->usual_mode)
        change_mode(world);
    else if (impatient && world->book.paused)
        pause_or_resume(world);
    else if (!world->calm && chance(world, 0.3))
        requests[roll(world, 0, G_N_ELEMENTS(requests) - 1)](world);
    else if (world->config->mode == MODE_APPROVE)
        decide(world, "approve", EVENT_APPROVE);
}
