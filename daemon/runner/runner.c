/* A CommandDriver lists up to three steps. Each is a job in the lane of the host that it calls. */
#include "daemon/runner/runner.h"

#include "base/units.h"
#include "daemon/runner/power_jobs.h"
#include "daemon/runner/recovery_jobs.h"
#include "daemon/runner/storage_jobs.h"
#include "daemon/runner/vm_jobs.h"

#define MAX_THREADS 512
#define MAX_THREADS_PER_LANE 4
#define READ_MS (12 * SECOND_MS)
#define BEGIN_MS (30 * SECOND_MS)
#define SEARCH_MS (2 * MINUTE_MS) /* to look at every definition and volume of a host */
#define PROGRESS_MS 500
#define CLOSE_GRACE_MS 500
#define MAX_STEPS 3

typedef enum {
    SIDE_FROM,
    SIDE_TO,
} Side;

typedef enum {
    ACCESS_READS,
    ACCESS_BEGINS,    /* Begins a change, or at least needs a read-write connection. */
    ACCESS_COMPLETES, /* Completes or aborts a change that has begun. */
} CommandAccess;

typedef struct {
    JobWork *work;
    Side side;
    const char *lane; /* a prefix for the host's name; NULL for no lane */
    int64_t timeout_ms;
    bool always; /* It only reads, and runs after a failure too. */
} JobStep;

typedef struct Run Run;

typedef struct {
    CommandAccess access;
    JobStep steps[MAX_STEPS];
    void (*answer)(const Run *run);
    bool (*shortcut)(Runner *, const Command *); /* Optional. True if no job is needed. */
    void (*prepare)(Run *run);                   /* Optional. Runs before the first step. */
} CommandDriver;

/* One command under way. The loop holds a reference, and so does the job of each step. */
struct Run {
    CommandContext context; /* First, because the jobs are given a pointer to the Run. */
    Runner *runner;
    const CommandDriver *driver;
    Lease *lease; /* or NULL */
    int step;
    Job *job;
    bool succeeded[MAX_STEPS];
    char *problems[MAX_STEPS];
    Result result;
};

struct Runner {
    uv_timer_t progress; /* First, so that closing it frees the struct. */
    RunnerAnswer answer;
    void *data;
    Workers *workers;
    PowerCancel *cancel;
    Lease *lease;          /* or NULL */
    GPtrArray *migrations; /* of Run */
    GPtrArray *aborts;     /* of Run */
    bool has_acted;
    bool closing;
};

static void send_event(const Run *run, Event event)
{
    event.id = run->context.command->id;
    run->runner->answer(run->runner->data, &event);
}

static const char *first_problem(const Run *run)
{
    for (int step = 0; step < MAX_STEPS; step++) {
        if (run->problems[step])
            return run->problems[step];
    }
    return NULL;
}

static Run *find_run(const GPtrArray *runs, const char *vm)
{
    for (unsigned i = 0; i < runs->len; i++) {
        Run *run = runs->pdata[i];
        if (g_str_equal(run->context.command->vm, vm))
            return run;
    }
    return NULL;
}

static void answer_result(const Run *run)
{
    send_event(run,
               (Event){.type = EVENT_RESULT, .result = run->result, .error = first_problem(run)});
}

/* The two inspections are the command's last steps. */
static void answer_inspected(const Run *run)
{
    const CommandContext *context = &run->context;
    const Run *moving = find_run(run->runner->migrations, context->command->vm);
    int source_step = context->command->type == COMMAND_INSPECT ? 0 : 1;
    Event event = {.type = EVENT_INSPECTED, .error = first_problem(run)};
    if (!context->command->from)
        event.inspected.source.state = DOMAIN_ABSENT;
    if (run->succeeded[source_step]) {
        event.inspected.source = context->source;
        event.inspected.source.busy |= moving && migration_is_sending(moving->context.migration);
    }
    if (run->succeeded[source_step + 1])
        event.inspected.target = context->target;
    if (!event.error)
        event.inspected.manifest = context->manifest;
    send_event(run, event);
}

static void answer_volume(const Run *run)
{
    Event event = {.type = EVENT_VOLUME, .error = first_problem(run)};
    if (run->succeeded[0])
        event.volume = run->context.volume;
    send_event(run, event);
}

