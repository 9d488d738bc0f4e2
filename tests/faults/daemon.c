/* Drives the controller as effects.h asks, and may crash between any two parts of a step. */
#include "tests/faults/world.h"

Instant daemon_now(const World *world)
{
    return (Instant){world->now_ms + world->daemon.clock_ms, world->now_ms + world->wall_ms, 0};
}

bool daemon_is_listening(const World *world)
{
    return world->daemon.controller && world->now_ms >= world->daemon.stalled_ms;
}

bool daemon_sent(const World *world, const Job *job)
{
    return world->daemon.controller && job->process == world->daemon.process;
}

void daemon_crash(World *world)
{
    Daemon *daemon = &world->daemon;

    g_clear_pointer(&daemon->controller, controller_free);
    g_array_set_size(daemon->unstored, 0);
    daemon->deadline_ms = NOT_YET;
    daemon->stalled_ms = 0;
    daemon->troubled = false;
    world->book = world->stored_book;
    job_add(world, roll(world, 1, chance(world, 0.8) ? 3 * SECOND_MS : MINUTE_MS), daemon_start);
}

void daemon_start(World *world, G_GNUC_UNUSED Job *job)
{
    Daemon *daemon = &world->daemon;
    g_autoptr(GArray) records = g_array_new(false, false, sizeof(Record));
    GHashTableIter iterator;
    void *key = NULL;
    void *value = NULL;

    g_hash_table_iter_init(&iterator, daemon->store);
    while (g_hash_table_iter_next(&iterator, &key, &value))
        g_array_append_val(records, ((Record){key, value, false}));
    for (int m = 0; m < world->machine_count; m++)
        world->machines[m].first_heard_turn = NOT_YET;
    if (strikes(world, 0.2, "daemon's machine rebooted", "its monotonic clock starts again"))
        daemon->clock_ms = -world->now_ms;
    daemon->process++;
    world->acted_ms = world->now_ms; /* the proposals that it inherits get their time afresh */
    daemon->controller = controller_new(world->config, daemon_now(world));
    trace(world, "* daemon starts");
    daemon_step(world, (Event){.type = EVENT_RESTORE, .records = records});
}

static void write_unstored(World *world)
{
    Daemon *daemon = &world->daemon;

    for (guint i = 0; i < daemon->unstored->len; i++) {
        Record *record = &g_array_index(daemon->unstored, Record, i);

        if (record->value)
            g_hash_table_replace(daemon->store, g_steal_pointer(&record->key),
                                 g_steal_pointer(&record->value));
        else
            g_hash_table_remove(daemon->store, record->key);
    }
    g_array_set_size(daemon->unstored, 0);
    world->stored_book = world->book;
}

static void retry_store(World *world, Job *job)
{
    if (!daemon_sent(world, job))
        return;
    if (world->now_ms < MAX(world->daemon.disk_full_ms, world->daemon.stalled_ms)) {
        job_then(world, job, 5 * SECOND_MS, retry_store);
        return;
    }
    write_unstored(world);
    world->daemon.troubled = false;
    daemon_step(world, (Event){.type = EVENT_HOLD, .hold = HOLD_STORE});
}

static void store(World *world, GArray *records)
{
    Daemon *daemon = &world->daemon;

    for (guint i = 0; i < records->len; i++) {
        Record *record = &g_array_index(records, Record, i);

        g_array_append_val(daemon->unstored, *record);
        *record = (Record){0};
    }
    if (records->len == 0 || daemon->troubled)
        return;
    if (world->now_ms >= daemon->disk_full_ms) {
        write_unstored(world);
        return;
    }
    daemon->troubled = true;
    job_add(world, 0, daemon_deliver)->event =
        (Event){.type = EVENT_HOLD, .hold = HOLD_STORE, .text = "the disk is full"};
    job_add(world, 5 * SECOND_MS, retry_store);
}

void daemon_deliver(World *world, Job *job)
{
    if (!daemon_sent(world, job))
        return;
    if (daemon_is_listening(world))
        daemon_step(world, job->event);
    else
        job_then(world, job, world->daemon.stalled_ms - world->now_ms, daemon_deliver);
}

void daemon_answer(World *world, const Job *job, Event event)
{
    const char *subject = job->command->vm_name ? job->command->vm_name : job->command->to;

    event.id = job->command->id;
    if (!daemon_sent(world, job) || strikes(world, 0.03, "answer lost", subject))
        return;
    job_add(world, roll(world, 0, 50), daemon_deliver)->event = event;
    if (strikes(world, 0.03, "answer repeated", subject))
        job_add(world, roll(world, 50, MINUTE_MS), daemon_deliver)->event = event;
}

