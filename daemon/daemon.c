#include "daemon/daemon.h"

#include "daemon/api/api.h"
#include "daemon/load/recorder.h"

struct Daemon {
    Loop *loop;
    Doctor *doctor;
    Api *api;
    Recorder *recorder;
};

Daemon *daemon_start(uv_loop_t *uv, DaemonConfig *config, GError **error)
{
    Daemon *daemon = g_new0(Daemon, 1);
    Loop *loop = daemon->loop = loop_new(uv, config);
    daemon->doctor = doctor_new(loop);
    if (!loop_open(loop, error) || !(daemon->api = api_start(loop, daemon->doctor, error)) ||
        !loop_start(loop, error)) {
        daemon_stop(daemon);
        return NULL;
    }
    daemon->recorder = recorder_start(loop);
    return daemon;
}

bool daemon_reload(Daemon *daemon, DaemonConfig *config, GError **error)
{
    const DaemonConfig *running = loop_config(daemon->loop);
    /* The running store stays in use until a restart, so the new authority must suit that one. */
    if (running->store && !standby_config_check_authority(running->store, &config->tls, error))
        return false;
    daemon_config_log_warnings(config);
    g_autofree char *fixed = daemon_config_keep_fixed(config, running);
    if (fixed)
        log_warning("a restart is needed to change %s", fixed);
    loop_reconfigure(daemon->loop, config);
    recorder_schedule(daemon->recorder);
    return true;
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