static void log_refresh(const Run *run)
{
    if (first_problem(run))
        log_debug("cannot refresh the pools of %s: %s", run->context.command->to,
                  first_problem(run));
}

static void answer_probed(const Run *run)
{
    send_event(run, (Event){.type = EVENT_PROBED,
                            .probed.host = run->context.command->to,
                            .probed.reading =
                                run->succeeded[0] ? run->context.reading : POWER_READING_UNKNOWN,
                            .probed.libvirt_answers = run->succeeded[1],
                            .error = run->problems[0]});
}

static void answer_measured(const Run *run)
{
    const Command *command = run->context.command;
    if (run->succeeded[0])
        send_event(run, (Event){.type = EVENT_MEASURED,
                                .measured.vm = command->vm,
                                .measured.dirty_bytes_per_s = run->context.dirty_bytes_per_s});
    else
        log_debug("no dirty rate for %s: %s", command->vm, first_problem(run));
}

static void answer_checked(const Run *run)
{
    send_event(run, (Event){.type = EVENT_CHECKED,
                            .checked.vm = run->context.command->vm,
                            .checked.refusal = run->succeeded[0] ? run->context.refusal : NULL,
                            .error = first_problem(run)});
}

static void answer_pinged(const Run *run)
{
    send_event(run, (Event){.type = EVENT_PINGED,
                            .probed.host = run->context.command->to,
                            .probed.libvirt_answers = run->succeeded[0]});
}

static void answer_fence_read(const Run *run)
{
    const CommandContext *context = &run->context;
    Event event = {.type = EVENT_FENCE_READ,
                   .fence_read.host = context->command->to,
                   .fence_read.path = context->command->fence_path,
                   .error = first_problem(run)};
    if (run->succeeded[0]) {
        event.fence_read.uuid = context->uuid;
        event.fence_read.identified = context->identified;
        event.fence_read.reading = context->reading;
    }
    send_event(run, event);
}

static void answer_protected(const Run *run)
{
    const CommandContext *context = &run->context;
    Event event = {.type = EVENT_PROTECTED,
                   .protected.host = context->command->to,
                   .error = first_problem(run)};
    if (run->succeeded[0]) {
        event.protected.hook = context->hook;
        event.protected.hook_error = context->hook_error;
        event.protected.definitions = context->definitions;
    }
    send_event(run, event);
}

static void log_undefine(const Run *run)
{
    const Command *command = run->context.command;
    if (first_problem(run))
        log_about(LEVEL_WARNING, command->from, command->vm_name,
                  "cannot remove the stale definition of %s from %s: %s", command->vm_name,
                  command->from, first_problem(run));
    else
        log_about(LEVEL_INFO, command->from, command->vm_name,
                  "removed the stale definition of %s from %s", command->vm_name, command->from);
}

static void log_abort(const Run *run)
{
    const Command *command = run->context.command;
    if (first_problem(run))
        log_about(LEVEL_WARNING, command->from, command->vm_name,
                  "cannot abort the migration of %s: %s",
                  command->vm_name ? command->vm_name : command->vm, first_problem(run));
}

static void run_clear(void *data)
{
    Run *run = data;
    g_clear_pointer(&run->context.migration, migration_free);
    manifest_unref(run->context.manifest);
    volume_status_clear(&run->context.volume);
    g_free(run->context.refusal);
    g_free(run->context.uuid);
    g_free(run->context.hook_error);
    g_clear_pointer(&run->context.definitions, g_array_unref);
    command_free(run->context.command);
    daemon_config_unref(run->context.config);
    g_clear_pointer(&run->lease, lease_unref);
    for (int step = 0; step < MAX_STEPS; step++)
        g_free(run->problems[step]);
}

static void run_unref(void *run)
{
    g_atomic_rc_box_release_full(run, run_clear);
}

static void finish_run(Run *run)
{
    g_ptr_array_remove(run->runner->migrations, run);
    g_ptr_array_remove(run->runner->aborts, run);
    if (!run->runner->closing)
        run->driver->answer(run);
    run_unref(run);
}

static void fail_step(Run *run, Result result, const char *problem)
{
    run->problems[run->step] = g_strdup(problem);
    run->result = run->succeeded[0] ? RESULT_FAILED : result;
}

