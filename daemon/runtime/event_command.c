#include "daemon/runtime/event_command.h"

#include "base/strings.h"
#include "base/text.h"
#include "base/units.h"
#include "codec/json.h"
#include "daemon/runtime/supervisor.h"

#include <sys/wait.h>
#include <unistd.h>

/* The kinds of Notice that the operator may rely on, besides those of each kind of action. */
#define DEFAULT_EVENTS "alarm host_silent host_suspect outcome_unknown request_failed"
#define OTHER_EVENTS                                                                               \
    "hold_lifted host_heard host_woke overload unresolved proposed drain undrain paused resumed "  \
    "host_dropped host_renamed vm_responsive vm_started disk_removed disk_kept "                   \
    "maintenance_running maintenance_interrupted maintenance_failed maintenance_done "             \
    "maintenance_cancelled"

/* Every kind of event if `all`, and otherwise those that run the command by default. */
static GStrv list_events(bool all)
{
    g_autoptr(GString) names = g_string_new(all ? DEFAULT_EVENTS " " OTHER_EVENTS : DEFAULT_EVENTS);

    for (ActionType type = 0; type < ACTION_COUNT; type++) {
        const char *name = action_kinds[type].name;

        g_string_append_printf(names, " %s_failed", name);
        if (all)
            g_string_append_printf(names, " %s_begun %s_done", name, name);
    }
    return g_strsplit(names->str, " ", 0);
}

static bool check_config(const YamlFile *file, const YamlNode *node, void *value, GError **error)
{
    const EventCommandConfig *config = value;
    g_auto(GStrv) all = list_events(true);

    for (size_t i = 0; config->events && config->events[i]; i++) {
        if (strings_contain(all, config->events[i]))
            continue;
        text_unknown(error, "event", config->events[i], (const char *const *)all,
                     g_strv_length(all));
        return yaml_locate(file, yaml_item(yaml_at(node, "events"), i), error);
    }
    return true;
}

const YamlTable event_command_table = {
    YAML_FIELDS({YAML_KEY("command", yaml_command, EventCommandConfig, command), .required = true},
                {YAML_KEY("events", yaml_strings, EventCommandConfig, events)},
                {YAML_KEY("timeout", yaml_duration, EventCommandConfig, timeout_ms),
                 .positive = true, .max = HOUR_MS}),
    .check = check_config,
};

void event_command_config_clear(EventCommandConfig *config)
{
    g_clear_pointer(&config->command, g_strfreev);
    g_clear_pointer(&config->events, g_strfreev);
}

typedef struct {
    uv_poll_t poll; /* First, so that the handle can be cast to its Invocation. */
    int exit_fd;
    const char *event;
    GStrv argv;
    GStrv environment;
    int64_t timeout_ms;
} Invocation;

struct EventCommand {
    uv_timer_t timer; /* Starts the next command. First, so that closing it frees all. */
    GQueue waiting;   /* of Invocation */
    Invocation *running;
    bool dropping;
};

static void invocation_free(void *data)
{
    Invocation *invocation = data;

    g_strfreev(invocation->argv);
    g_strfreev(invocation->environment);
    g_free(invocation);
}

static void start_next(uv_timer_t *timer);

static void schedule_next(EventCommand *self)
{
    self->running = NULL;
    /* Not 0, or a series of commands that fail to start would keep the loop from polling. */
    uv_timer_start(&self->timer, start_next, 1, 0);
}

static void log_failure(const Invocation *invocation, ProgramExit outcome)
{
    const char *program = invocation->argv[0];

    if (outcome.timed_out)
        log_warning("on_event: %s has not ended within %s, so it is killed, on %s", program,
                    units_duration(invocation->timeout_ms).text, invocation->event);
    else if (WIFSIGNALED(outcome.wait_status))
        log_warning("on_event: %s was ended by signal %d, on %s", program,
                    WTERMSIG(outcome.wait_status), invocation->event);
    else if (outcome.wait_status != 0)
        log_warning("on_event: %s exited with status %d, on %s", program,
                    WEXITSTATUS(outcome.wait_status), invocation->event);
}

