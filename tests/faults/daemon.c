/* The fake daemon. It drives the controller as effects.h requires, and may crash within a step. */
#include "tests/faults/world.h"

Instant daemon_now(const FakeWorld *world)
{
    return (Instant){world->now_ms + world->daemon.clock_ms, world->now_ms + world->wall_ms, 0};
}

bool daemon_is_listening(const FakeWorld *world)
{
    return world->daemon.controller && world->now_ms >= world->daemon.stalled_ms;
}

bool daemon_sent(const FakeWorld *world, const FakeJob *job)
{
    return world->daemon.controller && job->process == world->daemon.process;
}

void daemon_crash(FakeWorld *world)
{
    FakeDaemon *daemon = &world->daemon;

    g_clear_pointer(&daemon->controller, controller_free);
    g_array_set_size(daemon->unstored, 0);
    daemon->deadline_ms = NOT_YET;
    daemon->stalled_ms = 0;
    daemon->store_failing = false;
    world->expected = world->stored_expected;
    job_add(world, random_between(world, 1, chance(world, 0.8) ? 3 * SECOND_MS : MINUTE_MS),
            daemon_start);
}

void daemon_start(FakeWorld *world, G_GNUC_UNUSED FakeJob *job)
{
    FakeDaemon *daemon = &world->daemon;
    g_autoptr(GArray) records = g_array_new(false, false, sizeof(Record));
    GHashTableIter iterator;
    void *key = NULL;
    void *value = NULL;

    g_hash_table_iter_init(&iterator, daemon->store);
    while (g_hash_table_iter_next(&iterator, &key, &value))
        g_array_append_val(records, ((Record){key, value, false}));
    for (int h = 0; h < world->host_count; h++)
        world->hosts[h].first_report_seq = NOT_YET;
    if (inject_fault(world, 0.2, "daemon's machine rebooted", "its monotonic clock starts again"))
        daemon->clock_ms = -world->now_ms;
    daemon->process++;
    world->acted_ms = world->now_ms; /* restored proposals get their full time again */
    daemon->controller = controller_new(world->config, daemon_now(world));
    trace(world, "* daemon starts");
    daemon_step(world, (Event){.type = EVENT_RESTORE, .records = records});
}

static void write_unstored(FakeWorld *world)
{
    FakeDaemon *daemon = &world->daemon;

    for (guint i = 0; i < daemon->unstored->len; i++) {
        Record *record = &g_array_index(daemon->unstored, Record, i);

        if (record->value)
            g_hash_table_replace(daemon->store, g_steal_pointer(&record->key),
                                 g_steal_pointer(&record->value));
        else
            g_hash_table_remove(daemon->store, record->key);
    }
    g_array_set_size(daemon->unstored, 0);
    world->stored_expected = world->expected;
}

static void retry_store(FakeWorld *world, FakeJob *job)
{
    if (!daemon_sent(world, job))
        return;
    if (world->now_ms < MAX(world->daemon.disk_full_ms, world->daemon.stalled_ms)) {
        job_then(world, job, 5 * SECOND_MS, retry_store);
        return;
    }
    write_unstored(world);
    world->daemon.store_failing = false;
    daemon_step(world, (Event){.type = EVENT_HOLD, .hold.kind = HOLD_STORE});
}

static void store(FakeWorld *world, GArray *records)
{
    FakeDaemon *daemon = &world->daemon;

    for (guint i = 0; i < records->len; i++) {
        Record *record = &g_array_index(records, Record, i);

        g_array_append_val(daemon->unstored, *record);
        *record = (Record){0};
    }
    if (records->len == 0 || daemon->store_failing)
        return;
    if (world->now_ms >= daemon->disk_full_ms) {
        write_unstored(world);
        return;
    }
    daemon->store_failing = true;
    job_add(world, 0, daemon_deliver)->event =
        (Event){.type = EVENT_HOLD, .hold.kind = HOLD_STORE, .hold.reason = "the disk is full"};
    job_add(world, 5 * SECOND_MS, retry_store);
}

void daemon_deliver(FakeWorld *world, FakeJob *job)
{
    if (!daemon_sent(world, job))
        return;
    if (daemon_is_listening(world))
        daemon_step(world, job->event);
    else
        job_then(world, job, world->daemon.stalled_ms - world->now_ms, daemon_deliver);
}

static void deliver_later(FakeWorld *world, int64_t delay_ms, Event event)
{
    if (event.type == EVENT_PROTECTED && event.protected.definitions)
        g_array_ref(event.protected.definitions);
    job_add(world, delay_ms, daemon_deliver)->event = event;
}

void daemon_answer(FakeWorld *world, const FakeJob *job, Event event)
{
    const char *subject = job->command->vm_name ? job->command->vm_name : job->command->to;

    event.id = job->command->id;

    /* The controller waits minutes for an answer on definitions, which would only prolong runs. */
    bool lost = !daemon_sent(world, job) || (event.type != EVENT_PROTECTED &&
                                             inject_fault(world, 0.03, "answer lost", subject));

    if (event.type == EVENT_CHECKED)
        world->vms[job->vm].check_lost = lost;
    if (lost)
        return;
    deliver_later(world, random_between(world, 0, 50), event);
    if (inject_fault(world, 0.03, "answer repeated", subject))
        deliver_later(world, random_between(world, 50, MINUTE_MS), event);
}

void daemon_result(FakeWorld *world, FakeJob *job, Result result)
{
    const char *error = job->error ? job->error : "it went wrong";

    if (job->command && !job->answered) {
        daemon_answer(world, job,
                      (Event){.type = EVENT_RESULT,
                              .result = result,
                              .error = result == RESULT_DONE ? NULL : error});
    }
    job->answered = true;
}

