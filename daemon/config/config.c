#include "daemon/config/config.h"

#include "base/log.h"
#include "base/paths.h"
#include "base/strings.h"
#include "base/units.h"
#include "codec/tables.h"
#include "daemon/config/quiet_hours.h"
#include "daemon/config/recovery.h"
#include "net/address.h"
#include "policies/policies.h"
#include "virt/connection.h"

#include <string.h>
#include <sys/un.h>

#define DEFAULT_LISTEN "0.0.0.0:" G_STRINGIFY(AGENT_PORT)
#define DEFAULT_STATE_DIR "/var/lib/placerd"
#define DEFAULT_KEEP_HISTORY_MS (90 * DAY_MS)
#define DEFAULT_KEEP_LOAD_MS (14 * DAY_MS)
#define DEFAULT_KEEP_PLANS 100

typedef struct {
    HostSpec *spec;
    HostAccess *access;
    int state; /* an index of host_state_words */
    bool count_host_load;
    bool nested;
} HostEntry;

/* The parsed file, before it is divided into the DaemonConfig and the ControlConfig. */
typedef struct {
    DaemonConfig *config;
    Mode mode;
    Settings *settings;
    GPtrArray *hosts; /* of HostEntry */
    GPtrArray *rules;
    GArray *quiet_hours;
    RecoveryConfig recovery;
} Draft;

static void host_access_free(void *data)
{
    HostAccess *access = data;
    g_free(access->name);
    g_free(access->uri);
    g_free(access->peer_uri);
    g_free(access->migration_address);
    power_config_clear(&access->power);
    g_clear_pointer(&access->fence, g_array_unref);
    g_free(access);
}

static void *host_entry_new(void)
{
    HostEntry *entry = g_new(HostEntry, 1);
    *entry = (HostEntry){host_spec_new(NULL), g_new0(HostAccess, 1), .count_host_load = true};
    entry->spec->cpu_speed = 0;
    return entry;
}

static void host_entry_free(void *data)
{
    HostEntry *entry = data;
    host_spec_unref(entry->spec);
    g_clear_pointer(&entry->access, host_access_free);
    g_free(entry);
}

static void draft_clear(Draft *draft)
{
    g_clear_pointer(&draft->config, daemon_config_unref);
    g_clear_pointer(&draft->settings, settings_unref);
    g_clear_pointer(&draft->hosts, g_ptr_array_unref);
    g_clear_pointer(&draft->rules, g_ptr_array_unref);
    g_clear_pointer(&draft->quiet_hours, g_array_unref);
    g_strfreev(draft->recovery.service_guests);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Draft, draft_clear)

static bool check_uri(const YamlFile *file, const YamlNode *uri, GError **error)
{
    return !uri || (g_uri_peek_scheme(uri->text) && strstr(uri->text, "://")) ||
           yaml_expected(file, uri, "a libvirt URI such as qemu+tls://h1/system", error);
}

static bool check_access(const YamlFile *file, const YamlNode *node, void *value, GError **error)
{
    const char *address = ((const HostAccess *)value)->migration_address;
    if (address && !g_hostname_is_ip_address(address) &&
        !g_regex_match_simple("^[[:alnum:]_.-]+$", address, 0, 0))
        return yaml_expected(file, yaml_at(node, "migration_address"),
                             "a host name or IP address, with no scheme or port", error);
    return check_uri(file, yaml_get(node, "uri"), error) &&
           check_uri(file, yaml_get(node, "peer_uri"), error);
}

static const YamlTable access_table = {
    YAML_FIELDS({YAML_KEY("uri", yaml_string, HostAccess, uri), .required = true},
                {YAML_KEY("peer_uri", yaml_string, HostAccess, peer_uri)},
                {YAML_KEY("migration_address", yaml_string, HostAccess, migration_address)},
                {YAML_KEY("power", yaml_struct, HostAccess, power), .table = &power_config_table},
                {YAML_KEY("fence", yaml_array, HostAccess, fence), .table = &fence_device_table}),
    .check = check_access,
};