static void on_ended(uv_poll_t *poll, int status G_GNUC_UNUSED, int events G_GNUC_UNUSED)
{
    Invocation *invocation = (Invocation *)poll;

    uv_close((uv_handle_t *)poll, (uv_close_cb)invocation_free);
    log_failure(invocation, supervisor_finish(invocation->exit_fd));
    schedule_next(poll->data);
}

static void start_next(uv_timer_t *timer)
{
    EventCommand *self = timer->data;
    Invocation *invocation = self->running = g_queue_pop_head(&self->waiting);
    g_autoptr(GError) error = NULL;

    if (!invocation) {
        self->dropping = false;
        return;
    }
    invocation->exit_fd = supervisor_start(&(ProgramSpec){.argv = invocation->argv,
                                                          invocation->environment,
                                                          STDERR_FILENO,
                                                          STDERR_FILENO,
                                                          invocation->timeout_ms},
                                           &error);
    if (invocation->exit_fd < 0) {
        log_warning("on_event: %s", error->message);
        invocation_free(invocation);
        schedule_next(self);
        return;
    }
    uv_poll_init(timer->loop, &invocation->poll, invocation->exit_fd);
    invocation->poll.data = self;
    uv_poll_start(&invocation->poll, UV_READABLE, on_ended);
}

static GStrv with_variable(GStrv environment, const char *name, const char *text)
{
    g_autofree char *printable = text_printable(text ? text : "");

    return g_environ_setenv(environment, name, printable, true);
}

static GStrv describe(const Notice *notice, int64_t wall_ms)
{
    g_autoptr(json_t) time = json_from_time(wall_ms);
    GStrv environment = g_get_environ();

    environment = with_variable(environment, "PLACERD_EVENT", notice->kind);
    environment = with_variable(environment, "PLACERD_TIME", json_string_value(time));
    environment = with_variable(environment, "PLACERD_HOST", notice->host);
    environment = with_variable(environment, "PLACERD_VM", notice->vm);
    return with_variable(environment, "PLACERD_MESSAGE", notice->text);
}

static void make_room(EventCommand *self)
{
    if (self->waiting.length < EVENT_COMMAND_MAX_WAITING)
        return;
    if (!self->dropping)
        log_warning("on_event: the command cannot keep up, so the oldest events are dropped");
    self->dropping = true;
    invocation_free(g_queue_pop_head(&self->waiting));
}

void event_command_raise(EventCommand *self, const EventCommandConfig *config, const Notice *notice,
                         int64_t wall_ms)
{
    g_auto(GStrv) defaults = config->command && !config->events ? list_events(false) : NULL;

    if (!config->command || !strings_contain(defaults ? defaults : config->events, notice->kind))
        return;

    Invocation invocation = {.event = notice->kind,
                             .argv = g_strdupv(config->command),
                             .environment = describe(notice, wall_ms),
                             .timeout_ms = config->timeout_ms};
    make_room(self);
    g_queue_push_tail(&self->waiting, g_memdup2(&invocation, sizeof invocation));
    if (!self->running)
        uv_timer_start(&self->timer, start_next, 0, 0);
}

EventCommand *event_command_new(uv_loop_t *loop)
{
    EventCommand *self = g_new0(EventCommand, 1);

    uv_timer_init(loop, &self->timer);
    self->timer.data = self;
    return self;
}

void event_command_close(EventCommand *self)
{
    if (self->waiting.length > 0)
        log_warning("on_event: stopping with events still waiting: %u", self->waiting.length);
    g_queue_clear_full(&self->waiting, invocation_free);
    if (self->running) {
        Invocation *invocation = self->running;

        log_warning("on_event: stopping, so %s is killed, on %s", invocation->argv[0],
                    invocation->event);
        uv_close((uv_handle_t *)&invocation->poll, (uv_close_cb)invocation_free);
        supervisor_kill(invocation->exit_fd);
    }
    uv_close((uv_handle_t *)&self->timer, (uv_close_cb)g_free);
}
