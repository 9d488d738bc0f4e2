#include "codec/cluster_parts.h"

#include "model/cpu_set.h"

#include "base/strings.h"

static bool read_time(const YamlFile *file, const YamlNode *node,
                      const YamlField *field G_GNUC_UNUSED, void *value, GError **error)
{
    g_autoptr(GDateTime) time =
        node->kind == NODE_SCALAR ? g_date_time_new_from_iso8601(node->text, NULL) : NULL;

    if (!time)
        return yaml_expected(file, node, "a time with its zone, such as 2030-01-31T08:00:00Z",
                             error);
    *(int64_t *)value =
        g_date_time_to_unix(time) * SECOND_MS + (g_date_time_get_microsecond(time) + 500) / 1000;
    return true;
}

static void write_time(YamlWriter *writer, const YamlField *field G_GNUC_UNUSED, const void *value)
{
    g_autoptr(GDateTime) epoch = g_date_time_new_from_unix_utc(0);
    g_autoptr(GDateTime) time =
        g_date_time_add(epoch, *(const int64_t *)value * G_TIME_SPAN_MILLISECOND);
    g_autofree char *text = time ? g_date_time_format_iso8601(time) : NULL;

    yaml_write_string(writer, text);
}

const YamlType cluster_time_type = {.read = read_time, .write = write_time};

static bool sort_features(const YamlFile *file G_GNUC_UNUSED, const YamlNode *node G_GNUC_UNUSED,
                          void *value, GError **error G_GNUC_UNUSED)
{
    CpuModel *cpu = value;

    strings_sort(cpu->features);
    return true;
}

const YamlTable cpu_model_table = {
    YAML_FIELDS({YAML_KEY("vendor", yaml_string, CpuModel, vendor)},
                {YAML_KEY("model", yaml_string, CpuModel, model)},
                {YAML_KEY("microcode", yaml_string, CpuModel, microcode)},
                {YAML_KEY("features", yaml_strings, CpuModel, features)}),
    .check = sort_features,
};

static bool read_reference(const YamlFile *file, const YamlNode *node,
                           const YamlField *field G_GNUC_UNUSED, void *value, GError **error)
{
    const ClusterReading *reading = file->context;
    int *host = value;

    if (node->kind != NODE_SCALAR)
        return yaml_expected(file, node, "the name of a host", error);
    *host = GPOINTER_TO_INT(g_hash_table_lookup(reading->host_numbers, node->text)) - 1;
    if (*host != NO_HOST)
        return true;
    snapshot_find_host(reading->snapshot, node->text, error);
    return yaml_locate(file, node, error);
}

static void write_reference(YamlWriter *writer, const YamlField *field G_GNUC_UNUSED,
                            const void *value)
{
    const Snapshot *snapshot = writer->context;

    yaml_write_string(writer, snapshot->hosts[*(const int *)value].spec->name);
}

const YamlType host_reference_type = {.read = read_reference, .write = write_reference};

static bool read_cpu_set(const YamlFile *file, const YamlNode *node,
                         const YamlField *field G_GNUC_UNUSED, void *value, GError **error)
{
    CpuSet set;

    if (node->kind != NODE_SCALAR || !cpu_set_parse(node->text, &set))
        return yaml_expected(file, node, "numbers such as \"0-3,8\"", error);
    g_free(*(char **)value);
    *(char **)value = cpu_set_format(&set);
    return true;
}

static void write_cpu_set(YamlWriter *writer, const YamlField *field, const void *value)
{
    yaml_string.write(writer, field, value);
}

const YamlType cpu_set_type = {.read = read_cpu_set, .write = write_cpu_set};