static void make_plan(FakeWorld *world, FakeJob *job)
{
    job->event = (Event){.type = EVENT_PLANNED,
                         .id = job->command->id,
                         .planned.plan =
                             planner_plan(job->command->plan.snapshot, job->command->plan.policy)};
    daemon_deliver(world, job);
}

static void refuse(FakeWorld *world, FakeJob *job)
{
    job->event = (Event){.type = EVENT_RESULT, .id = job->command->id, .result = RESULT_REFUSED};
    if (job->command->type == COMMAND_PROTECT)
        job->event = (Event){.type = EVENT_PROTECTED,
                             .id = job->command->id,
                             .protected.host = world->hosts[job->to].name,
                             .error = "the disk is full"};
    daemon_deliver(world, job);
}

/* Begins a command, unless the daemon process that sent it has died. */
static void begin(FakeWorld *world, FakeJob *job)
{
    static const FakeJobFunc first_steps[COMMAND_COUNT] = {
        [COMMAND_PLAN] = make_plan,
        [COMMAND_INSPECT] = libvirt_inspect,
        [COMMAND_ABORT] = libvirt_abort,
        [COMMAND_FINISH] = libvirt_finish,
        [COMMAND_POWER_OFF] = power_off,
        [COMMAND_POWER_ON] = power_on,
        [COMMAND_PROBE] = power_probe,
        [COMMAND_MEASURE] = libvirt_measure,
        [COMMAND_CHECK] = libvirt_check,
        [COMMAND_PING] = libvirt_ping,
        [COMMAND_READ_FENCE] = fence_read,
        [COMMAND_FENCE] = fence_cut,
        [COMMAND_PROTECT] = libvirt_protect,
        [COMMAND_UNDEFINE] = libvirt_undefine,
        [COMMAND_PREFLIGHT] = storage_preflight,
        [COMMAND_CREATE_VOLUMES] = storage_create_volumes,
        [COMMAND_DEFINE_SNAPSHOTS] = storage_define_snapshots,
        [COMMAND_REMOVE_VOLUME] = storage_remove_volume,
        [COMMAND_REFRESH_POOLS] = storage_refresh_pools,
    };

    if (daemon_sent(world, job))
        first_steps[job->command->type](world, job);
}

static void send_command(FakeWorld *world, Command *command)
{
    bool is_call = command->type == COMMAND_MIGRATE || command->type == COMMAND_START;
    bool refused = world->daemon.store_failing && command_needs_intent(command);
    bool slow = inject_fault(world, 0.04, "command slow", NULL);
    int64_t delay_ms = random_between(world, 0, slow ? (is_call ? 30 : 12) * SECOND_MS : 300);
    FakeJob *job = refused ? job_add(world, 0, refuse)
                           : job_add(world, delay_ms, is_call ? libvirt_call : begin);

    job->command = command;
    job->vm = find_vm(world, command->vm);
    job->from = find_host(world, command->from);
    job->to = find_host(world, command->to);
    if (refused)
        return;
    check_command(world, command);
    if (is_call)
        world->vms[job->vm].call = job;
    if (command->type == COMMAND_MIGRATE)
        job->mandatory =
            world->expected.causes[job->vm] == CAUSE_OPERATOR || world->expected.drained[job->from];

    /* An abort stops the daemon's own call directly if that has not yet been committed. */
    FakeJob *call = command->type == COMMAND_ABORT ? world->vms[job->vm].call : NULL;

    if (call && daemon_sent(world, call) && !call->committed)
        call->aborted = true;
}

static bool has_side_effects(const Effects *effects)
{
    for (guint i = 0; i < effects->commands->len; i++) {
        if (((const Command *)effects->commands->pdata[i])->type != COMMAND_PLAN)
            return true;
    }
    return effects->records->len > 0;
}

static bool crashes(FakeWorld *world, int point, const char *what)
{
    if (point == world->options.crash_at)
        count_event(world, what, "as asked");
    else if (!inject_fault(world, 0.008, what, "by chance"))
        return false;
    daemon_crash(world);
    return true;
}

static void trace_step(const FakeWorld *world, const GError *refusal)
{
    const GArray *notices = world->daemon.effects->notices;

    for (guint i = 0; i < notices->len; i++)
        trace(world, "%s", g_array_index(notices, Notice, i).text);
    if (refusal)
        trace(world, "refused: %s", refusal->message);
}

bool daemon_step(FakeWorld *world, Event event)
{
    FakeDaemon *daemon = &world->daemon;
    Effects *effects = daemon->effects;
    g_autoptr(GError) refusal = NULL;

    event.at = daemon_now(world);
    effects_reset(effects);
    controller_step(daemon->controller, &event, effects, &refusal);
    daemon->deadline_ms =
        effects->deadline_ms == NOT_YET ? NOT_YET : effects->deadline_ms - daemon->clock_ms;
    trace_step(world, refusal);

    int point = !world->faults_stopped && has_side_effects(effects) ? 2 * ++daemon->steps : 0;

    if (point && crashes(world, point, "crash before storing"))
        return false;
    check_step(world, &event, !refusal);
    store(world, effects->records);
    if (point && crashes(world, point + 1, "crash before sending"))
        return !refusal;
    for (guint i = 0; i < effects->commands->len; i++) {
        CommandType type = ((const Command *)effects->commands->pdata[i])->type;

        if (type != COMMAND_SAVE_PLAN)
            send_command(world, g_steal_pointer(&effects->commands->pdata[i]));
    }
    return !refusal;
}