static const char *const host_state_words[] = {"up", "maintenance", "excluded", NULL};
static const HostState host_states[] = {HOST_UP, HOST_MAINTENANCE, HOST_EXCLUDED};

static const YamlTable host_entry_table = {
    YAML_FIELDS({YAML_SPLICE(HostEntry, spec), .table = &host_spec_table, .indirect = true},
                {YAML_SPLICE(HostEntry, access), .table = &access_table, .indirect = true},
                {YAML_KEY("state", yaml_enum, HostEntry, state), .names = host_state_words},
                {YAML_KEY("count_host_load", yaml_bool, HostEntry, count_host_load)},
                {YAML_KEY("nested", yaml_bool, HostEntry, nested)}),
    .create = host_entry_new,
    .destroy = host_entry_free,
};

static bool check_address(const YamlFile *file, const YamlNode *address, GError **error)
{
    int port;
    return !address || address_parse(address->text, -1, NULL, &port, error) ||
           yaml_locate(file, address, error);
}

static bool check_service(const YamlFile *file, const YamlNode *node, void *value, GError **error)
{
    const DaemonConfig *config = value;
    size_t longest = sizeof((struct sockaddr_un){0}.sun_path) - 1;
    if (strlen(config->control_socket) > longest)
        return yaml_fail(file, yaml_at(node, "control_socket"), error,
                         "%s is too long for a socket, whose path holds %zu bytes",
                         config->control_socket, longest);
    for (size_t i = 0; config->http_hosts && config->http_hosts[i]; i++) {
        const char *host = config->http_hosts[i];
        if (strchr(host, '*') || !address_parse(host, 0, NULL, &(int){0}, NULL))
            return yaml_expected(file, yaml_item(yaml_at(node, "http_hosts"), i),
                                 "one name or address, such as placer.example", error);
    }
    return check_address(file, yaml_get(node, "listen"), error) &&
           check_address(file, yaml_get(node, "http"), error);
}

static const YamlTable service_table = {
    YAML_FIELDS(
        {YAML_KEY("listen", yaml_string, DaemonConfig, listen)},
        {YAML_KEY("http", yaml_string, DaemonConfig, http)},
        {YAML_KEY("http_hosts", yaml_strings, DaemonConfig, http_hosts)},
        {YAML_KEY("control_socket", yaml_path, DaemonConfig, control_socket)},
        {YAML_KEY("state_dir", yaml_path, DaemonConfig, state_dir)},
        {YAML_KEY("tls", yaml_struct, DaemonConfig, tls), .table = &tls_files_table,
         .required = true},
        {YAML_KEY("on_event", yaml_struct, DaemonConfig, on_event), .table = &event_command_table},
        {YAML_KEY("store", yaml_struct, DaemonConfig, store), .table = &standby_config_table,
         .indirect = true},
        {YAML_KEY("keep_history", yaml_duration, DaemonConfig, keep_history_ms), .min = HOUR_MS},
        {YAML_KEY("keep_load", yaml_duration, DaemonConfig, keep_load_ms), .min = HOUR_MS},
        {YAML_KEY("keep_plans", yaml_int, DaemonConfig, keep_plans), .max = 10000}),
    .check = check_service,
};

/* A `power:` copied from another host would power off that host, with its VMs running. */
static bool check_power_targets(const YamlFile *file, const YamlNode *hosts, const Draft *draft,
                                GError **error)
{
    g_autoptr(GHashTable) owners = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < draft->hosts->len; i++) {
        const HostEntry *entry = draft->hosts->pdata[i];
        const PowerConfig *power = &entry->access->power;
        g_autofree char *target = power_off_target(power);
        const char *owner = target ? g_hash_table_lookup(owners, target) : NULL;
        if (owner)
            return yaml_fail(file, yaml_at(yaml_item(hosts, i), "power"), error,
                             "%s has the same \"%s\", so powering off %s could power off %s", owner,
                             power->address ? "address" : "off_command", entry->spec->name, owner);
        if (target)
            g_hash_table_insert(owners, g_steal_pointer(&target), entry->spec->name);
    }
    return true;
}

