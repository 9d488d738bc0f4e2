/* A command is a recipe of one or two steps, each a job in the lane of the host that it talks to.
 */
#include "daemon/runner/runner.h"

#include "base/units.h"
#include "daemon/runner/jobs.h"

#define MAX_THREADS 512
#define MAX_THREADS_PER_LANE 4
#define LOOK_MS (12 * SECOND_MS)
#define BEGIN_MS (30 * SECOND_MS)
#define PROGRESS_MS 500
#define CLOSE_GRACE_MS 500
#define MAX_STEPS 2

typedef enum {
    SIDE_FROM,
    SIDE_TO,
} Side;

typedef enum {
    EFFECT_READS,
    EFFECT_BEGINS, /* or at least needs a connection that could */
    EFFECT_TENDS,  /* sees through what was begun */
} Effect;

typedef struct {
    bool (*work)(Job *job, void *errand, GError **error);
    Side side;
    const char *lane; /* goes before the host's name; NULL for no lane */
    int64_t timeout_ms;
} Step;

typedef struct Run Run;

typedef struct {
    Effect effect;
    Step steps[MAX_STEPS];
    void (*answer)(const Run *run);
} Recipe;

/* One command under way. The loop holds a reference, and so does the job of each step. */
struct Run {
    Errand errand; /* first, for the steps are given the same pointer */
    Runner *runner;
    const Recipe *recipe;
    Lease *lease; /* or NULL */
    int step;
    Job *job;
    bool succeeded[MAX_STEPS];
    char *problems[MAX_STEPS];
    Result result;
};

struct Runner {
    RunnerAnswer answer;
    void *data;
    Workers *workers;
    PowerCancel *cancel;
    Lease *lease;          /* or NULL */
    GPtrArray *migrations; /* of Run */
    GPtrArray *aborts;     /* of Run */
    uv_timer_t progress;
    bool has_acted;
    bool closing;
};

static void send_event(const Run *run, Event event)
{
    event.id = run->errand.command->id;
    run->runner->answer(run->runner->data, &event);
}

static const char *first_problem(const Run *run)
{
    return run->problems[0] ? run->problems[0] : run->problems[1];
}

static void answer_result(const Run *run)
{
    send_event(run,
               (Event){.type = EVENT_RESULT, .result = run->result, .text = first_problem(run)});
}

static void answer_inspected(const Run *run)
{
    Event event = {.type = EVENT_INSPECTED, .text = first_problem(run)};
    if (!run->errand.command->from)
        event.source.state = DOMAIN_ABSENT;
    if (run->succeeded[0])
        event.source = run->errand.source;
    if (run->succeeded[1])
        event.target = run->errand.target;
    send_event(run, event);
}

static void answer_probed(const Run *run)
{
    send_event(run,
               (Event){.type = EVENT_PROBED,
                       .host = run->errand.command->to,
                       .reading = run->succeeded[0] ? run->errand.reading : POWER_READING_UNKNOWN,
                       .libvirt_answers = run->succeeded[1],
                       .text = run->problems[0]});
}

static void answer_measured(const Run *run)
{
    const Command *command = run->errand.command;
    if (run->succeeded[0])
        send_event(run, (Event){.type = EVENT_MEASURED,
                                .vm = command->vm,
                                .dirty_bytes_per_s = run->errand.dirty_bytes_per_s});
    else
        log_debug("no dirty rate for %s: %s", command->vm, first_problem(run));
}

static void log_abort(const Run *run)
{
    const Command *command = run->errand.command;
    if (first_problem(run))
        log_about(LEVEL_WARNING, command->from, command->vm_name, "cannot abort the move of %s: %s",
                  command->vm_name ? command->vm_name : command->vm, first_problem(run));
}

#define LIBVIRT "libvirt on "
#define POWER "the power control of "

/*
 * The source is inspected before the target, so that a guest which moves meanwhile is never seen on
 * neither. Migrations have no lane, because the controller limits them. Measuring is slow and can
 * wait, and an abort takes seconds, so both stay out of the host's main lane.
 */
