#include "daemon/runtime/event_command.h"

#include "base/strings.h"
#include "base/text.h"
#include "base/units.h"
#include "codec/json.h"

#include <signal.h>
#include <unistd.h>

/* The kinds of Notice that the operator may rely on, besides those of each kind of action. */
#define DEFAULT_EVENTS "alarm host_silent outcome_unknown request_failed"
#define OTHER_EVENTS                                                                               \
    "hold_lifted host_heard host_woke overload unresolved proposed migrate_begun drain undrain "   \
    "paused resumed"

/* Every kind of event if `all`, and otherwise those that run the command by default. */
static GStrv list_events(bool all)
{
    g_autoptr(GString) names = g_string_new(all ? DEFAULT_EVENTS " " OTHER_EVENTS : DEFAULT_EVENTS);

    for (ActionType type = 0; type < ACTION_COUNT; type++) {
        g_string_append_printf(names, " %s_failed", action_kinds[type].name);
        if (all)
            g_string_append_printf(names, " %s_done", action_kinds[type].name);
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
    uv_process_t process; /* First, so that the handle can be cast to its Invocation. */
    const char *event;
    GStrv argv;
    GStrv environment;
    int64_t timeout_ms;
} Invocation;

struct EventCommand {
    uv_timer_t timer; /* Times out a command, or starts the next. First, so closing frees all. */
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

static void end_invocation(EventCommand *self)
{
    uv_close((uv_handle_t *)&g_steal_pointer(&self->running)->process,
             (uv_close_cb)invocation_free);
    /* Not 0, or a series of commands that fail to start would keep the loop from polling. */
    uv_timer_start(&self->timer, start_next, 1, 0);
}

static void on_ended(uv_process_t *process, int64_t status, int signal_number)
{
    EventCommand *self = process->data;
    const Invocation *invocation = self->running;

    if (signal_number != 0)
        log_warning("on_event: %s was ended by signal %d, on %s", invocation->argv[0],
                    signal_number, invocation->event);
    else if (status != 0)
        log_warning("on_event: %s exited with status %d, on %s", invocation->argv[0], (int)status,
                    invocation->event);
    end_invocation(self);
}

static void on_overdue(uv_timer_t *timer)
{
    const Invocation *invocation = ((EventCommand *)timer->data)->running;

    log_warning("on_event: %s has not ended within %s", invocation->argv[0],
                units_duration(invocation->timeout_ms).text);
    uv_kill(-invocation->process.pid, SIGKILL);
}

/* Detaches the command into its own process group, so that a timeout can kill its children too. */
static int spawn(uv_loop_t *loop, Invocation *invocation)
{
    uv_stdio_container_t streams[] = {{.flags = UV_IGNORE},
                                      {.flags = UV_INHERIT_FD, .data.fd = STDERR_FILENO},
                                      {.flags = UV_INHERIT_FD, .data.fd = STDERR_FILENO}};

    return uv_spawn(loop, &invocation->process,
                    &(uv_process_options_t){.exit_cb = on_ended,
                                            .file = invocation->argv[0],
                                            .args = invocation->argv,
                                            .env = invocation->environment,
                                            .flags = UV_PROCESS_DETACHED,
                                            .stdio_count = G_N_ELEMENTS(streams),
                                            .stdio = streams});
}

static void start_next(uv_timer_t *timer)
{
    EventCommand *self = timer->data;
    Invocation *invocation = self->running = g_queue_pop_head(&self->waiting);

    if (!invocation) {
        self->dropping = false;
        return;
    }

    int status = spawn(timer->loop, invocation);
    invocation->process.data = self;
    if (status == 0) {
        uv_timer_start(timer, on_overdue, invocation->timeout_ms, 0);
        return;
    }
    log_warning("on_event: cannot run %s: %s", invocation->argv[0], uv_strerror(status));
    end_invocation(self);
}

static GStrv with_variable(GStrv environment, const char *name, const char *text)
{
    g_autofree char *printable = text_printable(text ? text : "");

    return g_environ_setenv(environment, name, printable, true);
}

static GStrv describe(const Notice *notice, int64_t wall_ms)
{
    g_autoptr(json_t) time = json_from_time(wall_ms);
    GStrv environment = g_environ_unsetenv(g_get_environ(), "NOTIFY_SOCKET");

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
    if (self->running)
        end_invocation(self);
    uv_close((uv_handle_t *)&self->timer, (uv_close_cb)g_free);
}
