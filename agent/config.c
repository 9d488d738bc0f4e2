#include "agent/config.h"

#include "net/address.h"
#include "net/certificate.h"
#include "net/wire.h"
#include "virt/transport.h"

#define FILE_LIMITS ((YamlLimits){.max_bytes = MIB, .max_values = 50000})

static bool check_daemons(const YamlFile *file, const YamlNode *list, GStrv daemons, GError **error)
{
    if (!daemons || !*daemons)
        return yaml_fail(file, list, error, "expected the address of at least one daemon");
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; daemons[i]; i++) {
        int port = 0;
        if (!address_parse(daemons[i], AGENT_PORT, NULL, &port, error))
            return yaml_locate(file, yaml_item(list, i), error);
        if (port == 0)
            return yaml_fail(file, yaml_item(list, i), error, "expected a port from 1 to 65535");
        if (!g_hash_table_add(seen, daemons[i]))
            return yaml_fail(file, yaml_item(list, i), error, "%s is listed twice", daemons[i]);
    }
    return true;
}

static bool check_config(const YamlFile *file, const YamlNode *node, void *value, GError **error)
{
    AgentConfig *config = value;
    if (!check_daemons(file, yaml_at(node, "daemon"), config->daemons, error))
        return false;
    config->credentials = credentials_load(&config->tls, error);
    return config->credentials || yaml_locate(file, yaml_at(node, "tls"), error);
}

const YamlTable agent_config_table = {
    YAML_FIELDS({YAML_KEY("name", yaml_string, AgentConfig, name)},
                {YAML_KEY("daemon", yaml_strings, AgentConfig, daemons), .required = true},
                {YAML_KEY("daemon_name", yaml_string, AgentConfig, daemon_name)},
                {YAML_KEY("uri", yaml_string, AgentConfig, uri)},
                {YAML_KEY("interval", yaml_duration, AgentConfig, interval_ms),
                 .min = WIRE_MIN_INTERVAL_MS, .max = WIRE_MAX_INTERVAL_MS},
                {YAML_KEY("cpu_speed", yaml_number, AgentConfig, cpu_speed),
                 .min = WIRE_MIN_CPU_SPEED, .max = WIRE_MAX_CPU_SPEED},
                {YAML_KEY("qemu_cert_dir", yaml_path, AgentConfig, qemu_cert_dir)},
                {YAML_KEY("tls", yaml_struct, AgentConfig, tls), .table = &tls_files_table,
                 .required = true}),
    .check = check_config,
};

AgentConfig *agent_config_load(const char *path, GError **error)
{
    g_autoptr(AgentConfig) config = g_new0(AgentConfig, 1);
    config->name = g_strdup(g_get_host_name());
    config->uri = g_strdup("qemu:///system");
    config->qemu_cert_dir = g_strdup(QEMU_CERT_DIR);
    config->interval_ms = 10 * SECOND_MS;

    g_autoptr(YamlFile) file = yaml_file_load(path, FILE_LIMITS, error);
    if (!file || !yaml_read(file, &file->root, &agent_config_table, config, error))
        return NULL;
    return g_steal_pointer(&config);
}

void agent_config_free(AgentConfig *config)
{
    g_free(config->name);
    g_strfreev(config->daemons);
    g_free(config->daemon_name);
    g_free(config->uri);
    g_free(config->qemu_cert_dir);
    tls_files_clear(&config->tls);
    g_clear_pointer(&config->credentials, credentials_unref);
    g_free(config);
}

bool agent_config_check_name(const AgentConfig *config, GError **error)
{
    g_auto(CertificateList) chain = {0};
    if (!certificate_list_read(config->tls.cert, &chain, error))
        return false;
    g_autofree char *names = certificate_describe(chain.items[0]);
    return certificate_names_host(chain.items[0], config->name) ||
           error_set(error, ERROR_INVALID,
                     "this host's name is %s, but %s is for %s; set `name`, or use its own "
                     "certificate",
                     config->name, config->tls.cert, names);
}
