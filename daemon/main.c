/* placerd's entry point: options, signals and the libuv loop. */
#include "base/paths.h"
#include "daemon/daemon.h"
#include "net/service.h"
#include "virt/connection.h"

#include <curl/curl.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    char *config_path;
    gboolean dry_run;
    gboolean check;
    gboolean verbose;
    gboolean version;
} Options;

static const int signal_numbers[] = {SIGHUP, SIGINT, SIGTERM};

typedef struct {
    const Options *options;
    Daemon *daemon;
    uv_signal_t signals[G_N_ELEMENTS(signal_numbers)];
} Program;

static bool parse_options(int argc, char **argv, Options *options, GError **error)
{
    const GOptionEntry entries[] = {
        {"config", 'c', 0, G_OPTION_ARG_FILENAME, &options->config_path,
         "Read FILE instead of " DEFAULT_CONFIG_PATH, "FILE"},
        {"dry-run", 'n', 0, G_OPTION_ARG_NONE, &options->dry_run,
         "Only propose, whatever mode the file sets", NULL},
        {"check", 0, 0, G_OPTION_ARG_NONE, &options->check,
         "Check the file and its certificates, then exit", NULL},
        {"verbose", 'v', 0, G_OPTION_ARG_NONE, &options->verbose, "Log debug messages too", NULL},
        {"version", 0, 0, G_OPTION_ARG_NONE, &options->version, "Print the version and exit", NULL},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, "Balances the guests of a KVM/libvirt cluster, and "
                                          "powers its hosts off and on.");
    g_option_context_set_description(
        context, "placerd stays in the foreground. SIGHUP reloads the file, and SIGTERM stops it.\n"
                 "Use placerctl to monitor and control it.");
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, error))
        return false;
    if (!options->config_path)
        options->config_path = g_strdup(DEFAULT_CONFIG_PATH);
    return argc == 1 || error_set(error, ERROR_INVALID, "unexpected argument \"%s\"", argv[1]);
}

static char *describe(const DaemonConfig *config)
{
    const ControlConfig *control = config->control;
    return g_strdup_printf("mode %s, policy %s, %u host%s", mode_names[control->mode],
                           control->settings->policy, control->hosts->len,
                           control->hosts->len == 1 ? "" : "s");
}

static void reload(const Program *program)
{
    const Options *options = program->options;
    g_autoptr(GError) error = NULL;
    service_reloading();
    g_autoptr(DaemonConfig) config =
        daemon_config_load(options->config_path, options->dry_run, &error);
    if (config && daemon_reload(program->daemon, config, &error)) {
        g_autofree char *description = describe(config);
        log_info("reloaded %s: %s", options->config_path, description);
    } else {
        log_error("reload refused, and the old settings stay: %s", error->message);
    }
    service_ready();
}

static void on_signal(uv_signal_t *handle, int number)
{
    Program *program = handle->data;
    if (!program->daemon)
        return;
    if (number == SIGHUP)
        reload(program);
    else
        uv_stop(handle->loop);
}

static void catch_signals(Program *program, uv_loop_t *loop)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* A file size limit is then handled like a full disk. */
    for (size_t i = 0; i < G_N_ELEMENTS(signal_numbers); i++) {
        uv_signal_init(loop, &program->signals[i]);
        program->signals[i].data = program;
        uv_signal_start(&program->signals[i], on_signal, signal_numbers[i]);
    }
}

static void run_until_stopped(Program *program, const DaemonConfig *config, uv_loop_t *loop)
{
    g_autofree char *description = describe(config);
    log_info("placerd " PLACERD_VERSION " started: %s; agents report to %s", description,
             config->listen);
    Service *service = service_new(loop);
    service_ready();
    uv_run(loop, UV_RUN_DEFAULT);

    log_info("stopping");
    service_close(service);
    /* exit() would run the libraries' destructors while stuck threads still use them. */
    if (!daemon_stop(g_steal_pointer(&program->daemon)))
        _exit(EXIT_SUCCESS);
}

static bool serve(const Options *options, DaemonConfig *config, GError **error)
{
    /* Before any thread starts: libcurl before 7.84 cannot initialise itself in two at once. */
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return error_set(error, ERROR_FAILED, "cannot initialise libcurl");
    if (!virt_init(error))
        return false;
    uv_loop_t *loop = uv_default_loop();
    Program program = {.options = options};
    catch_signals(&program, loop);
    program.daemon = daemon_start(loop, config, error);
    bool started = program.daemon != NULL;
    if (started)
        run_until_stopped(&program, config, loop);

    for (size_t i = 0; i < G_N_ELEMENTS(program.signals); i++)
        uv_close((uv_handle_t *)&program.signals[i], NULL);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
    return started;
}

static bool run(const Options *options, GError **error)
{
    if (options->version) {
        puts("placerd " PLACERD_VERSION);
        return true;
    }
    g_autoptr(DaemonConfig) config =
        daemon_config_load(options->config_path, options->dry_run, error);
    if (!config)
        return false;
    daemon_config_log_warnings(config);
    if (!options->check)
        return serve(options, config, error);

    credentials_warn_of_expiry(config->credentials);
    g_autofree char *description = describe(config);
    printf("The configuration is valid: %s\n", description);
    return true;
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, NAME_LOCALE);
    Options options = {0};
    g_autoptr(GError) error = NULL;
    bool parsed = parse_options(argc, argv, &options, &error);
    log_init("placerd", options.verbose);

    int status = EXIT_SUCCESS;
    if (!parsed) {
        log_error("%s; see placerd --help", error->message);
        status = EXIT_USAGE;
    } else if (!run(&options, &error)) {
        log_error("%s", error->message);
        status = error_exit_status(error);
    }
    g_free(options.config_path);
    return status;
}
