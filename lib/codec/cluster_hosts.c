/* The `hosts` list of a cluster file. */
#include "codec/cluster_parts.h"
#include "model/cpu_set.h"
#include "model/version.h"

static const YamlTable hugepages_table = {
    YAML_FIELDS({YAML_KEY("page", yaml_size, HugepagePool, page_bytes), .required = true},
                {YAML_KEY("total", yaml_size, HugepagePool, total_bytes), .required = true}),
    .size = sizeof(HugepagePool),
};

static const YamlTable numa_node_table = {
    YAML_FIELDS({YAML_KEY("id", yaml_int, NumaNode, id), .required = true, .max = CPU_SET_SIZE - 1},
                {YAML_KEY("memory", yaml_size, NumaNode, memory_bytes)},
                {YAML_KEY("threads", cpu_set_type, NumaNode, threads)}),
    .size = sizeof(NumaNode),
    .destroy = (GDestroyNotify)numa_node_clear,
};

static bool read_version(const YamlFile *file, const YamlNode *node,
                         const YamlField *field G_GNUC_UNUSED, void *value, GError **error)
{
    if (node->kind != NODE_SCALAR || !version_parse(node->text, value))
        return yaml_expected(file, node, "a version such as 7.2.0", error);
    return true;
}

static void write_version(YamlWriter *writer, const YamlField *field G_GNUC_UNUSED,
                          const void *value)
{
    yaml_write_string(writer, version_format(*(const int *)value).text);
}

static const YamlType version_type = {.read = read_version, .write = write_version};

static void *create_facts(void)
{
    return host_facts_new();
}

static const YamlTable facts_table = {
    YAML_FIELDS(
        {YAML_KEY("uuid", yaml_string, HostFacts, uuid)},
        {YAML_KEY("boot_id", yaml_string, HostFacts, boot_id)},
        {YAML_KEY("cpus", yaml_int, HostFacts, cpus)},
        {YAML_KEY("cpu_speed", yaml_number, HostFacts, cpu_speed)},
        {YAML_KEY("memory", yaml_size, HostFacts, memory_bytes)},
        {YAML_KEY("arch", yaml_string, HostFacts, arch)},
        {YAML_KEY("cpu", yaml_struct, HostFacts, cpu), .table = &cpu_model_table},
        {YAML_KEY("virt_types", yaml_strings, HostFacts, virt_types)},
        {YAML_KEY("machines", yaml_strings, HostFacts, machines)},
        {YAML_KEY("networks", yaml_strings, HostFacts, networks)},
        {YAML_KEY("local_networks", yaml_strings, HostFacts, local_networks)},
        {YAML_KEY("bridges", yaml_strings, HostFacts, bridges)},
        {YAML_KEY("pools", yaml_strings, HostFacts, pools)},
        {YAML_KEY("storage", yaml_strings, HostFacts, storage)},
        {YAML_KEY("qemu_tls", yaml_bool, HostFacts, qemu_tls)},
        {YAML_KEY("qemu_version", version_type, HostFacts, qemu_version)},
        {YAML_KEY("libvirt_version", version_type, HostFacts, libvirt_version)},
        {YAML_KEY("hypervisor_features", yaml_strings, HostFacts, hypervisor_features)},
        {YAML_KEY("addresses", yaml_strings, HostFacts, addresses)},
        {YAML_KEY("vfio_devices", yaml_strings, HostFacts, vfio_devices)},
        {YAML_KEY("secrets", yaml_strings, HostFacts, secrets)},
        {YAML_KEY("secrets_known", yaml_bool, HostFacts, secrets_known)},
        {YAML_KEY("nwfilters", yaml_strings, HostFacts, nwfilters)},
        {YAML_KEY("nwfilters_known", yaml_bool, HostFacts, nwfilters_known)},
        {YAML_KEY("numa_nodes", yaml_array, HostFacts, numa_nodes), .table = &numa_node_table},
        {YAML_KEY("default_hugepage", yaml_size, HostFacts, default_hugepage_bytes)},
        {YAML_KEY("hugepages", yaml_array, HostFacts, hugepages), .table = &hugepages_table}),
    .create = create_facts,
    .destroy = (GDestroyNotify)host_facts_unref,
};

/* placerd.yaml does not have these keys, because the daemon discovers their values. */
static const YamlTable discovered_table = {YAML_FIELDS(
    {YAML_KEY("can_power", yaml_bool, HostSpec, can_power)},
    {YAML_KEY("facts", yaml_struct, HostSpec, facts), .table = &facts_table, .indirect = true})};

static bool check_host(const YamlFile *file, const YamlNode *node, void *value, GError **error)
{
    const ClusterReading *reading = file->context;
    const Host *host = value;

    if (host->spec->cpus == 0)
        return yaml_fail(file, node, error, "\"cpus\" is required");
    if (host->spec->memory_bytes == 0)
        return yaml_fail(file, node, error, "\"memory\" is required");
    return thresholds_check(file, node,
                            settings_thresholds(reading->snapshot->settings, host->spec), error);
}