/* Likewise, a fence device that two hosts share would cut the power of the wrong one. */
static bool check_fence_devices(const YamlFile *file, const YamlNode *hosts, const Draft *draft,
                                GError **error)
{
    g_autoptr(GHashTable) owners = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < draft->hosts->len; i++) {
        const HostEntry *entry = draft->hosts->pdata[i];
        const HostAccess *host = entry->access;
        for (unsigned j = 0; host->fence && j < host->fence->len; j++) {
            const FenceDevice *device = &g_array_index(host->fence, FenceDevice, j);
            const YamlNode *node = yaml_item(yaml_at(yaml_item(hosts, i), "fence"), j);
            if (device->driver == FENCE_BMC && !power_has_bmc(&host->power))
                return yaml_fail(file, node, error,
                                 "the bmc driver needs an ipmi or redfish BMC under \"power\"");
            g_autofree char *path = power_fingerprint(fence_device_power(device, &host->power));
            const char *owner = g_hash_table_lookup(owners, path);
            if (owner)
                return yaml_fail(file, node, error, "%s already has this fence device", owner);
            g_hash_table_insert(owners, g_steal_pointer(&path), entry->spec->name);
        }
    }
    return true;
}

static bool check_draft(const YamlFile *file, const YamlNode *node, void *value, GError **error)
{
    const Draft *draft = value;
    const YamlNode *hosts = yaml_at(node, "hosts");
    if (draft->hosts->len == 0)
        return yaml_fail(file, hosts, error, "expected at least one host");
    for (unsigned i = 0; i < draft->hosts->len; i++) {
        const HostEntry *entry = draft->hosts->pdata[i];
        if (!thresholds_check(file, yaml_item(hosts, i),
                              settings_thresholds(draft->settings, entry->spec), error))
            return false;
    }
    if (!policies_find(draft->settings->policy, error))
        return yaml_locate(file, yaml_at(node, "policy"), error);
    return yaml_check_unique(file, hosts, "name", error) &&
           check_power_targets(file, hosts, draft, error) &&
           check_fence_devices(file, hosts, draft, error) &&
           yaml_check_unique(file, yaml_get(node, "rules"), "name", error);
}

const YamlTable daemon_config_table = {
    YAML_FIELDS(
        {YAML_KEY("mode", yaml_enum, Draft, mode), .names = mode_names},
        {YAML_SPLICE(Draft, config), .table = &service_table, .indirect = true},
        {YAML_SPLICE(Draft, settings), .table = &settings_table, .indirect = true},
        {YAML_KEY("rules", yaml_list, Draft, rules), .table = &rule_table},
        {YAML_KEY("quiet_hours", yaml_array, Draft, quiet_hours), .table = &quiet_hours_table},
        {YAML_KEY("recovery", yaml_struct, Draft, recovery), .table = &recovery_config_table},
        {YAML_KEY("hosts", yaml_list, Draft, hosts), .table = &host_entry_table, .required = true}),
    .check = check_draft,
};

static bool runs_etcd(const StandbyConfig *store, const HostAccess *host)
{
    g_autofree char *uri_host = virt_uri_host(host->uri);
    g_autofree char *peer = virt_uri_host(host->peer_uri);
    const char *const names[] = {host->name, uri_host, peer, host->migration_address};
    for (size_t i = 0; store && i < G_N_ELEMENTS(names); i++) {
        if (standby_config_has_member_on(store, names[i]))
            return true;
    }
    return false;
}

