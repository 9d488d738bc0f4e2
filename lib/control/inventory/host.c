#include "control/inventory/host.h"

#include "base/text.h"

#define MISSED_REPORTS 3

/* Without a minimum, a busy host with a very short interval would look dead. */
#define MIN_SILENCE_MS (3 * SECOND_MS)

static void free_power_texts(Power *power)
{
    g_free(power->backoff_reason);
    g_free(power->proved_path);
    g_free(power->proved_host);
    g_free(power->boot_id);
    g_free(power->off_path);
    g_strfreev(power->late_vms);
    g_free(power->timeout_alarm);
}

static void clear_recovery(HostRecovery *recovery)
{
    g_free(recovery->boot_id);
    g_strfreev(recovery->armed);
    g_free(recovery->cut_by);
    g_strfreev(recovery->tested);
    g_free(recovery->tested_host);
    g_free(recovery->testing);
    g_free(recovery->alarm);
    g_free(recovery->failure);
    g_clear_pointer(&recovery->readings, g_array_unref);
    g_free(recovery->protect_error);
    g_free(recovery->hook_error);
    *recovery = (HostRecovery){
        .fenced_ms = LONG_AGO,
        .heard_ms = recovery->heard_ms,
        .read_due_ms = LONG_AGO,
        .first_read_id = INT64_MAX,
        .protect_ms = LONG_AGO,
        .fetch_due_ms = LONG_AGO,
        .hook_due_ms = LONG_AGO,
        .ping_ms = LONG_AGO,
        .libvirt_quiet_ms = NEVER,
        .retry_ms = LONG_AGO,
    };
}

static void clear_drain(InventoryHost *host)
{
    g_clear_pointer(&host->drain_reason, g_free);
    g_clear_pointer(&host->drained_vms, g_strfreev);
    g_free(host->maintenance.detail);
    g_free(host->maintenance.boot_id);
    host->maintenance = (HostMaintenance){.empty_ms = NEVER};
}

void host_forget_stored(InventoryHost *host)
{
    clear_drain(host);
    clear_recovery(&host->recovery);
    free_power_texts(&host->power);
    host->power = (Power){
        .since_ms = LONG_AGO,
        .probe_ms = NEVER,
        .off_requested_ms = LONG_AGO,
        .backoff_ms = LONG_AGO,
        .off_times_ms = g_array_set_size(host->power.off_times_ms, 0),
    };
    g_clear_pointer(&host->uuid, g_free);
    g_clear_pointer(&host->former_names, g_strfreev);
    host->expected = false;
    host->silence_accepted = false;
    host->drained = false;
    host->drain_stopped = false;
    host->drain_copies = false;
    g_clear_pointer(&host->storage.rates, g_array_unref);
}

InventoryHost *inventory_obtain_host(Controller *controller, const char *name)
{
    InventoryHost *host = g_hash_table_lookup(controller->hosts_by_name, name);

    if (host)
        return host;
    host = g_new(InventoryHost, 1);
    *host = (InventoryHost){
        .name = g_strdup(name),
        .index = NO_HOST,
        .vms = g_ptr_array_new(),
        .reported_ms = LONG_AGO,
        .watched_since_ms = LONG_AGO,
        .silent_since_ms = NEVER,
        .overloaded_since_ms = NEVER,
        .underloaded_since_ms = NEVER,
        .surplus_since_ms = NEVER,
        .recovery.heard_ms = LONG_AGO,
        .storage = {.changed_ms = LONG_AGO, .refreshed_ms = LONG_AGO, .refresh_due_ms = LONG_AGO},
        .power.off_times_ms = g_array_new(false, false, sizeof(int64_t)),
    };
    host_forget_stored(host);
    g_hash_table_insert(controller->hosts_by_name, host->name, host);
    return host;
}

void inventory_free_host(InventoryHost *host)
{
    g_free(host->name);
    g_free(host->uuid);
    g_strfreev(host->former_names);
    g_clear_pointer(&host->facts, host_facts_unref);
    g_clear_pointer(&host->spec, host_spec_unref);
    g_ptr_array_unref(host->vms);
    g_clear_pointer(&host->storage.pools, g_array_unref);
    g_clear_pointer(&host->storage.rates, g_array_unref);
    window_clear(&host->window);
    free_power_texts(&host->power);
    clear_drain(host);
    clear_recovery(&host->recovery);
    g_array_unref(host->power.off_times_ms);
    g_free(host);
}

InventoryHost *inventory_find_host(const Controller *controller, const char *name, GError **error)
{
    InventoryHost *host = g_hash_table_lookup(controller->hosts_by_name, name);

    if (host && host->config)
        return host;

    g_autofree const char **names = g_new(const char *, controller->hosts->len + 1);

    for (guint i = 0; i < controller->hosts->len; i++)
        names[i] = ((const InventoryHost *)controller->hosts->pdata[i])->name;
    text_unknown(error, "host", name, names, controller->hosts->len);
    return NULL;
}

static void complete_spec(InventoryHost *host, const Settings *settings)
{
    HostSpec *spec = host_spec_copy(host->config->spec);
    HostFacts *facts = host->facts;

    if (facts) {
        g_clear_pointer(&spec->facts, host_facts_unref);
        spec->facts = host_facts_ref(facts);
        if (spec->cpus == 0)
            spec->cpus = facts->cpus;
        if (spec->memory_bytes == 0)
            spec->memory_bytes = facts->memory_bytes;
    }
    if (spec->cpu_speed == 0)
        spec->cpu_speed = facts && facts->cpu_speed > 0 ? facts->cpu_speed : 1;
    g_clear_pointer(&host->spec, host_spec_unref);
    host->spec = spec;
    host->vm_sums.current = false;
    host->thresholds = settings_thresholds(settings, spec);
}