static bool finish_pool(const YamlFile *file, const YamlNode *node, void *value, GError **error)
{
    StoragePool *pool = value;
    g_autofree char *written = pool->path;

    pool->path = g_canonicalize_filename(written, "/");
    if (!g_path_is_absolute(written))
        return yaml_expected(file, yaml_at(node, "path"), "an absolute path", error);
    return pool->free_bytes <= pool->capacity_bytes ||
           yaml_expected(file, yaml_at(node, "free"), "no more than the pool's size", error);
}

static const YamlTable pool_table = {
    YAML_FIELDS({YAML_KEY("name", yaml_string, StoragePool, name), .required = true},
                {YAML_KEY("path", yaml_string, StoragePool, path), .required = true},
                {YAML_KEY("size", yaml_size, StoragePool, capacity_bytes), .required = true},
                {YAML_KEY("free", yaml_size, StoragePool, free_bytes), .required = true},
                {YAML_KEY("volumes", yaml_strings, StoragePool, volumes)}),
    .check = finish_pool,
    .size = sizeof(StoragePool),
    .destroy = (GDestroyNotify)storage_pool_clear,
};

static const YamlTable rate_table = {
    YAML_FIELDS({YAML_KEY("to", host_reference_type, MigrationRate, to), .required = true},
                {YAML_KEY("rate", yaml_rate, MigrationRate, bytes_per_s), .required = true,
                 .positive = true}),
    .size = sizeof(MigrationRate),
};

static const YamlTable host_table = {
    YAML_FIELDS(
        {YAML_SPLICE(Host, spec), .table = &host_spec_table, .indirect = true},
        {YAML_KEY("state", yaml_enum, Host, state), .names = host_state_names},
        {YAML_KEY("booting", yaml_bool, Host, booting)},
        {YAML_KEY("warming", yaml_bool, Host, warming)},
        {YAML_KEY("drain_stopped", yaml_bool, Host, drain_stopped)},
        {YAML_KEY("drain_copies", yaml_bool, Host, drain_copies)},
        {YAML_KEY("local_pools", yaml_array, Host, pools), .table = &pool_table},
        {YAML_KEY("migration_rates", yaml_array, Host, migration_rates), .table = &rate_table},
        {YAML_KEY("drain_reason", yaml_string, Host, drain_reason)},
        {YAML_KEY("awaits_maintenance", yaml_bool, Host, awaits_maintenance)},
        {YAML_KEY("last_seen", cluster_time_type, Host, last_seen_wall_ms)},
        {YAML_KEY("cpu_other", yaml_number, Host, cpu_other), .max = MAX_THREADS},
        {YAML_KEY("memory_other", yaml_size, Host, memory_other_bytes)},
        {YAML_KEY("cpu_pressure", yaml_ratio, Host, cpu_pressure)},
        {YAML_KEY("memory_pressure", yaml_ratio, Host, memory_pressure)},
        {YAML_KEY("overloaded_for", yaml_duration, Host, overloaded_ms), .word = "ever",
         .word_value = INT64_MAX},
        {YAML_KEY("underloaded_for", yaml_duration, Host, underloaded_ms), .word = "ever",
         .word_value = INT64_MAX},
        {YAML_KEY("surplus", yaml_bool, Host, surplus)},
        {YAML_KEY("stay_on", yaml_string, Host, stay_on)},
        {YAML_KEY("stay_off", yaml_string, Host, stay_off)},
        {YAML_SPLICE(Host, spec), .table = &discovered_table, .indirect = true}),
    .check = check_host,
};

static bool read_hosts(const YamlFile *file, const YamlNode *node,
                       const YamlField *field G_GNUC_UNUSED, void *value, GError **error)
{
    const ClusterReading *reading = file->context;

    if (!yaml_check_list(file, node, error))
        return false;
    /* A host may refer to a later one. */
    for (uint32_t i = 0; i < node->count; i++) {
        const YamlNode *name = yaml_get(&node->items[i], "name");

        if (name && name->kind == NODE_SCALAR)
            g_hash_table_insert(reading->host_numbers, (char *)name->text, GUINT_TO_POINTER(i + 1));
    }
    for (uint32_t i = 0; i < node->count; i++) {
        Host *host = snapshot_add_host(value, host_make(host_spec_new(NULL)));

        if (!yaml_read(file, &node->items[i], &host_table, host, error))
            return false;
    }
    return yaml_check_unique(file, node, "name", error);
}

static void write_hosts(YamlWriter *writer, const YamlField *field G_GNUC_UNUSED, const void *value)
{
    const Snapshot *snapshot = value;
    Host defaults = host_make(host_spec_new(NULL));

    yaml_write_open(writer, NODE_LIST, false);
    for (int i = 0; i < snapshot->host_count; i++)
        yaml_write(writer, &host_table, &snapshot->hosts[i], &defaults);
    yaml_write_close(writer);
    host_clear(&defaults);
}

const YamlType cluster_hosts_type = {.read = read_hosts, .write = write_hosts};
