#include "control/interface/config.h"

#include "base/units.h"

#define DAYS_PER_WEEK 7
#define EPOCH_WEEKDAY 3 /* a Thursday */

const char *const mode_names[] = {"dry-run", "approve", "active", NULL};
const char *const recovery_mode_names[] = {"off", "manual", "auto", NULL};

static void clear_host(void *data)
{
    HostConfig *host = data;

    host_spec_unref(host->spec);
    g_free(host->uri);
    g_free(host->wake_path);
    g_strfreev(host->fence_paths);
}

ControlConfig *control_config_new(Settings *settings, const Policy *policy)
{
    ControlConfig *config = g_atomic_rc_box_new0(ControlConfig);

    config->settings = settings_ref(settings);
    config->policy = policy;
    config->recovery = RECOVERY_DEFAULTS;
    config->rules = rule_array_new();
    config->hosts = g_array_new(false, false, sizeof(HostConfig));
    g_array_set_clear_func(config->hosts, clear_host);
    config->quiet_hours = g_array_new(false, false, sizeof(QuietHours));
    return config;
}

ControlConfig *control_config_ref(ControlConfig *config)
{
    return g_atomic_rc_box_acquire(config);
}

static void clear_config(void *data)
{
    ControlConfig *config = data;

    settings_unref(config->settings);
    g_ptr_array_unref(config->rules);
    g_array_unref(config->hosts);
    g_clear_pointer(&config->access, g_hash_table_unref);
    g_array_unref(config->quiet_hours);
    g_free(config->boot_id);
    g_strfreev(config->recovery.service_guests);
}

void control_config_unref(ControlConfig *config)
{
    g_atomic_rc_box_release_full(config, clear_config);
}

HostConfig *control_config_add_host(ControlConfig *config, HostSpec *spec)
{
    HostConfig host = {.spec = host_spec_ref(spec), .state = HOST_UP, .count_host_load = true};

    g_array_append_val(config->hosts, host);
    return &g_array_index(config->hosts, HostConfig, config->hosts->len - 1);
}

static bool covers(const QuietHours *hours, int weekday, int minute)
{
    bool starts_today = hours->days >> weekday & 1;
    bool started_yesterday = hours->days >> (weekday + DAYS_PER_WEEK - 1) % DAYS_PER_WEEK & 1;

    if (hours->from_minute < hours->to_minute)
        return starts_today && minute >= hours->from_minute && minute < hours->to_minute;
    return (starts_today && minute >= hours->from_minute) ||
           (started_yesterday && minute < hours->to_minute);
}

bool control_config_is_quiet(const ControlConfig *config, int64_t wall_ms, int utc_offset_s)
{
    /* Counted from a Monday before the epoch, so that it stays positive west of Greenwich. */
    int64_t local_ms = wall_ms + utc_offset_s * SECOND_MS + EPOCH_WEEKDAY * DAY_MS;
    int weekday = (int)(local_ms / DAY_MS % DAYS_PER_WEEK);
    int minute = (int)(local_ms % DAY_MS / MINUTE_MS);

    for (guint i = 0; i < config->quiet_hours->len; i++) {
        if (covers(&g_array_index(config->quiet_hours, QuietHours, i), weekday, minute))
            return true;
    }
    return false;
}