static void add_host(DaemonConfig *config, HostEntry *entry)
{
    HostAccess *access = g_steal_pointer(&entry->access);
    access->name = g_strdup(entry->spec->name);
    if (!access->peer_uri)
        access->peer_uri = g_strdup(access->uri);
    g_hash_table_insert(config->hosts, access->name, access);

    const PowerConfig *power = &access->power;
    entry->spec->can_power = power->driver != POWER_DRIVER_NONE;
    HostConfig *host = control_config_add_host(config->control, entry->spec);
    host->uri = g_strdup(access->uri);
    host->state = host_states[entry->state];
    host->count_host_load = entry->count_host_load;
    host->nested = entry->nested;
    host->runs_etcd = runs_etcd(config->store, access);
    recovery_describe_devices(host, access->fence, power);
    if (entry->spec->can_power) {
        host->wake_path = power_fingerprint(power);
        host->wake_trusted = power->waive_test;
        host->timer_wake_ms = power_can_wake(power) ? 0 : power_self_wake_ms(power);
        host->request_ms = POWER_CHECK_MS + power->timeout_ms;
        host->keeps_boot_id = power->keeps_boot_id;
    }
}

static char *read_boot_id(void)
{
    char *text;
    return g_file_get_contents("/proc/sys/kernel/random/boot_id", &text, NULL, NULL)
               ? g_strstrip(text)
               : NULL;
}

static void apply_draft(Draft *draft)
{
    ControlConfig *control =
        control_config_new(draft->settings, policies_find(draft->settings->policy, NULL));
    draft->config->control = control;
    control->mode = draft->mode;
    control->access = g_hash_table_ref(draft->config->hosts);
    control->boot_id = read_boot_id();
    control->recovery = draft->recovery;
    draft->recovery.service_guests = NULL;

    g_auto(GStrv) addresses = recovery_own_addresses();
    strings_add_all(&control->recovery.service_guests, addresses);
    recovery_add_etcd_names(&control->recovery, draft->config->store);
    if (draft->config->store) {
        strings_add(&draft->config->store->machine_ids, control->boot_id ? control->boot_id : "");
        strings_add_all(&draft->config->store->machine_ids, addresses);
        draft->config->store->daemon_tls = tls_files_copy(&draft->config->tls);
    }
    for (unsigned i = 0; draft->rules && i < draft->rules->len; i++)
        g_ptr_array_add(control->rules, rule_ref(draft->rules->pdata[i]));
    if (draft->quiet_hours)
        g_array_append_vals(control->quiet_hours, draft->quiet_hours->data,
                            draft->quiet_hours->len);
    for (unsigned i = 0; i < draft->hosts->len; i++)
        add_host(draft->config, draft->hosts->pdata[i]);
}

static DaemonConfig *config_new(void)
{
    DaemonConfig *config = g_atomic_rc_box_new0(DaemonConfig);
    config->listen = g_strdup(DEFAULT_LISTEN);
    config->control_socket = g_strdup(DEFAULT_CONTROL_SOCKET);
    config->state_dir = g_strdup(DEFAULT_STATE_DIR);
    config->keep_history_ms = DEFAULT_KEEP_HISTORY_MS;
    config->keep_load_ms = DEFAULT_KEEP_LOAD_MS;
    config->on_event.timeout_ms = EVENT_COMMAND_TIMEOUT_MS;
    config->keep_plans = DEFAULT_KEEP_PLANS;
    config->hosts = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, host_access_free);
    return config;
}

/* Room for 20,000 hosts, each with 100 values in 1.6 KiB. */
#define FILE_LIMITS ((YamlLimits){.max_bytes = 32 * MIB, .max_values = 2000000})

