/*
 * Drives the controller. Every event goes through step(), which logs the notices, sets the timer
 * and commits the records; the step's commands wait for that commit, and are sent in on_stored().
 */
#include "daemon/lifetime.h"

#include "base/units.h"
#include "daemon/api/api.h"
#include "daemon/doctor/doctor.h"
#include "daemon/load/recorder.h"
#include "daemon/loop/summary.h"
#include "daemon/runner/runner.h"
#include "daemon/runtime/workers.h"
#include "net/service.h"

#include <time.h>

#define THINKING_THREADS 3 /* the API's lane leaves one for planning */
#define THINKING_PER_LANE 2
#define MAX_OFFLOADS 32
#define SUMMARY_MS (2 * SECOND_MS)

struct Daemon {
    uv_loop_t *loop;
    DaemonConfig *config;
    Controller *controller;
    Store *store;
    Runner *runner;
    Doctor *doctor;
    Workers *thinkers; /* for what only computes, and so always ends */
    Agents *agents;
    Api *api;
    Recorder *recorder;
    EventCommand *event_command;
    uv_timer_t deadline;
    uv_check_t after_input;
    int open_handles;
    int64_t next_summary_ms;
    DaemonCounts counts;
    int offloads;
    bool stopping;
};

/* A step whose records are on their way to the disk. */
typedef struct {
    Daemon *daemon;
    Effects *effects;
    GError *refusal;
    DaemonReply reply; /* or NULL */
    void *data;
} Pending;

typedef struct {
    Daemon *daemon;
    Command *command;
    bool proposing; /* so the controller will want a recheck of the same snapshot */
    Plan *plan;
    Recheck *recheck;
    double took_s;
} Planning;

typedef struct {
    Daemon *daemon;
    void (*work)(void *data);
    void (*done)(void *data, const GError *error);
    void *data;
} Offload;

static void tell(Daemon *daemon, const Event *event);

static bool make_plan(Job *job G_GNUC_UNUSED, void *data, GError **error G_GNUC_UNUSED)
{
    Planning *planning = data;
    int64_t began_us = g_get_monotonic_time();
    planning->plan = planner_plan(planning->command->snapshot, planning->command->policy);
    planning->took_s = (double)(g_get_monotonic_time() - began_us) / G_USEC_PER_SEC;
    if (planning->proposing)
        planning->recheck = recheck_new(planning->plan->snapshot);
    return true;
}

static bool free_superseded(Job *job G_GNUC_UNUSED, void *data, GError **error G_GNUC_UNUSED)
{
    g_clear_pointer((Plan **)data, plan_unref);
    return true;
}

static void on_freed(void *data G_GNUC_UNUSED, Result result G_GNUC_UNUSED,
                     const GError *error G_GNUC_UNUSED)
{
}

static void superseded_free(void *data)
{
    plan_unref(*(Plan **)data);
    g_free(data);
}

static void on_planned(void *data, Result result G_GNUC_UNUSED, const GError *error)
{
    Planning *planning = data;
    Daemon *daemon = planning->daemon;
    if (daemon->stopping)
        return;
    /* With no thread to be had, a pause of the loop is better than no plan. */
    if (error)
        make_plan(NULL, planning, NULL);
    counts_add_plan(&daemon->counts, planning->took_s);

    /* Freeing the snapshot of a large cluster would hold up the loop. */
    Plan *superseded = controller_plan(daemon->controller);
    if (superseded)
        plan_ref(superseded);
    tell(daemon, &(Event){.type = EVENT_PLANNED,
                          .id = planning->command->id,
                          .plan = planning->plan,
                          .recheck = planning->recheck});
    workers_submit(daemon->thinkers, &(JobSpec){.work = free_superseded,
                                                .done = on_freed,
                                                .release = superseded_free,
                                                .data = g_memdup2(&superseded, sizeof(Plan *))});
}

static void planning_free(void *data)
{
    Planning *planning = data;
    command_free(planning->command);
    recheck_free(planning->recheck);
    g_clear_pointer(&planning->plan, plan_unref);
    g_free(planning);
}

