/*
 * Every event goes through step(), which logs the notices and sets the timer. The step's records
 * are then committed, and its commands are sent in on_stored(), once that commit has ended.
 */
#include "daemon/loop/loop.h"

#include "base/units.h"
#include "daemon/loop/summary.h"
#include "daemon/runner/runner.h"
#include "net/service.h"

#include <time.h>

#define COMPUTE_THREADS 2 /* One makes a plan while the other frees the last. */
#define COMPUTE_GRACE_MS 100
#define SUMMARY_MS (2 * SECOND_MS)

struct Loop {
    uv_loop_t *uv;
    DaemonConfig *config;
    Controller *controller;
    Store *store;
    Runner *runner;
    Workers *compute_pool; /* for plans */
    Agents *agents;
    EventCommand *event_command;
    uv_timer_t deadline;
    uv_check_t after_input;
    int open_handles;
    int64_t next_summary_ms;
    DaemonCounts counts;
    Reloader reloader;
    void *reloader_data;
    Reload last_reload;
    bool stopping;
};

/* A step whose records are being committed. */
typedef struct {
    Loop *loop;
    Effects *effects;
    GError *refusal;
    LoopReply reply; /* or NULL */
    void *data;
} PendingStep;

typedef struct {
    Loop *loop;
    Command *command;
    bool proposing; /* The controller will need a recheck of the same snapshot. */
    Plan *plan;
    Recheck *recheck;
    double took_s;
} PlanJob;

static void handle_event(Loop *loop, const Event *event);

static bool make_plan(Job *job G_GNUC_UNUSED, void *data, GError **error G_GNUC_UNUSED)
{
    PlanJob *planning = data;
    int64_t began_us = g_get_monotonic_time();
    planning->plan = planner_plan(planning->command->plan.snapshot, planning->command->plan.policy);
    planning->took_s = (double)(g_get_monotonic_time() - began_us) / G_USEC_PER_SEC;
    if (planning->proposing)
        planning->recheck = recheck_new(planning->plan->snapshot);
    return true;
}

static bool clear_plan(Job *job G_GNUC_UNUSED, void *data, GError **error G_GNUC_UNUSED)
{
    PlanJob *planning = data;
    g_clear_pointer(&planning->command, command_free);
    g_clear_pointer(&planning->recheck, recheck_free);
    g_clear_pointer(&planning->plan, plan_unref);
    return true;
}

static void planning_free(void *data)
{
    clear_plan(NULL, data, NULL);
    g_free(data);
}

static void on_planned(void *data, Result result G_GNUC_UNUSED, const GError *error)
{
    PlanJob *planning = data;
    Loop *loop = planning->loop;
    if (loop->stopping)
        return;
    /* No thread could be started. Blocking the loop is better than having no plan. */
    if (error)
        make_plan(NULL, planning, NULL);
    counts_add_plan(&loop->counts, planning->took_s);
    handle_event(loop, &(Event){.type = EVENT_PLANNED,
                                .id = planning->command->id,
                                .planned.plan = planning->plan,
                                .planned.recheck = planning->recheck});

    /* Freeing a large snapshot would stall the loop. */
    workers_submit(loop->compute_pool, &(JobSpec){.work = clear_plan,
                                                  .release = planning_free,
                                                  .data = g_memdup2(planning, sizeof *planning)});
    *planning = (PlanJob){0};
}

static void begin_plan(Loop *loop, Command *command)
{
    PlanJob planning = {
        .loop = loop, .command = command, .proposing = loop->config->control->mode != MODE_ACTIVE};
    workers_submit(loop->compute_pool, &(JobSpec){.work = make_plan,
                                                  .done = on_planned,
                                                  .release = planning_free,
                                                  .data = g_memdup2(&planning, sizeof planning)});
}

