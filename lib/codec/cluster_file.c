#include "codec/cluster_file.h"

#include "base/units.h"
#include "codec/cluster_parts.h"

#define VERSION 1
#define MAX_UTC_OFFSET_S (25 * 3600)

/* Room for 20,000 hosts and 400,000 VMs, each with 350 values in 5 KiB. */
#define FILE_LIMITS ((YamlLimits){.max_bytes = 2 * GIB, .max_values = 150000000})

static bool read_version(const YamlFile *file, const YamlNode *node,
                         const YamlField *field G_GNUC_UNUSED, void *value G_GNUC_UNUSED,
                         GError **error)
{
    double version;

    if (node->kind == NODE_SCALAR && units_parse_number(node->text, &version, NULL) &&
        version == VERSION)
        return true;
    return yaml_expected(file, node,
                         G_STRINGIFY(VERSION) ", the only version that this placerd reads", error);
}

static void write_version(YamlWriter *writer, const YamlField *field G_GNUC_UNUSED,
                          const void *value G_GNUC_UNUSED)
{
    yaml_write_number(writer, VERSION);
}

static const YamlType version_type = {.read = read_version, .write = write_version};

static bool read_seed(const YamlFile *file, const YamlNode *node,
                      const YamlField *field G_GNUC_UNUSED, void *value, GError **error)
{
    static const YamlField wide = {.type = &yaml_int, .size = sizeof(int64_t), .max = UINT32_MAX};
    int64_t seed;

    if (!yaml_int.read(file, node, &wide, &seed, error))
        return false;
    *(uint32_t *)value = (uint32_t)seed;
    return true;
}

static void write_seed(YamlWriter *writer, const YamlField *field G_GNUC_UNUSED, const void *value)
{
    yaml_write_number(writer, *(const uint32_t *)value);
}

static const YamlType seed_type = {.read = read_seed, .write = write_seed};

static const YamlTable turnover_table = {
    YAML_FIELDS({YAML_KEY("template", yaml_string, Turnover, template_name)},
                {YAML_KEY("arrivals_per_s", yaml_number, Turnover, arrivals_per_s)},
                {YAML_KEY("services_per_s", yaml_number, Turnover, services_per_s)}),
    .size = sizeof(Turnover),
    .destroy = (GDestroyNotify)turnover_clear,
};

static const YamlTable since_pass_table = {
    YAML_FIELDS({YAML_KEY("elapsed", yaml_duration, SincePass, elapsed_ms), .word = "ever",
                 .word_value = INT64_MAX},
                {YAML_KEY("departures", yaml_int, SincePass, departures)})};

/* Order matters: hosts inherit from the settings, and later keys refer to hosts. */
static const YamlTable cluster_table = {YAML_FIELDS(
    {YAML_WHOLE("version", version_type)}, {YAML_KEY("time", cluster_time_type, Snapshot, wall_ms)},
    {YAML_KEY("utc_offset_s", yaml_int, Snapshot, utc_offset_s), .min = -MAX_UTC_OFFSET_S,
     .max = MAX_UTC_OFFSET_S},
    {YAML_KEY("sample_interval", yaml_duration, Snapshot, sample_ms)},
    {YAML_KEY("quiet", yaml_bool, Snapshot, quiet)}, {YAML_KEY("seed", seed_type, Snapshot, seed)},
    {YAML_KEY("settings", yaml_struct, Snapshot, settings), .table = &settings_table,
     .indirect = true},
    {YAML_WHOLE("hosts", cluster_hosts_type), .required = true},
    {YAML_WHOLE("vms", cluster_vms_type)},
    {YAML_KEY("rules", yaml_list, Snapshot, rules), .table = &rule_table},
    {YAML_KEY("last_target", host_reference_type, Snapshot, last_target)},
    {YAML_KEY("traffic", yaml_array, Snapshot, turnover), .table = &turnover_table},
    {YAML_KEY("since_pass", yaml_struct, Snapshot, since_pass), .table = &since_pass_table})};

static Snapshot *empty_snapshot(void)
{
    g_autoptr(Settings) settings = settings_new();

    return snapshot_new(settings, 0, 0);
}

Snapshot *cluster_file_read(YamlFile *file, GError **error)
{
    g_autoptr(Snapshot) snapshot = empty_snapshot();
    g_autoptr(GHashTable) host_numbers = g_hash_table_new(g_str_hash, g_str_equal);
    ClusterReading reading = {snapshot, host_numbers};
    const YamlNode *version = yaml_get(&file->root, "version");

    /* Check the version first: it explains a newer file better than an unknown key would. */
    if (version && !read_version(file, version, NULL, NULL, error))
        return NULL;
    file->context = &reading;

    bool ok = yaml_read(file, &file->root, &cluster_table, snapshot, error);
    file->context = NULL;
    return ok ? g_steal_pointer(&snapshot) : NULL;
}

YamlFile *cluster_file_open(const char *path, GError **error)
{
    return yaml_file_load(path, FILE_LIMITS, error);
}

Snapshot *cluster_file_load(const char *path, GError **error)
{
    g_autoptr(YamlFile) file = cluster_file_open(path, error);

    return file ? cluster_file_read(file, error) : NULL;
}

Snapshot *cluster_file_parse(const char *text, GError **error)
{
    g_autoptr(YamlFile) file = yaml_file_parse("cluster", text, error);

    return file ? cluster_file_read(file, error) : NULL;
}

static GString *write_to(const Snapshot *snapshot, Syntax syntax, Sink *sink)
{
    g_autoptr(Snapshot) defaults = empty_snapshot();
    YamlWriter writer = {
        .out = g_string_new(NULL), .syntax = syntax, .context = snapshot, .sink = sink};

    /* Always write the policy, because a later release may change the default. */
    g_clear_pointer(&defaults->settings->policy, g_free);
    yaml_write(&writer, &cluster_table, snapshot, defaults);
    return writer.out;
}

char *cluster_file_write(const Snapshot *snapshot, Syntax syntax)
{
    return g_string_free(write_to(snapshot, syntax, NULL), FALSE);
}

void cluster_file_stream(const Snapshot *snapshot, Syntax syntax, Sink *sink)
{
    g_autoptr(GString) rest = write_to(snapshot, syntax, sink);

    sink_finish(sink, rest);
}
