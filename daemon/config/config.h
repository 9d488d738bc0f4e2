/*
 * Reads placerd.yaml. A DaemonConfig is reference counted and immutable once loaded, so a job on
 * another thread may keep using its own across a reload.
 */
#pragma once

#include "control/interface/config.h"
#include "daemon/config/etcd.h"
#include "daemon/power/fence_config.h"
#include "daemon/power/power.h"
#include "daemon/runtime/event_command.h"
#include "net/credentials.h"

/* How to reach a host. The values that planning uses are in the ControlConfig. */
typedef struct {
    char *name;
    char *uri;
    char *peer_uri;          /* How other hosts' libvirtd reach it. Defaults to `uri`. */
    char *migration_address; /* Where migrations send memory. NULL lets libvirt choose. */
    PowerConfig power;
    GArray *fence; /* of FenceDevice, or NULL */
} HostAccess;

typedef struct {
    char *listen;
    char *http;       /* or NULL */
    GStrv http_hosts; /* further Host header values that a loopback listener accepts */
    char *control_socket;
    char *state_dir;
    StandbyConfig *store; /* NULL unless the state is shared */
    int64_t keep_history_ms;
    int64_t keep_load_ms;
    int keep_plans;
    EventCommandConfig on_event;
    TlsFiles tls;
    Credentials *credentials;
    ControlConfig *control;
    GHashTable *hosts; /* name to HostAccess */
} DaemonConfig;

/* Reads the certificates too. `dry_run` overrides the file's mode. Fails as ERROR_INVALID. */
DaemonConfig *daemon_config_load(const char *path, bool dry_run, GError **error);
DaemonConfig *daemon_config_ref(DaemonConfig *config);
void daemon_config_unref(DaemonConfig *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DaemonConfig, daemon_config_unref)

/* False if its peer_uri is a local URI, which another host would resolve to itself. */
bool host_access_has_peer_path(const HostAccess *host);

const HostAccess *daemon_config_host(const DaemonConfig *config, const char *name);

/*
 * For a reload, before `fresh` is shared. Copies from `running` the keys that only a restart can
 * change. Returns the names of those that differed, as in "listen, state_dir", or NULL.
 */
char *daemon_config_keep_fixed(DaemonConfig *fresh, const DaemonConfig *running);

/* Warns of settings that are valid but are probably mistakes. */
void daemon_config_log_warnings(const DaemonConfig *config);

/* For listing the file's keys with yaml_table_keys(). */
extern const YamlTable daemon_config_table;