DaemonConfig *daemon_config_load(const char *path, bool dry_run, GError **error)
{
    g_autoptr(YamlFile) file = yaml_file_load(path, FILE_LIMITS, error);
    g_auto(Draft)
        draft = {.config = config_new(), .settings = settings_new(), .recovery = RECOVERY_DEFAULTS};
    if (!file || !yaml_read(file, &file->root, &daemon_config_table, &draft, error))
        return NULL;
    draft.config->credentials = credentials_load(&draft.config->tls, error);
    if (!draft.config->credentials) {
        yaml_locate(file, yaml_at(&file->root, "tls"), error);
        return NULL;
    }
    if (draft.config->store &&
        !standby_config_check_authority(draft.config->store, &draft.config->tls, error)) {
        yaml_locate(file, yaml_at(yaml_at(&file->root, "store"), "tls"), error);
        return NULL;
    }
    if (dry_run)
        draft.mode = MODE_DRY_RUN;
    apply_draft(&draft);
    return g_steal_pointer(&draft.config);
}

DaemonConfig *daemon_config_ref(DaemonConfig *config)
{
    return g_atomic_rc_box_acquire(config);
}

static void config_clear(void *data)
{
    DaemonConfig *config = data;
    g_free(config->listen);
    g_free(config->http);
    g_strfreev(config->http_hosts);
    g_free(config->control_socket);
    g_free(config->state_dir);
    event_command_config_clear(&config->on_event);
    g_clear_pointer(&config->store, standby_config_unref);
    tls_files_clear(&config->tls);
    g_clear_pointer(&config->credentials, credentials_unref);
    g_clear_pointer(&config->control, control_config_unref);
    g_hash_table_unref(config->hosts);
}

void daemon_config_unref(DaemonConfig *config)
{
    g_atomic_rc_box_release_full(config, config_clear);
}

const HostAccess *daemon_config_host(const DaemonConfig *config, const char *name)
{
    return g_hash_table_lookup(config->hosts, name);
}

bool host_access_has_peer_path(const HostAccess *host)
{
    return !g_str_has_prefix(host->peer_uri, "qemu:///") || strchr(host->peer_uri, '?');
}

void daemon_config_log_warnings(const DaemonConfig *config)
{
    const GArray *hosts = config->control->hosts;
    g_autoptr(GHashTable) owners = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < hosts->len; i++) {
        const HostAccess *host =
            daemon_config_host(config, g_array_index(hosts, HostConfig, i).spec->name);
        const char *duplicate = g_hash_table_lookup(owners, host->uri);
        g_hash_table_insert(owners, host->uri, host->name);
        if (duplicate)
            log_warning("%s and %s have the same uri, so no guest can move between them", duplicate,
                        host->name);
        else if (hosts->len > 1 && !host_access_has_peer_path(host))
            log_warning("other hosts cannot reach %s at %s, so no guest can move there; give it a "
                        "peer_uri",
                        host->name, host->peer_uri);
    }
    if (config->store && !standby_config_uses_tls(config->store))
        log_warning("store.etcd has an http URL, so any user of this machine can write the state "
                    "and have placerd start a guest; use https and client certificates");
}

static void keep_fixed(const char *key, char **fresh, const char *running, GString *changed)
{
    if (g_strcmp0(*fresh, running) == 0)
        return;
    g_string_append_printf(changed, "%s%s", changed->len ? ", " : "", key);
    replace_text(fresh, running);
}

char *daemon_config_keep_fixed(DaemonConfig *fresh, const DaemonConfig *running)
{
    GString *changed = g_string_new(NULL);
    keep_fixed("listen", &fresh->listen, running->listen, changed);
    keep_fixed("http", &fresh->http, running->http, changed);
    keep_fixed("control_socket", &fresh->control_socket, running->control_socket, changed);
    keep_fixed("state_dir", &fresh->state_dir, running->state_dir, changed);
    if (!standby_config_equal(fresh->store, running->store)) {
        g_string_append_printf(changed, "%sstore", changed->len ? ", " : "");
        g_clear_pointer(&fresh->store, standby_config_unref);
        fresh->store = running->store ? standby_config_ref(running->store) : NULL;
    }
    return g_string_free(changed, changed->len == 0);
}