static void warn_if_dropped_with_vms(Controller *controller, const InventoryHost *host)
{
    guint count = host->vms->len;

    if (host->config || count == 0)
        return;
    effects_notice(controller->effects, LEVEL_WARNING, "host_dropped", host->name, NULL,
                   "%s has left the configuration with %u VM%s on it, which placerd no longer "
                   "manages or counts for affinity rules",
                   host->name, count, count == 1 ? "" : "s");
}

void inventory_configure_hosts(Controller *controller)
{
    g_autoptr(GPtrArray) before = g_steal_pointer(&controller->hosts);
    const GArray *hosts = controller->config->hosts;

    for (guint i = 0; i < before->len; i++) {
        InventoryHost *host = before->pdata[i];

        host->config = NULL;
        host->index = NO_HOST;
    }
    controller->hosts = g_ptr_array_sized_new(hosts->len);
    for (guint i = 0; i < hosts->len; i++) {
        const HostConfig *config = &g_array_index(hosts, HostConfig, i);
        InventoryHost *host = inventory_obtain_host(controller, config->spec->name);

        host->config = config;
        host->index = (int)i;
        host->recovery.read_due_ms = host->recovery.fetch_due_ms = host->recovery.hook_due_ms =
            LONG_AGO;
        complete_spec(host, controller->settings);
        g_ptr_array_add(controller->hosts, host);
    }
    for (guint i = 0; i < before->len; i++)
        warn_if_dropped_with_vms(controller, before->pdata[i]);
}

void host_set_facts(Controller *controller, InventoryHost *host, HostFacts *facts)
{
    if (!facts || facts == host->facts)
        return;
    g_clear_pointer(&host->facts, host_facts_unref);
    host->facts = host_facts_ref(facts);
    if (host->config)
        complete_spec(host, controller->settings);
}

void host_forget_contention(InventoryHost *host)
{
    window_forget_waits(&host->window);
    for (guint i = 0; i < host->vms->len; i++)
        window_forget_waits(&((InventoryVm *)host->vms->pdata[i])->window);
}

int64_t host_heartbeat_timeout_ms(const InventoryHost *host)
{
    return MAX(MISSED_REPORTS * host->report_interval_ms, MIN_SILENCE_MS);
}

int64_t host_silent_from_ms(const InventoryHost *host)
{
    return host->reported_ms + host_heartbeat_timeout_ms(host);
}

bool host_is_reporting(const InventoryHost *host, int64_t now_ms)
{
    return now_ms < host_silent_from_ms(host);
}

const char *host_boot_id(const InventoryHost *host)
{
    return host->facts ? host->facts->boot_id : NULL;
}

bool host_is_sized(const InventoryHost *host)
{
    return host->spec->cpus > 0 && host->spec->memory_bytes > 0;
}

bool host_was_powered_off(const InventoryHost *host)
{
    return host->power.off_requested_ms != LONG_AGO;
}

bool host_may_hide_vms(const InventoryHost *host)
{
    return !host_was_powered_off(host) && host->config->state != HOST_EXCLUDED;
}

bool host_vms_were_lost(const InventoryHost *host)
{
    return host->expected && !host->vms_known && !host_was_powered_off(host);
}

bool host_is_drained(const InventoryHost *host)
{
    return host->drained || (host->config && host->config->state == HOST_MAINTENANCE);
}

bool host_is_warming(const InventoryHost *host, const Settings *settings)
{
    int64_t watched_ms = host->reported_ms - host->watched_since_ms;

    return watched_ms == 0 || watched_ms + host->report_interval_ms / 2 < settings->window_ms;
}

bool host_is_being_fenced(const InventoryHost *host)
{
    return host->recovery.operation && host->recovery.operation->info.stage != STAGE_CHECKING;
}

const char *host_own_service(const Controller *controller, const InventoryHost *host)
{
    const char *boot_id = host->facts ? host_boot_id(host) : host->recovery.boot_id;

    if (boot_id && !host->config->nested && g_strcmp0(boot_id, controller->config->boot_id) == 0)
        return "placerd";
    if (!host->config->nested && strings_contain(controller->daemon_machine_ids, boot_id))
        return "a standby placerd";
    return host->config->runs_etcd ? "a member of etcd" : NULL;
}

HostState host_current_state(const InventoryHost *host, int64_t now_ms)
{
    if (host->power.state != POWER_ON)
        return HOST_OFF;
    if (host->config->state == HOST_EXCLUDED)
        return HOST_EXCLUDED;
    if (!host_is_reporting(host, now_ms) || !host_is_sized(host) || host_is_being_fenced(host))
        return HOST_UNKNOWN;
    return host_is_drained(host) ? HOST_MAINTENANCE : HOST_UP;
}

bool host_power_reading_is_false(const InventoryHost *host)
{
    return host->spec->can_power && host->power.false_offs == FALSE_OFFS_FOR_ALARM;
}

bool host_is_awaited(const Controller *controller, const InventoryHost *host)
{
    return host->reported_ms == LONG_AGO && controller->now.ms < controller->startup_grace_until_ms;
}

bool host_should_report(const InventoryHost *host)
{
    return host->power.state == POWER_ON && (host->reported_ms != LONG_AGO || host->expected);
}
