/* placer-agent's entry point: options, signals, start, reload and stop. */
#include "agent/calibrate.h"
#include "agent/reporter.h"
#include "base/log.h"
#include "net/service.h"
#include "virt/connection.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define STOP_LIMIT_MS 1000

typedef struct {
    char *config_path;
    gboolean check;
    gboolean calibrate;
    gboolean verbose;
    gboolean version;
} Options;

typedef struct {
    const char *config_path;
    Reporter *reporter; /* NULL once stopping */
    Service *service;
    uv_signal_t signals[3];
    uv_timer_t stop_limit;
} Agent;

static bool parse_options(int argc, char **argv, Options *options, GError **error)
{
    const GOptionEntry entries[] = {
        {"config", 'c', 0, G_OPTION_ARG_FILENAME, &options->config_path,
         "Read FILE (default: " AGENT_CONFIG_PATH ")", "FILE"},
        {"check", 0, 0, G_OPTION_ARG_NONE, &options->check,
         "Check the file and its certificates, and exit", NULL},
        {"calibrate", 0, 0, G_OPTION_ARG_NONE, &options->calibrate,
         "Measure this host's cpu_speed, and exit", NULL},
        {"verbose", 'v', 0, G_OPTION_ARG_NONE, &options->verbose, "Log more", NULL},
        {"version", 0, 0, G_OPTION_ARG_NONE, &options->version, "Print the version, and exit",
         NULL},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(
        context, "Reports this host's load and guests to placerd. It only reads from libvirt.");
    g_option_context_set_description(context,
                                     "SIGHUP reloads the file; SIGTERM stops the agent.\n");
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, error))
        return false;
    return argc == 1 || error_set(error, ERROR_INVALID, "Unexpected argument %s", argv[1]);
}

static void reload(Agent *agent, uv_loop_t *loop)
{
    service_reloading();
    g_autoptr(GError) error = NULL;
    g_autoptr(AgentConfig) config = agent_config_load(agent->config_path, &error);
    if (config && agent_config_check_name(config, &error)) {
        reporter_stop(agent->reporter);
        agent->reporter = reporter_start(loop, g_steal_pointer(&config));
        log_info("reloaded %s", agent->config_path);
    } else {
        log_error("not reloaded, and the old settings stay: %s", error->message);
    }
    service_ready();
}

/* Only a name look-up can still be running, and exit() would wait for it. */
static void on_stop_limit(uv_timer_t *timer G_GNUC_UNUSED)
{
    _exit(EXIT_SUCCESS);
}

static void on_signal(uv_signal_t *handle, int number)
{
    Agent *agent = handle->data;
    if (!agent->reporter)
        return;
    if (number == SIGHUP) {
        reload(agent, handle->loop);
        return;
    }
    log_info("stopping");
    service_close(agent->service);
    g_clear_pointer(&agent->reporter, reporter_stop);
    uv_timer_start(&agent->stop_limit, on_stop_limit, STOP_LIMIT_MS, 0);
}

static bool serve(const char *config_path, GError **error)
{
    static const int signals[] = {SIGHUP, SIGINT, SIGTERM};
    uv_loop_t *loop = uv_default_loop();
    Agent agent = {.config_path = config_path};
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        uv_signal_init(loop, &agent.signals[i]);
        agent.signals[i].data = &agent;
        uv_signal_start(&agent.signals[i], on_signal, signals[i]);
        uv_unref((uv_handle_t *)&agent.signals[i]);
    }
    uv_timer_init(loop, &agent.stop_limit);
    uv_unref((uv_handle_t *)&agent.stop_limit);

    g_autoptr(AgentConfig) config = agent_config_load(config_path, error);
    bool started = config && virt_init(error);
    if (started) {
        log_info("version %s, sampling %s", PLACERD_VERSION, config->uri);
        /* A wrong name is only a warning here, so that the daemon's log shows the refusal too. */
        g_autoptr(GError) wrong_name = NULL;
        if (!agent_config_check_name(config, &wrong_name))
            log_warning("%s", wrong_name->message);
        agent.reporter = reporter_start(loop, g_steal_pointer(&config));
        agent.service = service_new(loop);
        service_ready();
        uv_run(loop, UV_RUN_DEFAULT);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        uv_close((uv_handle_t *)&agent.signals[i], NULL);
    uv_close((uv_handle_t *)&agent.stop_limit, NULL);
    uv_run(loop, UV_RUN_DEFAULT);
    return started;
}

static bool check(const char *config_path, GError **error)
{
    g_autoptr(AgentConfig) config = agent_config_load(config_path, error);
    if (!config || !agent_config_check_name(config, error))
        return false;
    credentials_warn_of_expiry(config->credentials);
    puts("The configuration is valid.");
    return true;
}

static bool act(const Options *options, GError **error)
{
    const char *path = options->config_path ? options->config_path : AGENT_CONFIG_PATH;
    if (options->version)
        puts("placer-agent " PLACERD_VERSION);
    else if (options->calibrate)
        printf("cpu_speed: %.2f\n", calibrate_cpu_speed());
    else
        return options->check ? check(path, error) : serve(path, error);
    return true;
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "");
    Options options = {0};
    g_autoptr(GError) error = NULL;
    bool parsed = parse_options(argc, argv, &options, &error);
    log_init("placer-agent", options.verbose);

    int status = EXIT_SUCCESS;
    if (!parsed) {
        log_error("%s; see placer-agent --help", error->message);
        status = EXIT_USAGE;
    } else if (!act(&options, &error)) {
        log_error("%s", error->message);
        status = error_exit_status(error);
    }
    g_free(options.config_path);
    return status;
}