static const Recipe recipes[] = {
    [COMMAND_INSPECT] = {EFFECT_READS,
                         {{errand_inspect_source, SIDE_FROM, LIBVIRT, LOOK_MS},
                          {errand_inspect_target, SIDE_TO, LIBVIRT, LOOK_MS}},
                         answer_inspected},
    [COMMAND_MIGRATE] = {EFFECT_BEGINS,
                         {{errand_migrate, SIDE_FROM, NULL, BEGIN_MS}},
                         answer_result},
    [COMMAND_ABORT] = {EFFECT_TENDS,
                       {{errand_abort, SIDE_FROM, "the migrations from ", BEGIN_MS}},
                       log_abort},
    [COMMAND_START] = {EFFECT_BEGINS,
                       {{errand_start, SIDE_TO, "QEMU on ", BEGIN_MS}},
                       answer_result},
    [COMMAND_FINISH] = {EFFECT_TENDS,
                        {{errand_define_on_target, SIDE_TO, LIBVIRT, BEGIN_MS},
                         {errand_undefine_on_source, SIDE_FROM, LIBVIRT, BEGIN_MS}},
                        answer_result},
    [COMMAND_MEASURE] = {EFFECT_BEGINS,
                         {{errand_measure, SIDE_FROM, "the guests of ", BEGIN_MS}},
                         answer_measured},
    [COMMAND_POWER_OFF] = {EFFECT_BEGINS,
                           {{errand_power_off, SIDE_TO, LIBVIRT, POWER_CHECK_MS}},
                           answer_result},
    [COMMAND_POWER_ON] = {EFFECT_BEGINS,
                          {{errand_power_on, SIDE_TO, POWER, BEGIN_MS}},
                          answer_result},
    [COMMAND_PROBE] = {EFFECT_READS,
                       {{errand_read_power, SIDE_TO, POWER, LOOK_MS},
                        {errand_greet_libvirt, SIDE_TO, LIBVIRT, LOOK_MS}},
                       answer_probed},
};

static void run_clear(void *data)
{
    Run *run = data;
    g_clear_pointer(&run->errand.migration, migration_free);
    command_free(run->errand.command);
    daemon_config_unref(run->errand.config);
    g_clear_pointer(&run->lease, lease_unref);
    for (int step = 0; step < MAX_STEPS; step++)
        g_free(run->problems[step]);
}

static void run_unref(void *run)
{
    g_atomic_rc_box_release_full(run, run_clear);
}

static void conclude(Run *run)
{
    g_ptr_array_remove(run->runner->migrations, run);
    g_ptr_array_remove(run->runner->aborts, run);
    if (!run->runner->closing)
        run->recipe->answer(run);
    run_unref(run);
}

static void fail_step(Run *run, Result result, const char *problem)
{
    run->problems[run->step] = g_strdup(problem);
    run->result = run->succeeded[0] ? RESULT_FAILED : result;
}

static void refuse_stranger(Run *run, const char *host)
{
    g_autofree char *problem = g_strdup_printf("%s is no longer in the configuration", host);
    fail_step(run, RESULT_REFUSED, problem);
}

/* Looking goes on past a failure; changing does not. */
static bool has_step(const Run *run)
{
    return !run->runner->closing && run->step < MAX_STEPS && run->recipe->steps[run->step].work &&
           (run->result == RESULT_DONE || run->recipe->effect == EFFECT_READS);
}

static void on_step_done(void *data, Result result, const GError *error);

static void submit_step(Run *run, const Step *step, const char *host)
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
        const Step *step = &run->recipe->steps[run->step];
        bool from = step->side == SIDE_FROM;
        const char *host = from ? run->errand.command->from : run->errand.command->to;
        if (from ? run->errand.from : run->errand.to) {
            submit_step(run, step, host);
            return;
        }
        if (host)
            refuse_stranger(run, host);
    }
    conclude(run);
}

