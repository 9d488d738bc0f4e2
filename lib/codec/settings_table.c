/* The YAML keys of the planning settings. */
#include "base/units.h"
#include "codec/tables.h"
#include "model/policy_params.h"

/* Far enough from INT64_MAX that sums of times, and doubled back-offs, cannot overflow. */
#define LONGEST_MS (365 * DAY_MS)
#define MAX_STREAMS 16

#define DURATION(name, Struct, member)                                                             \
    YAML_KEY(name, yaml_duration, Struct, member), .max = LONGEST_MS

static bool read_tls(const YamlFile *file, const YamlNode *node, const YamlField *field,
                     void *value, GError **error)
{
    MigrationTls *tls = value;
    bool always;

    if (node->kind == NODE_SCALAR && g_ascii_strcasecmp(node->text, "auto") == 0)
        *tls = MIGRATION_TLS_AUTO;
    else if (yaml_bool.read(file, node, field, &always, NULL))
        *tls = always ? MIGRATION_TLS_ALWAYS : MIGRATION_TLS_NEVER;
    else
        return yaml_expected(file, node, "auto, true or false", error);
    return true;
}

static void write_tls(YamlWriter *writer, const YamlField *field, const void *value)
{
    const MigrationTls *tls = value;

    if (*tls == MIGRATION_TLS_AUTO)
        yaml_write_string(writer, "auto");
    else
        yaml_bool.write(writer, field, &(bool){*tls == MIGRATION_TLS_ALWAYS});
}

static const YamlType tls_type = {.read = read_tls, .write = write_tls};

static const char *const cpu_mismatch_names[] = {"never", "microcode", "features", NULL};

static const char *const copy_storage_names[] = {"never", "drain", "always", NULL};

static const YamlTable migration_table = {YAML_FIELDS(
    {YAML_KEY("per_host", yaml_int, MigrationSettings, per_host), .min = 1},
    {YAML_KEY("per_cluster", yaml_int, MigrationSettings, per_cluster), .min = 1},
    {YAML_KEY("bandwidth", yaml_rate, MigrationSettings, bandwidth_bytes_per_s), .word = "none"},
    {YAML_KEY("tls", tls_type, MigrationSettings, tls)},
    {YAML_KEY("auto_converge", yaml_bool, MigrationSettings, auto_converge)},
    {DURATION("max_downtime", MigrationSettings, max_downtime_ms), .positive = true},
    {DURATION("timeout", MigrationSettings, timeout_ms), .word = "auto"},
    {YAML_KEY("cpu_mismatch", yaml_enum, MigrationSettings, cpu_mismatch),
     .names = cpu_mismatch_names},
    {YAML_KEY("copy_storage", yaml_enum, MigrationSettings, copy_storage),
     .names = copy_storage_names},
    {DURATION("keep_stale", MigrationSettings, keep_stale_ms)},
    {YAML_KEY("streams", yaml_int, MigrationSettings, streams), .min = 1, .max = MAX_STREAMS,
     .word = "auto"},
    {YAML_KEY("compress", yaml_bool, MigrationSettings, compress)},
    {DURATION("backoff", MigrationSettings, backoff_ms)})};

static const YamlTable power_table = {YAML_FIELDS(
    {YAML_KEY("enabled", yaml_bool, PowerSettings, enabled)},
    {YAML_KEY("min_hosts_on", yaml_int, PowerSettings, min_hosts_on)},
    {DURATION("hold", PowerSettings, hold_ms)}, {DURATION("min_on_time", PowerSettings, min_on_ms)},
    {DURATION("min_off_time", PowerSettings, min_off_ms)},
    {YAML_KEY("max_cycles_per_day", yaml_int, PowerSettings, max_cycles_per_day), .min = 1},
    {DURATION("sleep_timeout", PowerSettings, sleep_timeout_ms), .positive = true},
    {DURATION("wake_timeout", PowerSettings, wake_timeout_ms), .positive = true},
    {DURATION("backoff", PowerSettings, backoff_ms)},
    {YAML_KEY("require_test", yaml_bool, PowerSettings, require_test)})};

static bool check_group(const YamlFile *file, const YamlNode *node, void *value, GError **error)
{
    const HostGroup *group = value;

    return group->hosts.names || group->hosts.labels ||
           yaml_fail(file, node, error, "\"hosts\" or \"host_labels\" is required");
}

static void *create_group(void)
{
    return host_group_new();
}

static const YamlTable group_table = {
    YAML_FIELDS(
        {YAML_KEY("name", yaml_string, HostGroup, name), .required = true},
        {YAML_SPLICE(HostGroup, hosts), .table = &host_selector_table},
        {YAML_KEY("thresholds", yaml_struct, HostGroup, thresholds), .table = &thresholds_table},
        {YAML_KEY("min_hosts_on", yaml_int, HostGroup, min_hosts_on)}),
    .check = check_group,
    .create = create_group,
    .destroy = (GDestroyNotify)host_group_free,
};

