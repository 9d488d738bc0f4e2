/* Reads the `store` section of placerd.yaml. The result is reference counted and immutable. */
#pragma once

#include "net/credentials.h"

typedef struct {
    GStrv endpoints; /* URLs of etcd's members, with no path; at least one */
    char *prefix;    /* ends with a slash */
    char *name;
    int64_t lease_ms;    /* whole seconds */
    TlsFiles tls;        /* any of them may be NULL */
    TlsFiles daemon_tls; /* The top-level `tls`. etcd must not admit these certificates. */
    GStrv machine_ids;   /* this machine's boot id and MAC addresses */
} StandbyConfig;

extern const YamlTable standby_config_table;

StandbyConfig *standby_config_ref(StandbyConfig *config);
void standby_config_unref(StandbyConfig *config);

/* Whether every etcd member is reached over TLS. Plain HTTP is allowed only on loopback. */
bool standby_config_uses_tls(const StandbyConfig *config);

/* Whether an etcd member's URL names `host`, with or without a domain. False for NULL. */
bool standby_config_has_member_on(const StandbyConfig *config, const char *host);

/* Either may be NULL. */
bool standby_config_equal(const StandbyConfig *a, const StandbyConfig *b);

/*
 * Fails as ERROR_INVALID if a certificate under `store.tls` comes from an authority in the
 * `ca` of `agents`, directly or through an intermediate that any of these files holds.
 */
bool standby_config_check_authority(const StandbyConfig *config, const TlsFiles *agents,
                                    GError **error);