static void on_step_done(void *data, Result result, const GError *error)
{
    Run *run = data;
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
        Progress progress = migration_progress(run->errand.migration);
        if (progress.total_bytes > 0)
            send_event(run, (Event){.type = EVENT_PROGRESS, .progress = progress});
        run_unref(run);
    }
    if (runner->migrations->len == 0)
        uv_timer_stop(timer);
}

static void add_migration(Run *run)
{
    Errand *errand = &run->errand;
    const Command *command = errand->command;
    if (!errand->from || !errand->to) {
        refuse_stranger(run, errand->from ? command->to : command->from);
        return;
    }
    errand->migration = migration_new(&(MigrationSpec){
        .departure = {command->vm, command->offline, command->persistent, command->settings,
                      command->optional},
        .source_uri = errand->from->uri,
        .target_uri = errand->to->uri,
        .peer_uri = errand->to->peer_uri,
        .address = errand->to->migration_address,
        .qemu_tls = command->qemu_tls,
    });
    g_ptr_array_add(run->runner->migrations, run);
    if (!uv_is_active((uv_handle_t *)&run->runner->progress))
        uv_timer_start(&run->runner->progress, on_progress, PROGRESS_MS, PROGRESS_MS);
}

static Run *find_run(const GPtrArray *runs, const char *vm)
{
    for (unsigned i = 0; i < runs->len; i++) {
        Run *run = runs->pdata[i];
        if (g_str_equal(run->errand.command->vm, vm))
            return run;
    }
    return NULL;
}

/* False if this process has neither the move nor an abort of it in hand, as after a restart. */
static bool abort_in_hand(Runner *runner, const char *vm)
{
    Run *run = find_run(runner->migrations, vm);
    if (run && !job_withdraw(run->job, "it was stopped before it began"))
        migration_abort(run->errand.migration);
    return run || find_run(runner->aborts, vm);
}

static bool admit(Runner *runner, Mode mode, Effect effect)
{
    if (effect == EFFECT_READS)
        return true;
    if (mode == MODE_DRY_RUN)
        return effect == EFFECT_TENDS && runner->has_acted;
    runner->has_acted = true;
    return true;
}

/* The addresses that the operation began with come first; see task_keep_config(). */
static const HostAccess *find_access(Errand *errand, Side side)
{
    const Command *command = errand->command;
    char *name = side == SIDE_FROM ? command->from : command->to;
    char *uri = side == SIDE_FROM ? command->from_uri : command->to_uri;
    if (!name)
        return NULL;

    const HostAccess *access =
        command->config ? g_hash_table_lookup(command->config->access, name) : NULL;
    if (!access)
        access = daemon_config_host(errand->config, name);
    errand->stored[side] = (HostAccess){.name = name, .uri = uri, .peer_uri = uri};
    return access || !uri ? access : &errand->stored[side];
}

void runner_run(Runner *runner, DaemonConfig *config, Command *command)
{
    if (command->type == COMMAND_ABORT && abort_in_hand(runner, command->vm)) {
        command_free(command);
        return;
    }
    Run *run = g_atomic_rc_box_new0(Run);
    run->runner = runner;
    run->lease = runner->lease ? lease_ref(runner->lease) : NULL;
    run->recipe = &recipes[command->type];
    run->errand = (Errand){
        .command = command,
        .config = daemon_config_ref(config),
        .cancel = runner->cancel,
    };
    run->errand.from = find_access(&run->errand, SIDE_FROM);
    run->errand.to = find_access(&run->errand, SIDE_TO);
    g_assert(run->recipe->answer);

    if (!admit(runner, config->control->mode, run->recipe->effect))
        fail_step(run, RESULT_REFUSED, "placerd is in dry-run");
    else if (command->type == COMMAND_MIGRATE)
        add_migration(run);
    else if (command->type == COMMAND_ABORT)
        g_ptr_array_add(runner->aborts, run);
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

static void on_closed(uv_handle_t *handle)
{
    g_free(handle->data);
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
    uv_close((uv_handle_t *)&runner->progress, on_closed);
    return idle;
}
