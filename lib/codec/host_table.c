/* The YAML keys for a host's configuration, host selectors and thresholds. */
#include <string.h>

#include "base/units.h"
#include "codec/tables.h"

static bool read_label_mapping(const YamlFile *file, const YamlNode *node, GStrv *labels,
                               GError **error)
{
    g_strfreev(*labels);
    *labels = g_new0(char *, node->count / 2 + 1);
    for (uint32_t i = 0; i < node->count; i += 2) {
        const YamlNode *pair = &node->items[i];

        if (!*pair[0].text || strchr(pair[0].text, '='))
            return yaml_expected(file, &pair[0], "the name of a label", error);
        if (pair[1].kind != NODE_SCALAR)
            return yaml_expected(file, &pair[1], "the label's value", error);
        (*labels)[i / 2] = g_strconcat(pair[0].text, "=", pair[1].text, NULL);
    }
    return true;
}

static bool read_labels(const YamlFile *file, const YamlNode *node, const YamlField *field,
                        void *value, GError **error)
{
    if (node->kind == NODE_MAPPING)
        return read_label_mapping(file, node, value, error);
    if (!yaml_strings.read(file, node, field, value, error))
        return false;

    g_autoptr(GHashTable) keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GStrv labels = *(GStrv *)value;
    for (size_t i = 0; labels[i]; i++) {
        size_t length = strcspn(labels[i], "=");

        if (length == 0 || !labels[i][length])
            return yaml_expected(file, yaml_item(node, i), "a label such as rack=a", error);
        if (!g_hash_table_add(keys, g_strndup(labels[i], length)))
            return yaml_fail(file, yaml_item(node, i), error, "duplicate label \"%.*s\"",
                             (int)length, labels[i]);
    }
    return true;
}

static const YamlType labels_type = {.read = read_labels, .write = yaml_strings_write};

const YamlTable host_selector_table = {
    YAML_FIELDS({YAML_KEY("hosts", yaml_strings, HostSelector, names)},
                {YAML_KEY("host_labels", labels_type, HostSelector, labels)})};

const YamlTable host_exception_table = {
    YAML_FIELDS({YAML_KEY("except_hosts", yaml_strings, HostSelector, names)},
                {YAML_KEY("except_host_labels", labels_type, HostSelector, labels)})};

static const YamlTable threshold_table = {
    YAML_FIELDS({YAML_KEY("low", yaml_share, Threshold, low)},
                {YAML_KEY("high", yaml_share, Threshold, high), .positive = true})};

static YamlField threshold_keys[RESOURCE_COUNT + 1];

/* Runs before main(), because a static initializer cannot read `resources`. */
__attribute__((constructor)) static void list_threshold_keys(void)
{
    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        threshold_keys[r] = (YamlField){YAML_KEY(resources[r].key, yaml_struct, Thresholds, of[0]),
                                        .table = &threshold_table};
        threshold_keys[r].offset += r * sizeof(Threshold);
    }
}

const YamlTable thresholds_table = {.fields = threshold_keys};

bool thresholds_check(const YamlFile *file, const YamlNode *node, Thresholds effective,
                      GError **error)
{
    for (int r = 0; r < RESOURCE_COUNT; r++) {
        Threshold bounds = effective.of[r];

        if (bounds.low >= bounds.high)
            return yaml_fail(file, yaml_at(yaml_at(node, "thresholds"), resources[r].key), error,
                             "expected the low %s threshold (%g) to be below the high one (%g)",
                             resources[r].key, bounds.low, bounds.high);
    }
    return true;
}

static bool check_spec(const YamlFile *file, const YamlNode *node, void *value, GError **error)
{
    const HostSpec *spec = value;

    if (spec->memory_bytes > 0 && spec->reserved_memory_bytes > spec->memory_bytes)
        return yaml_fail(file, yaml_at(node, "reserved_memory"), error,
                         "expected no more than the host's memory, %s",
                         units_size(spec->memory_bytes).text);
    return true;
}

static void *create_spec(void)
{
    return host_spec_new(NULL);
}

const YamlTable host_spec_table = {
    YAML_FIELDS(
        {YAML_KEY("name", yaml_string, HostSpec, name), .required = true},
        {YAML_KEY("cpus", yaml_int, HostSpec, cpus), .min = 1, .max = MAX_THREADS},
        {YAML_KEY("cpu_speed", yaml_number, HostSpec, cpu_speed), .positive = true, .max = 1e6},
        {YAML_KEY("memory", yaml_size, HostSpec, memory_bytes), .positive = true},
        {YAML_KEY("reserved_memory", yaml_size, HostSpec, reserved_memory_bytes)},
        {YAML_KEY("network", yaml_rate, HostSpec, network_bytes_per_s)},
        {YAML_KEY("labels", labels_type, HostSpec, labels)},
        {YAML_KEY("thresholds", yaml_struct, HostSpec, thresholds), .table = &thresholds_table},
        {YAML_KEY("boot_time", yaml_duration, HostSpec, boot_time_ms)},
        {YAML_KEY("watts", watts_type, HostSpec, watts)}),
    .check = check_spec,
    .create = create_spec,
    .destroy = (GDestroyNotify)host_spec_unref,
};