static const YamlTable template_table = {
    YAML_FIELDS(
        {YAML_KEY("name", yaml_string, Template, name), .required = true},
        {YAML_KEY("vcpus", yaml_int, Template, vcpus), .required = true, .min = 1,
         .max = MAX_THREADS},
        {YAML_KEY("memory", yaml_size, Template, memory_bytes), .required = true, .positive = true},
        {YAML_KEY("network", yaml_rate, Template, network_bytes_per_s)},
        {YAML_KEY("cpu_used", yaml_number, Template, cpu_used), .max = MAX_THREADS}),
    .size = sizeof(Template),
    .destroy = (GDestroyNotify)template_free,
};

static bool read_storage(const YamlFile *file, const YamlNode *node, const YamlField *field,
                         void *value, GError **error)
{
    if (!yaml_strings.read(file, node, field, value, error))
        return false;

    GStrv roots = *(GStrv *)value;
    for (size_t i = 0; roots[i]; i++) {
        bool is_pool = g_str_has_prefix(roots[i], POOL_PREFIX);

        if (!is_pool && !yaml_path.read(file, yaml_item(node, i), field, &roots[i], error))
            return false;
    }
    return true;
}

static const YamlType storage_type = {.read = read_storage, .write = yaml_strings_write};

static bool check_settings(const YamlFile *file, const YamlNode *node, void *value, GError **error)
{
    const Settings *settings = value;

    if (!thresholds_check(file, node, settings->thresholds, error))
        return false;
    for (guint i = 0; i < settings->groups->len; i++) {
        const HostGroup *group = settings->groups->pdata[i];
        Thresholds effective = settings->thresholds;

        thresholds_override(&effective, &group->thresholds);
        if (!thresholds_check(file, yaml_item(yaml_at(node, "groups"), i), effective, error))
            return false;
    }
    return yaml_check_unique(file, yaml_get(node, "groups"), "name", error) &&
           yaml_check_unique(file, yaml_get(node, "templates"), "name", error);
}

/* Fills an int64_t. Every policy obeys it, so it is no parameter of the queueing policy. */
static const YamlTable queueing_table = {
    YAML_FIELDS({"max_wait", &yaml_duration, .size = sizeof(int64_t)})};

static void *create_settings(void)
{
    return settings_new();
}

const YamlTable settings_table = {
    YAML_FIELDS(
        {YAML_KEY("policy", yaml_string, Settings, policy)},
        {YAML_KEY("thresholds", yaml_struct, Settings, thresholds), .table = &thresholds_table},
        {DURATION("window", Settings, window_ms), .positive = true},
        {DURATION("interval", Settings, interval_ms), .positive = true},
        {DURATION("cooldown", Settings, cooldown_ms)},
        {YAML_KEY("tolerance", yaml_share, Settings, tolerance)},
        {YAML_KEY("margin", yaml_share, Settings, margin)},
        {YAML_KEY("memory_overcommit", yaml_ratio, Settings, memory_overcommit), .positive = true,
         .max = 16},
        {YAML_KEY("vcpus_per_thread", yaml_number, Settings, vcpus_per_thread), .max = 1000,
         .word = "none"},
        {YAML_KEY("failover", yaml_int, Settings, failover), .max = 100000},
        {YAML_KEY("max_moves", yaml_int, Settings, max_moves), .word = "none",
         .word_value = NO_LIMIT},
        {YAML_KEY("shared_storage", storage_type, Settings, shared_storage)},
        {YAML_KEY("migration", yaml_struct, Settings, migration), .table = &migration_table},
        {YAML_KEY("power", yaml_struct, Settings, power), .table = &power_table},
        {YAML_KEY("groups", yaml_list, Settings, groups), .table = &group_table},
        {YAML_KEY("templates", yaml_list, Settings, templates), .table = &template_table},
        {YAML_KEY("overload_risk", yaml_share, Settings, overload_risk), .positive = true,
         .max = 0.5},
        {YAML_KEY("queueing", yaml_struct, Settings, max_wait_ms), .table = &queueing_table},
        {YAML_SPLICE(Settings, policy_params), .table = &policy_params_table, .indirect = true}),
    .check = check_settings,
    .create = create_settings,
    .destroy = (GDestroyNotify)settings_unref,
};

bool settings_assign(Settings *settings, const char *assignment, GError **error)
{
    g_autoptr(YamlFile) file = yaml_file_from_assignment("--set", assignment, error);

    return file && yaml_read(file, &file->root, &settings_table, settings, error);
}