static void refuse_unknown_host(Run *run, const char *host)
{
    g_autofree char *problem = g_strdup_printf("%s is no longer in the configuration", host);
    fail_step(run, RESULT_REFUSED, problem);
}

static bool has_step(const Run *run)
{
    return !run->runner->closing && run->step < MAX_STEPS && run->driver->steps[run->step].work;
}

/* A command that only reads continues after a failed step. */
static bool is_skipped(const Run *run, const JobStep *step)
{
    return run->result != RESULT_DONE && run->driver->access != ACCESS_READS && !step->always;
}

static void on_step_done(void *data, Result result, const GError *error);

static void submit_step(Run *run, const JobStep *step, const char *host)
{
    g_autofree char *lane = step->lane ? g_strconcat(step->lane, host, NULL) : NULL;
    run->job =
        workers_submit(run->runner->workers, &(JobSpec){.lane = lane,
                                                        .timeout_ms = step->timeout_ms,
                                                        .lease = run->lease,
                                                        .work = step->work,
                                                        .done = on_step_done,
                                                        .release = run_unref,
                                                        .data = g_atomic_rc_box_acquire(run)});
}

static void advance(Run *run)
{
    for (; has_step(run); run->step++) {
        const JobStep *step = &run->driver->steps[run->step];
        if (is_skipped(run, step))
            continue;
        bool from = step->side == SIDE_FROM;
        const char *host = from ? run->context.command->from : run->context.command->to;
        if (from ? run->context.from : run->context.to) {
            submit_step(run, step, host);
            return;
        }
        if (host)
            refuse_unknown_host(run, host);
    }
    finish_run(run);
}

static void on_step_done(void *data, Result result, const GError *error)
{
    Run *run = data;

    /* A migration commits before it sends files, which leaves the VM as it is. */
    if (run->context.command->type == COMMAND_MIGRATE &&
        !migration_has_touched_vm(run->context.migration))
        result = RESULT_REFUSED;
    if (error)
        fail_step(run, result, error->message);
    run->succeeded[run->step++] = !error;
    advance(run);
}

static void on_progress(uv_timer_t *timer)
{
    Runner *runner = timer->data;
    /* An answer may end a migration, and so shorten the array. */
    for (unsigned i = 0; i < runner->migrations->len; i++) {
        Run *run = g_atomic_rc_box_acquire(runner->migrations->pdata[i]);
        MigrationProgress progress = migration_progress(run->context.migration);
        if (progress.total_bytes > 0)
            send_event(run, (Event){.type = EVENT_PROGRESS, .progress = progress});
        run_unref(run);
    }
    if (runner->migrations->len == 0)
        uv_timer_stop(timer);
}

static void describe_migration(Run *run)
{
    CommandContext *context = &run->context;
    const Command *command = context->command;
    if (!context->from || !context->to) {
        refuse_unknown_host(run, context->from ? command->to : command->from);
        return;
    }

    /* Only what a manifest lists is copied. */
    bool copy_storage = command->type == COMMAND_PREFLIGHT ? command->migrate.copy_storage
                                                           : command->migrate.manifest != NULL;
    context->migration = migration_new(&(MigrationSpec){
        .request = {command->vm, command->migrate.offline, command->migrate.persistent,
                    command->migrate.settings, command->migrate.optional, copy_storage},
        .source_uri = context->from->uri,
        .target_uri = context->to->uri,
        .peer_uri = context->to->peer_uri,
        .address = context->to->migration_address,
        .qemu_tls = command->migrate.qemu_tls,
        .manifest = command->migrate.manifest,
        .incoming = command->migrate.incoming,
    });
}

static void add_migration(Run *run)
{
    describe_migration(run);
    if (!run->context.migration)
        return;
    g_ptr_array_add(run->runner->migrations, run);
    if (!uv_is_active((uv_handle_t *)&run->runner->progress))
        uv_timer_start(&run->runner->progress, on_progress, PROGRESS_MS, PROGRESS_MS);
}

/* False if this process runs neither the migration nor an abort of it, as after a restart. */
static bool abort_own_migration(Runner *runner, const Command *command)
{
    Run *run = find_run(runner->migrations, command->vm);
    if (run && !job_withdraw(run->job, "it was stopped before it began"))
        migration_abort(run->context.migration);
    return run || find_run(runner->aborts, command->vm);
}