static void begin_plan(Daemon *daemon, Command *command)
{
    Planning planning = {.daemon = daemon,
                         .command = command,
                         .proposing = daemon->config->control->mode != MODE_ACTIVE};
    workers_submit(daemon->thinkers, &(JobSpec){.work = make_plan,
                                                .done = on_planned,
                                                .release = planning_free,
                                                .data = g_memdup2(&planning, sizeof planning)});
}

static void send_command(Daemon *daemon, Command *taken, const char *store_problem)
{
    g_autoptr(Command) command = taken;
    if (store_problem && command_needs_intent(command))
        tell(daemon, &(Event){.type = EVENT_RESULT,
                              .id = command->id,
                              .result = RESULT_REFUSED,
                              .text = store_problem});
    else if (command->type == COMMAND_PLAN)
        begin_plan(daemon, g_steal_pointer(&command));
    else if (command->type == COMMAND_KEEP_PLAN)
        store_keep_snapshot(daemon->store, command->plan_id, command->plan->snapshot);
    else
        runner_run(daemon->runner, daemon->config, g_steal_pointer(&command));
}

static void on_stored(void *data, const char *problem)
{
    g_autofree Pending *pending = data;
    g_autoptr(Effects) effects = pending->effects;
    g_autoptr(GError) error = pending->refusal;
    while (effects->commands->len > 0 && !pending->daemon->stopping)
        send_command(pending->daemon, g_ptr_array_steal_index(effects->commands, 0), problem);

    if (problem && !error)
        error_set(&error, ERROR_FAILED,
                  pending->daemon->config->store
                      ? "the request may not have been stored: %s"
                      : "the request was taken, but a restart would lose it: %s",
                  problem);
    if (pending->reply)
        pending->reply(pending->data, effects->id, error);
}

static void on_after_input(uv_check_t *check)
{
    Daemon *daemon = check->data;
    uv_check_stop(check);
    tell(daemon, &(Event){.type = EVENT_TICK});

    Instant now = daemon_now(daemon);
    if (now.ms >= daemon->next_summary_ms) {
        daemon->next_summary_ms = now.ms + SUMMARY_MS;
        g_autofree char *summary = summary_line(daemon->controller, now);
        service_status("%s", summary);
    }
}

/*
 * libuv runs timers before it reads. After a stall, a tick at that point would take every host for
 * silent while their reports wait in the sockets.
 */
static void on_deadline(uv_timer_t *timer)
{
    Daemon *daemon = timer->data;
    uv_check_start(&daemon->after_input, on_after_input);
}

static void set_deadline(Daemon *daemon, int64_t deadline_ms, int64_t now_ms)
{
    /* It repeats so that the loop does not sleep between the timer and the check. */
    uv_timer_start(&daemon->deadline, on_deadline, MAX(deadline_ms, now_ms) - now_ms, 1);
}

static void raise_event(Daemon *daemon, const Notice *notice)
{
    event_command_raise(daemon->event_command, &daemon->config->on_event, notice,
                        daemon_now(daemon).wall_ms);
}

static void take_note(Daemon *daemon, const Effects *effects)
{
    for (unsigned i = 0; i < effects->notices->len; i++) {
        const Notice *notice = &g_array_index(effects->notices, Notice, i);
        log_about(notice->level, notice->host, notice->vm, "%s", notice->text);
        if (store_leadership(daemon->store)->leading)
            raise_event(daemon, notice);
    }
    counts_add_operations(&daemon->counts, effects->history);
}

static Effects *step(Daemon *daemon, const Event *event, GError **error)
{
    Event stamped = *event;
    stamped.at = daemon_now(daemon);
    Effects *effects = effects_new();
    controller_step(daemon->controller, &stamped, effects, error);
    take_note(daemon, effects);
    if (!daemon->stopping)
        set_deadline(daemon, effects->deadline_ms, stamped.at.ms);
    return effects;
}

static void carry_out(Pending pending)
{
    store_commit(pending.daemon->store, pending.effects->records, pending.effects->history,
                 on_stored, g_memdup2(&pending, sizeof pending));
}

static void tell(Daemon *daemon, const Event *event)
{
    carry_out((Pending){.daemon = daemon, .effects = step(daemon, event, NULL)});
}