static void send_command(Loop *loop, Command *taken, const char *store_problem)
{
    g_autoptr(Command) command = taken;
    if (store_problem && command_needs_intent(command))
        handle_event(loop, &(Event){.type = EVENT_RESULT,
                                    .id = command->id,
                                    .result = RESULT_REFUSED,
                                    .error = store_problem});
    else if (command->type == COMMAND_PLAN)
        begin_plan(loop, g_steal_pointer(&command));
    else if (command->type == COMMAND_SAVE_PLAN)
        store_save_plan(loop->store, command->save_plan.id, command->save_plan.plan->snapshot);
    else
        runner_run(loop->runner, loop->config, g_steal_pointer(&command));
}

static void on_stored(void *data, const char *problem)
{
    g_autofree PendingStep *pending = data;
    g_autoptr(Effects) effects = pending->effects;
    g_autoptr(GError) error = pending->refusal;
    while (effects->commands->len > 0 && !pending->loop->stopping)
        send_command(pending->loop, g_ptr_array_steal_index(effects->commands, 0), problem);

    if (problem && !error)
        error_set(&error, ERROR_FAILED,
                  pending->loop->config->store
                      ? "the request may not have been stored: %s"
                      : "the request was accepted, but a restart would lose it: %s",
                  problem);
    if (pending->reply)
        pending->reply(pending->data, effects, error);
}

static void on_after_input(uv_check_t *check)
{
    Loop *loop = check->data;
    uv_check_stop(check);
    handle_event(loop, &(Event){.type = EVENT_TICK});

    Instant now = loop_now(loop);
    if (now.ms >= loop->next_summary_ms) {
        loop->next_summary_ms = now.ms + SUMMARY_MS;
        g_autofree char *summary = summary_line(loop->controller, now);
        service_status("%s", summary);
    }
}

/*
 * Defers the tick until input has been read. libuv runs timers first, so after a stall every host
 * would seem to have missed its heartbeat while its reports wait in the socket.
 */
static void on_deadline(uv_timer_t *timer)
{
    Loop *loop = timer->data;
    uv_check_start(&loop->after_input, on_after_input);
}

static void set_deadline(Loop *loop, int64_t deadline_ms, int64_t now_ms)
{
    /* The timer repeats so that libuv does not block in poll before it runs the check. */
    uv_timer_start(&loop->deadline, on_deadline, MAX(deadline_ms, now_ms) - now_ms, 1);
}

static void raise_event(Loop *loop, const Notice *notice)
{
    event_command_raise(loop->event_command, &loop->config->on_event, notice,
                        loop_now(loop).wall_ms);
}

static void log_effects(Loop *loop, const Effects *effects)
{
    for (unsigned i = 0; i < effects->notices->len; i++) {
        const Notice *notice = &g_array_index(effects->notices, Notice, i);
        log_about(notice->level, notice->host, notice->vm, "%s", notice->text);
        if (store_leadership(loop->store)->leading)
            raise_event(loop, notice);
    }
    counts_add_operations(&loop->counts, effects->history);
}

/* A large cluster sends a steady stream of reports, and of answers to its periodic checks. */
static bool is_change(const Event *event, const Effects *effects)
{
    return effects->history->len > 0 || event->type >= EVENT_DRAIN ||
           event->type == EVENT_CONFIGURE || event->type == EVENT_RESTORE ||
           event->type == EVENT_HOLD || event->type == EVENT_PLANNED;
}

static Effects *step(Loop *loop, const Event *event, GError **error)
{
    Event stamped = *event;
    stamped.at = loop_now(loop);
    Effects *effects = effects_new();
    controller_step(loop->controller, &stamped, effects, error);
    loop->counts.changes += is_change(event, effects);
    log_effects(loop, effects);
    if (!loop->stopping)
        set_deadline(loop, effects->deadline_ms, stamped.at.ms);
    return effects;
}

static void commit_step(PendingStep pending)
{
    store_commit(pending.loop->store, pending.effects->records, pending.effects->history, on_stored,
                 g_memdup2(&pending, sizeof pending));
}

static void handle_event(Loop *loop, const Event *event)
{
    commit_step((PendingStep){.loop = loop, .effects = step(loop, event, NULL)});
}

