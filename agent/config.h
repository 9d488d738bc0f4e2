/* Loads placer-agent.yaml. A configuration never changes once loaded. */
#pragma once

#include "net/credentials.h"

#define AGENT_CONFIG_PATH "/etc/placer-agent.yaml"

typedef struct {
    char *name;
    GStrv daemons;     /* addresses; at least one */
    char *daemon_name; /* required in their certificates; NULL for the address's host */
    char *uri;
    int64_t interval_ms;
    double cpu_speed; /* or 0 */
    char *qemu_cert_dir;
    TlsFiles tls;
    Credentials *credentials;
} AgentConfig;

/* Reads the certificates too. Fails as ERROR_INVALID. */
AgentConfig *agent_config_load(const char *path, GError **error);
void agent_config_free(AgentConfig *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AgentConfig, agent_config_free)

/* Checks that the certificate is for the agent's name; every daemon refuses it otherwise. */
bool agent_config_check_name(const AgentConfig *config, GError **error);

/* For listing the file's keys with yaml_table_keys(). */
extern const YamlTable agent_config_table;