void daemon_request(Daemon *daemon, const Event *event, DaemonReply reply, void *data)
{
    /* Until the stored state is known, a request would be judged wrongly and then forgotten. */
    const char *obstacle =
        daemon->stopping ? "placerd is stopping" : store_why_not_loaded(daemon->store);
    if (obstacle) {
        g_autoptr(GError) error = g_error_new_literal(PLACER_ERROR, ERROR_FAILED, obstacle);
        reply(data, 0, error);
        return;
    }
    Pending pending = {.daemon = daemon, .reply = reply, .data = data};
    pending.effects = step(daemon, event, &pending.refusal);
    carry_out(pending);
}

static bool run_offload(Job *job G_GNUC_UNUSED, void *data, GError **error G_GNUC_UNUSED)
{
    const Offload *offload = data;
    offload->work(offload->data);
    return true;
}

static void on_offloaded(void *data, Result result G_GNUC_UNUSED, const GError *error)
{
    const Offload *offload = data;
    offload->daemon->offloads--;
    offload->done(offload->data, error);
}

void daemon_offload(Daemon *daemon, void (*work)(void *data),
                    void (*done)(void *data, const GError *error), void *data)
{
    if (daemon->stopping || daemon->offloads == MAX_OFFLOADS) {
        g_autoptr(GError) error = g_error_new_literal(
            PLACER_ERROR, ERROR_FAILED,
            daemon->stopping ? "placerd is stopping" : "placerd has too many requests; try again");
        done(data, error);
        return;
    }
    daemon->offloads++;
    Offload offload = {daemon, work, done, data};
    workers_submit(daemon->thinkers, &(JobSpec){.lane = "the API",
                                                .work = run_offload,
                                                .done = on_offloaded,
                                                .release = g_free,
                                                .data = g_memdup2(&offload, sizeof offload)});
}