void loop_request(Loop *loop, const Event *event, LoopReply reply, void *data)
{
    /* Until the state is loaded, a request would be checked against the wrong state, then lost. */
    const char *problem =
        loop->stopping ? "placerd is stopping" : store_why_not_loaded(loop->store);
    if (problem) {
        g_autoptr(GError) error = g_error_new_literal(PLACER_ERROR, ERROR_FAILED, problem);
        reply(data, NULL, error);
        return;
    }
    PendingStep pending = {.loop = loop, .reply = reply, .data = data};
    pending.effects = step(loop, event, &pending.refusal);
    commit_step(pending);
}

static bool on_loaded(void *data, const GArray *records, GError **error)
{
    Loop *loop = data;
    g_autoptr(GError) failure = NULL;
    Effects *effects = step(loop, &(Event){.type = EVENT_RESTORE, .records = records}, &failure);
    if (failure) {
        effects_free(effects);
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    commit_step((PendingStep){.loop = loop, .effects = effects});
    return true;
}

static void on_store_health(void *data, const char *problem)
{
    Loop *loop = data;
    g_autofree char *text = problem
                                ? g_strconcat("not acting: cannot write the state: ", problem, NULL)
                                : g_strdup("state can be stored again");
    log_about(problem ? LEVEL_ERROR : LEVEL_INFO, NULL, NULL, "%s", text);
    raise_event(loop, &(Notice){.kind = problem ? "alarm" : "hold_lifted", .text = text});
    if (!loop->stopping)
        handle_event(loop,
                     &(Event){.type = EVENT_HOLD, .hold.kind = HOLD_STORE, .hold.reason = problem});
}

/* A standby raises this too, since without etcd there may be no leader to do so. */
static void on_etcd_alarm(void *data, const char *problem)
{
    g_autofree char *text = g_strdup(problem ? problem : "the state in etcd can be used again");
    raise_event(data, &(Notice){.kind = problem ? "alarm" : "hold_lifted", .text = text});
}

static void on_leader_state(void *data, const LeaderState *state)
{
    Loop *loop = data;
    if (!loop->stopping)
        runner_set_lease(loop->runner, state->lease);
    handle_event(loop, &(Event){.type = EVENT_HOLD,
                                .hold.kind = HOLD_STANDBY,
                                .hold.reason = state->why_not,
                                .hold.changed_ms = state->changed_ms,
                                .hold.machine_ids = state->machine_ids});
}

static void on_answer(void *data, const Event *event)
{
    handle_event(data, event);
}

static bool is_host(void *data, const char *host)
{
    const Loop *loop = data;
    return daemon_config_host(loop->config, host) != NULL;
}

static void on_report(void *data, const char *host, Report *taken)
{
    Loop *loop = data;
    g_autoptr(Report) report = taken;
    if (!loop->stopping)
        handle_event(
            loop, &(Event){.type = EVENT_REPORT, .reported.host = host, .reported.report = report});
}

static void on_stale(void *data, const char *host)
{
    Loop *loop = data;
    if (!loop->stopping)
        handle_event(loop, &(Event){.type = EVENT_STALE, .reported.host = host});
}

static const char *const *shared_storage(const DaemonConfig *config)
{
    return (const char *const *)config->control->settings->shared_storage;
}

Loop *loop_new(uv_loop_t *uv, DaemonConfig *config, Reloader reloader, void *data)
{
    Loop *loop = g_new0(Loop, 1);
    loop->reloader = reloader;
    loop->reloader_data = data;
    loop->uv = uv;
    loop->config = daemon_config_ref(config);
    loop->controller = controller_new(config->control, loop_now(loop));
    loop->runner = runner_new(uv, on_answer, loop);
    loop->event_command = event_command_new(uv);
    loop->compute_pool = workers_new(uv, COMPUTE_THREADS, 1);
    loop->counts.started_wall_ms = loop_now(loop).wall_ms;
    uv_timer_init(uv, &loop->deadline);
    uv_check_init(uv, &loop->after_input);
    loop->deadline.data = loop->after_input.data = loop;
    loop->open_handles = 2;
    return loop;
}

bool loop_open(Loop *loop, GError **error)
{
    DaemonConfig *config = loop->config;
    StoreCallbacks store_callbacks = {on_loaded, on_store_health, on_leader_state, loop,
                                      on_etcd_alarm};
    AgentsCallbacks agent_callbacks = {is_host, on_report, loop, on_stale};
    return (loop->store = store_open(loop->uv, config, &store_callbacks, error)) &&
           (loop->agents = agents_listen(loop->uv, config->listen, config->credentials,
                                         shared_storage(config), &agent_callbacks, error));
}

bool loop_start(Loop *loop, GError **error)
{
    if (!store_load(loop->store, error))
        return false;
    set_deadline(loop, 0, 0);
    return true;
}

void loop_reconfigure(Loop *loop, DaemonConfig *config)
{
    daemon_config_unref(loop->config);
    loop->config = daemon_config_ref(config);
    store_configure(loop->store, config);
    handle_event(loop, &(Event){.type = EVENT_CONFIGURE, .config = config->control});
    agents_reload(loop->agents, config->credentials, shared_storage(config));
}

static void reload_clear(Reload *reload)
{
    g_clear_pointer(&reload->refusal, g_free);
    g_clear_pointer(&reload->restart_needed, g_free);
}

const Reload *loop_reload(Loop *loop, const char *user, const char *reason)
{
    Reload *reload = &loop->last_reload;
    Order order = {.kind = "reload", .summary = "reload", .user = user, .reason = reason};
    g_autoptr(GError) error = NULL;

    reload_clear(reload);
    reload->wall_ms = loop_now(loop).wall_ms;
    service_reloading();
    if (!loop->reloader(loop->reloader_data, &reload->restart_needed, &error)) {
        reload->refusal = g_strdup(error->message);
        log_error("reload refused, and the old settings stay: %s", error->message);
    }
    service_ready();
    handle_event(loop,
                 &(Event){.type = EVENT_RECORD_ORDER, .order = &order, .error = reload->refusal});
    return reload;
}

const Reload *loop_last_reload(const Loop *loop)
{
    return &loop->last_reload;
}

static void on_closed(uv_handle_t *handle)
{
    Loop *loop = handle->data;
    if (--loop->open_handles > 0)
        return;
    controller_free(loop->controller);
    daemon_config_unref(loop->config);
    reload_clear(&loop->last_reload);
    g_free(loop);
}

bool loop_stop(Loop *loop)
{
    loop->stopping = true;
    uv_timer_stop(&loop->deadline);
    uv_check_stop(&loop->after_input);
    bool idle = runner_close(loop->runner);
    return workers_close(loop->compute_pool, COMPUTE_GRACE_MS) && idle;
}

bool loop_flush(Loop *loop)
{
    if (!loop->store)
        return true;
    handle_event(loop, &(Event){.type = EVENT_CHECKPOINT});
    return store_finish(loop->store);
}

void loop_close(Loop *loop)
{
    g_clear_pointer(&loop->agents, agents_close);
    g_clear_pointer(&loop->store, store_close);
    event_command_close(loop->event_command);
    uv_close((uv_handle_t *)&loop->deadline, on_closed);
    uv_close((uv_handle_t *)&loop->after_input, on_closed);
}

uv_loop_t *loop_uv(Loop *loop)
{
    return loop->uv;
}

Instant loop_now(const Loop *loop)
{
    int64_t wall_ms = g_get_real_time() / 1000;
    time_t seconds = wall_ms / SECOND_MS;
    struct tm local;
    localtime_r(&seconds, &local);
    return (Instant){(int64_t)uv_now(loop->uv), wall_ms, (int)local.tm_gmtoff};
}

const Controller *loop_controller(const Loop *loop)
{
    return loop->controller;
}

const Agents *loop_agents(const Loop *loop)
{
    return loop->agents;
}

const DaemonCounts *loop_counts(const Loop *loop)
{
    return &loop->counts;
}

Store *loop_store(Loop *loop)
{
    return loop->store;
}

const char *loop_health_problem(const Loop *loop)
{
    const char *problem = store_problem(loop->store);
    return problem ? problem : store_leadership(loop->store)->problem;
}

DaemonConfig *loop_config(const Loop *loop)
{
    return loop->config;
}