void daemon_result(World *world, Job *job, Result result)
{
    if (job->command && !job->answered) {
        daemon_answer(world, job,
                      (Event){.type = EVENT_RESULT,
                              .result = result,
                              .text = result == RESULT_DONE ? NULL : "it went wrong"});
    }
    job->answered = true;
}

static void make_plan(World *world, Job *job)
{
    job->event = (Event){.type = EVENT_PLANNED,
                         .id = job->command->id,
                         .plan = planner_plan(job->command->snapshot, job->command->policy)};
    daemon_deliver(world, job);
}

static void refuse(World *world, Job *job)
{
    job->event = (Event){.type = EVENT_RESULT, .id = job->command->id, .result = RESULT_REFUSED};
    daemon_deliver(world, job);
}

/* A command that has not been committed dies with the daemon. */
static void begin(World *world, Job *job)
{
    static const JobFunc first_steps[] = {
        [COMMAND_PLAN] = make_plan,      [COMMAND_INSPECT] = libvirt_inspect,
        [COMMAND_ABORT] = libvirt_abort, [COMMAND_FINISH] = libvirt_finish,
        [COMMAND_POWER_OFF] = power_off, [COMMAND_POWER_ON] = power_on,
        [COMMAND_PROBE] = power_probe,   [COMMAND_MEASURE] = libvirt_measure,
    };

    if (daemon_sent(world, job))
        first_steps[job->command->type](world, job);
}

static void send_command(World *world, Command *command)
{
    bool is_call = command->type == COMMAND_MIGRATE || command->type == COMMAND_START;
    bool refused = world->daemon.troubled && command_needs_intent(command);
    bool slow = strikes(world, 0.04, "command slow", NULL);
    int64_t delay_ms = roll(world, 0, slow ? (is_call ? 30 : 12) * SECOND_MS : 300);
    Job *job = refused ? job_add(world, 0, refuse)
                       : job_add(world, delay_ms, is_call ? libvirt_call : begin);

    job->command = command;
    job->tenant = find_tenant(world, command->vm);
    job->from = find_machine(world, command->from);
    job->to = find_machine(world, command->to);
    if (refused)
        return;
    check_command(world, command);
    if (is_call)
        world->tenants[job->tenant].call = job;
    if (command->type == COMMAND_MIGRATE)
        job->pressing =
            world->book.causes[job->tenant] == CAUSE_OPERATOR || world->book.drained[job->from];

    /* The daemon's own calls are stopped from within. */
    Job *call = command->type == COMMAND_ABORT ? world->tenants[job->tenant].call : NULL;

    if (call && daemon_sent(world, call) && !call->committed)
        call->aborted = true;
}

static bool is_eventful(const Effects *effects)
{
    for (guint i = 0; i < effects->commands->len; i++) {
        if (((const Command *)effects->commands->pdata[i])->type != COMMAND_PLAN)
            return true;
    }
    return effects->records->len > 0;
}

static bool crashes(World *world, int point, const char *what)
{
    if (point == world->trial.crash_at)
        note(world, what, "as asked");
    else if (!strikes(world, 0.008, what, "by chance"))
        return false;
    daemon_crash(world);
    return true;
}

static void trace_step(const World *world, const GError *refusal)
{
    const GArray *notices = world->daemon.effects->notices;

    for (guint i = 0; i < notices->len; i++)
        trace(world, "%s", g_array_index(notices, Notice, i).text);
    if (refusal)
        trace(world, "refused: %s", refusal->message);
}

bool daemon_step(World *world, Event event)
{
    Daemon *daemon = &world->daemon;
    Effects *effects = daemon->effects;
    g_autoptr(GError) refusal = NULL;

    event.at = daemon_now(world);
    effects_reset(effects);
    controller_step(daemon->controller, &event, effects, &refusal);
    daemon->deadline_ms =
        effects->deadline_ms == NOT_YET ? NOT_YET : effects->deadline_ms - daemon->clock_ms;
    trace_step(world, refusal);

    int point = !world->calm && is_eventful(effects) ? 2 * ++daemon->steps : 0;

    if (point && crashes(world, point, "crash before storing"))
        return false;
    check_step(world, &event, !refusal);
    store(world, effects->records);
    if (point && crashes(world, point + 1, "crash before sending"))
        return !refusal;
    for (guint i = 0; i < effects->commands->len; i++) {
        CommandType type = ((const Command *)effects->commands->pdata[i])->type;

        if (type != COMMAND_KEEP_PLAN)
            send_command(world, g_steal_pointer(&effects->commands->pdata[i]));
    }
    return !refusal;
}
