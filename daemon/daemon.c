#include "daemon/daemon.h"

#include "daemon/api/api.h"
#include "daemon/load/recorder.h"

struct Daemon {
    Loop *loop;
    Doctor *doctor;
    Api *api;
    Recorder *recorder;
    ConfigSource source;
};

char *daemon_describe(const DaemonConfig *config)
{
    const ControlConfig *control = config->control;
    return g_strdup_printf("mode %s, policy %s, %u host%s", mode_names[control->mode],
                           control->settings->policy, control->hosts->len,
                           control->hosts->len == 1 ? "" : "s");
}

static bool reload(void *data, char **restart_needed, GError **error)
{
    const Daemon *daemon = data;
    const DaemonConfig *running = loop_config(daemon->loop);
    g_autoptr(DaemonConfig) config =
        daemon_config_load(daemon->source.path, daemon->source.dry_run, error);
    /* The running store stays in use until a restart, so the new authority must suit that one. */
    if (!config ||
        (running->store && !standby_config_check_authority(running->store, &config->tls, error)))
        return false;
    daemon_config_log_warnings(config);
    *restart_needed = daemon_config_keep_fixed(config, running);
    if (*restart_needed)
        log_warning("a restart is needed to change %s", *restart_needed);
    loop_reconfigure(daemon->loop, config);
    recorder_schedule(daemon->recorder);

    g_autofree char *description = daemon_describe(config);
    log_info("reloaded %s: %s", daemon->source.path, description);
    return true;
}

Daemon *daemon_start(uv_loop_t *uv, DaemonConfig *config, ConfigSource source, GError **error)
{
    Daemon *daemon = g_new0(Daemon, 1);
    Loop *loop = daemon->loop = loop_new(uv, config, reload, daemon);
    daemon->source = source;
    daemon->doctor = doctor_new(loop);
    if (!loop_open(loop, error) || !(daemon->api = api_start(loop, daemon->doctor, error)) ||
        !loop_start(loop, error)) {
        daemon_stop(daemon);
        return NULL;
    }
    daemon->recorder = recorder_start(loop);
    return daemon;
}

void daemon_reload(Daemon *daemon, const char *user)
{
    loop_reload(daemon->loop, user, NULL);
}

/*
 * Flushing the store runs the loop, so everything that could begin new work is stopped before it.
 * The connections close last, so that a request that was accepted gets its answer.
 */
bool daemon_stop(Daemon *daemon)
{
    bool idle = !daemon->api || api_stop(daemon->api);
    idle = loop_stop(daemon->loop) && idle;
    idle = doctor_close(daemon->doctor) && idle;
    idle = (!daemon->recorder || recorder_stop(daemon->recorder)) && idle;
    idle = loop_flush(daemon->loop) && idle;
    g_clear_pointer(&daemon->api, api_close);
    loop_close(daemon->loop);
    g_free(daemon);
    return idle;
}