static void add_abort(Run *run)
{
    g_ptr_array_add(run->runner->aborts, run);
}

#define LIBVIRT "libvirt on "
#define DEFINITIONS "the definitions on "
#define POWER "the power control of "
#define STORAGE "the storage of "
#define INSPECTIONS                                                                                \
    {vm_job_inspect_source, SIDE_FROM, LIBVIRT, READ_MS, true},                                    \
    {                                                                                              \
        vm_job_inspect_target, SIDE_TO, LIBVIRT, READ_MS, true                                     \
    }

/*
 * The source is inspected before the target, so that a VM that migrates meanwhile is seen on at
 * least one. The steps of a migration have no lane, because the controller limits them. Checking
 * and measuring can wait, and an abort takes seconds, so both stay out of the host's main lane.
 */
static const CommandDriver command_drivers[COMMAND_COUNT] = {
    [COMMAND_INSPECT] = {ACCESS_READS, {INSPECTIONS}, .answer = answer_inspected},
    [COMMAND_PREFLIGHT] = {ACCESS_BEGINS,
                           {{vm_job_preflight, SIDE_FROM, NULL, BEGIN_MS}, INSPECTIONS},
                           .answer = answer_inspected,
                           .prepare = describe_migration},
    [COMMAND_CREATE_VOLUMES] = {ACCESS_BEGINS,
                                {{storage_job_create_volumes, SIDE_TO, NULL, BEGIN_MS},
                                 INSPECTIONS},
                                .answer = answer_inspected},
    [COMMAND_CHECK] = {ACCESS_BEGINS,
                       {{vm_job_check, SIDE_FROM, "the guests of ", BEGIN_MS}},
                       .answer = answer_checked},
    [COMMAND_MIGRATE] = {ACCESS_BEGINS,
                         {{vm_job_migrate, SIDE_FROM, NULL, BEGIN_MS}},
                         .answer = answer_result,
                         .prepare = add_migration},
    [COMMAND_ABORT] = {ACCESS_COMPLETES,
                       {{vm_job_abort, SIDE_FROM, "the migrations from ", BEGIN_MS}},
                       .answer = log_abort,
                       .shortcut = abort_own_migration,
                       .prepare = add_abort},
    [COMMAND_START] = {ACCESS_BEGINS,
                       {{vm_job_start, SIDE_TO, "QEMU on ", BEGIN_MS}},
                       .answer = answer_result},
    [COMMAND_FINISH] = {ACCESS_COMPLETES,
                        {{vm_job_define_on_target, SIDE_TO, LIBVIRT, BEGIN_MS},
                         {vm_job_undefine_on_source, SIDE_FROM, LIBVIRT, BEGIN_MS}},
                        .answer = answer_result},
    [COMMAND_MEASURE] = {ACCESS_BEGINS,
                         {{vm_job_measure, SIDE_FROM, "the guests of ", BEGIN_MS}},
                         .answer = answer_measured},
    [COMMAND_POWER_OFF] = {ACCESS_BEGINS,
                           {{power_job_off, SIDE_TO, LIBVIRT, POWER_CHECK_MS}},
                           .answer = answer_result},
    [COMMAND_POWER_ON] = {ACCESS_BEGINS,
                          {{power_job_on, SIDE_TO, POWER, BEGIN_MS}},
                          .answer = answer_result},
    [COMMAND_PROBE] = {ACCESS_READS,
                       {{power_job_read, SIDE_TO, POWER, READ_MS},
                        {power_job_ping_libvirt, SIDE_TO, LIBVIRT, READ_MS}},
                       .answer = answer_probed},
    [COMMAND_PING] = {ACCESS_READS,
                      {{recovery_job_ping, SIDE_TO, "the pings of ", READ_MS}},
                      .answer = answer_pinged},
    [COMMAND_READ_FENCE] = {ACCESS_READS,
                            {{recovery_job_read_fence, SIDE_TO, POWER, BEGIN_MS}},
                            .answer = answer_fence_read},
    [COMMAND_FENCE] = {ACCESS_BEGINS,
                       {{recovery_job_fence, SIDE_TO, "the fence of ", POWER_CHECK_MS}},
                       .answer = answer_result},
    [COMMAND_PROTECT] = {ACCESS_BEGINS,
                         {{recovery_job_protect, SIDE_TO, DEFINITIONS, BEGIN_MS}},
                         .answer = answer_protected},
    [COMMAND_UNDEFINE] = {ACCESS_BEGINS,
                          {{recovery_job_undefine, SIDE_FROM, DEFINITIONS, BEGIN_MS}},
                          .answer = log_undefine},
    [COMMAND_DEFINE_SNAPSHOTS] = {ACCESS_COMPLETES,
                                  {{storage_job_define_snapshots, SIDE_TO, DEFINITIONS, BEGIN_MS}},
                                  .answer = answer_result},
    [COMMAND_REMOVE_VOLUME] = {ACCESS_BEGINS,
                               {{storage_job_remove_volume, SIDE_TO, STORAGE, SEARCH_MS}},
                               .answer = answer_volume},
    [COMMAND_REFRESH_POOLS] = {ACCESS_BEGINS,
                               {{storage_job_refresh_pools, SIDE_TO, STORAGE, BEGIN_MS}},
                               .answer = log_refresh},
};