static bool on_loaded(void *data, const GArray *records, GError **error)
{
    Daemon *daemon = data;
    g_autoptr(GError) failure = NULL;
    Effects *effects = step(daemon, &(Event){.type = EVENT_RESTORE, .records = records}, &failure);
    if (failure) {
        effects_free(effects);
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    carry_out((Pending){.daemon = daemon, .effects = effects});
    return true;
}

static void on_store_troubled(void *data, const char *problem)
{
    Daemon *daemon = data;
    g_autofree char *text =
        problem ? g_strconcat("not acting, for nothing can be stored: ", problem, NULL)
                : g_strdup("state can be stored again");
    log_about(problem ? LEVEL_ERROR : LEVEL_INFO, NULL, NULL, "%s", text);
    raise_event(daemon, &(Notice){.kind = problem ? "alarm" : "hold_lifted", .text = text});
    if (!daemon->stopping)
        tell(daemon, &(Event){.type = EVENT_HOLD, .hold = HOLD_STORE, .text = problem});
}

static void on_seated(void *data, const Seat *seat)
{
    Daemon *daemon = data;
    if (!daemon->stopping)
        runner_set_lease(daemon->runner, seat->lease);
    tell(daemon, &(Event){.type = EVENT_HOLD,
                          .hold = HOLD_STANDBY,
                          .text = seat->why_not,
                          .changed_ms = seat->changed_ms,
                          .boot_ids = seat->boot_ids});
}

static void on_answer(void *data, const Event *event)
{
    tell(data, event);
}

static bool is_host(void *data, const char *host)
{
    const Daemon *daemon = data;
    return daemon_config_host(daemon->config, host) != NULL;
}

static void on_report(void *data, const char *host, Report *taken)
{
    Daemon *daemon = data;
    g_autoptr(Report) report = taken;
    if (!daemon->stopping)
        tell(daemon, &(Event){.type = EVENT_REPORT, .host = host, .report = report});
}

static const char *const *shared_storage(const DaemonConfig *config)
{
    return (const char *const *)config->control->settings->shared_storage;
}

static bool open_doors(Daemon *daemon, GError **error)
{
    DaemonConfig *config = daemon->config;
    StoreCallbacks keeping = {
        .loaded = on_loaded, .troubled = on_store_troubled, .seated = on_seated, .data = daemon};
    AgentsCallbacks hearing = {.is_host = is_host, .report = on_report, .data = daemon};
    return (daemon->store = store_open(daemon->loop, config, &keeping, error)) &&
           (daemon->agents = agents_listen(daemon->loop, config->listen, config->credentials,
                                           shared_storage(config), &hearing, error)) &&
           (daemon->api = api_start(daemon, error)) && store_load(daemon->store, error);
}

Daemon *daemon_start(uv_loop_t *loop, DaemonConfig *config, GError **error)
{
    Daemon *daemon = g_new0(Daemon, 1);
    daemon->loop = loop;
    daemon->config = daemon_config_ref(config);
    daemon->controller = controller_new(config->control, daemon_now(daemon));
    daemon->runner = runner_new(loop, on_answer, daemon);
    daemon->doctor = doctor_new(loop);
    daemon->event_command = event_command_new(loop);
    daemon->thinkers = workers_new(loop, THINKING_THREADS, THINKING_PER_LANE);
    daemon->counts.started_wall_ms = daemon_now(daemon).wall_ms;
    uv_timer_init(loop, &daemon->deadline);
    uv_check_init(loop, &daemon->after_input);
    daemon->deadline.data = daemon->after_input.data = daemon;
    daemon->open_handles = 2;

    if (!open_doors(daemon, error)) {
        daemon_stop(daemon);
        return NULL;
    }
    daemon->recorder = recorder_start(daemon);
    set_deadline(daemon, 0, 0);
    return daemon;
}

void daemon_reconfigure(Daemon *daemon, DaemonConfig *config)
{
    g_autofree char *fixed = daemon_config_keep_fixed(config, daemon->config);
    if (fixed)
        log_warning("a restart is needed to change %s", fixed);
    daemon_config_unref(daemon->config);
    daemon->config = daemon_config_ref(config);
    store_configure(daemon->store, config);
    tell(daemon, &(Event){.type = EVENT_CONFIGURE, .config = config->control});
    recorder_schedule(daemon->recorder);
    agents_reload(daemon->agents, config->credentials, shared_storage(config));
}

static void on_closed(uv_handle_t *handle)
{
    Daemon *daemon = handle->data;
    if (--daemon->open_handles > 0)
        return;
    controller_free(daemon->controller);
    daemon_config_unref(daemon->config);
    g_free(daemon);
}

bool daemon_stop(Daemon *daemon)
{
    daemon->stopping = true;
    uv_timer_stop(&daemon->deadline);
    uv_check_stop(&daemon->after_input);
    bool idle = runner_close(daemon->runner);
    workers_close(daemon->thinkers, DAY_MS);
    idle = doctor_close(daemon->doctor) && idle;
    if (daemon->store) {
        tell(daemon, &(Event){.type = EVENT_CHECKPOINT});
        idle = store_finish(daemon->store) && idle;
    }
    if (daemon->recorder)
        idle = recorder_stop(daemon->recorder) && idle;
    g_clear_pointer(&daemon->api, api_stop);
    g_clear_pointer(&daemon->agents, agents_close);
    g_clear_pointer(&daemon->store, store_close);
    event_command_close(daemon->event_command);
    uv_close((uv_handle_t *)&daemon->deadline, on_closed);
    uv_close((uv_handle_t *)&daemon->after_input, on_closed);
    return idle;
}

uv_loop_t *daemon_loop(Daemon *daemon)
{
    return daemon->loop;
}

Instant daemon_now(const Daemon *daemon)
{
    int64_t wall_ms = g_get_real_time() / 1000;
    time_t seconds = wall_ms / SECOND_MS;
    struct tm local;
    localtime_r(&seconds, &local);
    return (Instant){(int64_t)uv_now(daemon->loop), wall_ms, (int)local.tm_gmtoff};
}

const Controller *daemon_controller(const Daemon *daemon)
{
    return daemon->controller;
}

const Agents *daemon_agents(const Daemon *daemon)
{
    return daemon->agents;
}

const DaemonCounts *daemon_counts(const Daemon *daemon)
{
    return &daemon->counts;
}

Store *daemon_store(Daemon *daemon)
{
    return daemon->store;
}

Doctor *daemon_doctor(Daemon *daemon)
{
    return daemon->doctor;
}

const char *daemon_ailment(const Daemon *daemon)
{
    const char *problem = store_problem(daemon->store);
    return problem ? problem : store_leadership(daemon->store)->problem;
}

DaemonConfig *daemon_config(const Daemon *daemon)
{
    return daemon->config;
}
