/* placerd's entry point: options, signals and the libuv loop. */
#include "base/paths.h"
#include "daemon/daemon.h"
#include "daemon/runtime/users.h"
#include "net/service.h"
#include "virt/connection.h"

#include <curl/curl.h>
#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <stdatomic.h>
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

static const int stop_signals[] = {SIGINT, SIGTERM};

typedef struct {
    Daemon *daemon;
    uv_signal_t signals[G_N_ELEMENTS(stop_signals)];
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

/* libuv does not say who sent a signal, so SIGHUP has a handler of its own, which needs these. */
static uv_async_t hangup;
static atomic_uint hangup_uid;

static void catch_hangup(int number G_GNUC_UNUSED, siginfo_t *info, void *context G_GNUC_UNUSED)
{
    int saved_errno = errno;
    hangup_uid = info->si_uid;
    uv_async_send(&hangup);
    errno = saved_errno;
}

static void on_hangup(uv_async_t *handle)
{
    const Program *program = handle->data;
    g_autofree char *user = user_name(hangup_uid);
    if (program->daemon)
        daemon_reload(program->daemon, user);
}

static void on_stop_signal(uv_signal_t *handle, int number G_GNUC_UNUSED)
{
    const Program *program = handle->data;
    if (program->daemon)
        uv_stop(handle->loop);
}

static void catch_signals(Program *program, uv_loop_t *loop)
{
    struct sigaction action = {.sa_sigaction = catch_hangup, .sa_flags = SA_SIGINFO | SA_RESTART};

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* A file size limit is then handled like a full disk. */
    uv_async_init(loop, &hangup, on_hangup);
    hangup.data = program;
    sigaction(SIGHUP, &action, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++) {
        uv_signal_init(loop, &program->signals[i]);
        program->signals[i].data = program;
        uv_signal_start(&program->signals[i], on_stop_signal, stop_signals[i]);
    }
}

static void run_until_stopped(Program *program, const DaemonConfig *config, uv_loop_t *loop)
{
    g_autofree char *description = daemon_describe(config);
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
    Program program = {0};
    catch_signals(&program, loop);
    program.daemon =
        daemon_start(loop, config, (ConfigSource){options->config_path, options->dry_run}, error);
    bool started = program.daemon != NULL;
    if (started)
        run_until_stopped(&program, config, loop);

    signal(SIGHUP, SIG_IGN);
    uv_close((uv_handle_t *)&hangup, NULL);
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
    g_autofree char *description = daemon_describe(config);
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