static bool mode_allows(Runner *runner, Mode mode, CommandAccess access)
{
    if (access == ACCESS_READS)
        return true;
    if (mode == MODE_DRY_RUN)
        return access == ACCESS_COMPLETES && runner->has_acted;
    runner->has_acted = true;
    return true;
}

/* Prefers the addresses that the operation began with to those of the current configuration. */
static const HostAccess *find_access(CommandContext *context, Side side)
{
    const Command *command = context->command;
    char *name = side == SIDE_FROM ? command->from : command->to;
    char *uri = side == SIDE_FROM ? command->from_uri : command->to_uri;
    if (!name)
        return NULL;

    const HostAccess *access =
        command->config ? g_hash_table_lookup(command->config->access, name) : NULL;
    if (!access)
        access = daemon_config_host(context->config, name);
    context->stored[side] = (HostAccess){.name = name, .uri = uri, .peer_uri = uri};
    return access || !uri ? access : &context->stored[side];
}

void runner_run(Runner *runner, DaemonConfig *config, Command *command)
{
    const CommandDriver *driver = &command_drivers[command->type];
    g_assert(command->type < G_N_ELEMENTS(command_drivers) && driver->answer);
    if (driver->shortcut && driver->shortcut(runner, command)) {
        command_free(command);
        return;
    }
    Run *run = g_atomic_rc_box_new0(Run);
    run->runner = runner;
    run->lease = runner->lease ? lease_ref(runner->lease) : NULL;
    run->driver = driver;
    run->context = (CommandContext){
        .command = command,
        .config = daemon_config_ref(config),
        .cancel = runner->cancel,
    };
    run->context.from = find_access(&run->context, SIDE_FROM);
    run->context.to = find_access(&run->context, SIDE_TO);

    if (!mode_allows(runner, config->control->mode, driver->access))
        fail_step(run, RESULT_REFUSED, "placerd is in dry-run");
    else if (driver->prepare)
        driver->prepare(run);
    advance(run);
}

void runner_set_lease(Runner *runner, Lease *lease)
{
    lease_ref(lease);
    g_clear_pointer(&runner->lease, lease_unref);
    runner->lease = lease;
}

Runner *runner_new(uv_loop_t *loop, RunnerAnswer answer, void *data)
{
    Runner *runner = g_new(Runner, 1);
    *runner = (Runner){
        .answer = answer,
        .data = data,
        .workers = workers_new(loop, MAX_THREADS, MAX_THREADS_PER_LANE),
        .cancel = power_cancel_new(),
        .migrations = g_ptr_array_new(),
        .aborts = g_ptr_array_new(),
    };
    uv_timer_init(loop, &runner->progress);
    runner->progress.data = runner;
    return runner;
}

bool runner_close(Runner *runner)
{
    runner->closing = true;
    power_cancel_trigger(runner->cancel);
    bool idle = workers_close(runner->workers, CLOSE_GRACE_MS);
    if (idle)
        power_cancel_free(runner->cancel);
    g_ptr_array_unref(runner->migrations);
    g_ptr_array_unref(runner->aborts);
    g_clear_pointer(&runner->lease, lease_unref);
    uv_close((uv_handle_t *)&runner->progress, (uv_close_cb)g_free);
    return idle;
}
