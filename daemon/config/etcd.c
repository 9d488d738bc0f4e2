#include "daemon/config/etcd.h"

#include "base/loopback.h"
#include "base/units.h"
#include "net/address.h"
#include "net/certificate.h"

#include <string.h>

#define ETCD_PORT 2379
#define DEFAULT_PREFIX "/placerd/"
#define DEFAULT_LEASE_MS (10 * SECOND_MS)

static void *config_new(void)
{
    StandbyConfig *config = g_atomic_rc_box_new0(StandbyConfig);
    config->prefix = g_strdup(DEFAULT_PREFIX);
    config->name = g_strdup(g_get_host_name());
    config->lease_ms = DEFAULT_LEASE_MS;
    return config;
}

static void config_clear(void *data)
{
    StandbyConfig *config = data;
    g_strfreev(config->endpoints);
    g_free(config->prefix);
    g_free(config->name);
    g_strfreev(config->machine_ids);
    tls_files_clear(&config->tls);
    tls_files_clear(&config->daemon_tls);
}

StandbyConfig *standby_config_ref(StandbyConfig *config)
{
    return g_atomic_rc_box_acquire(config);
}

void standby_config_unref(StandbyConfig *config)
{
    g_atomic_rc_box_release_full(config, config_clear);
}

bool standby_config_uses_tls(const StandbyConfig *config)
{
    for (GStrv member = config->endpoints; *member; member++) {
        if (!g_str_has_prefix(*member, "https:"))
            return false;
    }
    return true;
}

bool standby_config_has_member_on(const StandbyConfig *config, const char *host)
{
    for (GStrv member = config->endpoints; host && *member; member++) {
        g_autoptr(GUri) uri = g_uri_parse(*member, G_URI_FLAGS_NONE, NULL);
        const char *name = uri ? g_uri_get_host(uri) : "";
        size_t length = strlen(host);
        if (g_ascii_strncasecmp(name, host, length) == 0 &&
            (!name[length] || (name[length] == '.' && !g_hostname_is_ip_address(name))))
            return true;
    }
    return false;
}

bool standby_config_equal(const StandbyConfig *a, const StandbyConfig *b)
{
    if (!a || !b)
        return a == b;
    return g_strv_equal((const char *const *)a->endpoints, (const char *const *)b->endpoints) &&
           g_str_equal(a->prefix, b->prefix) && g_str_equal(a->name, b->name) &&
           a->lease_ms == b->lease_ms && g_strcmp0(a->tls.ca, b->tls.ca) == 0 &&
           g_strcmp0(a->tls.cert, b->tls.cert) == 0 && g_strcmp0(a->tls.key, b->tls.key) == 0;
}

/* Paths may be NULL. */
static bool read_all(const char *const *paths, size_t count, CertificateList *list, GError **error)
{
    for (size_t i = 0; i < count; i++) {
        if (paths[i] && !certificate_list_append(paths[i], list, error))
            return false;
    }
    return true;
}

bool standby_config_check_authority(const StandbyConfig *config, const TlsFiles *agents,
                                    GError **error)
{
    const char *const paths[] = {config->tls.cert, config->tls.ca, agents->cert};
    g_auto(CertificateList) authorities = {0};
    g_auto(CertificateList) known = {0};
    if (!certificate_list_read(agents->ca, &authorities, error) ||
        !read_all(paths, G_N_ELEMENTS(paths), &known, error))
        return false;

    for (size_t i = 0; i < 2; i++) {
        g_auto(CertificateList) file = {0};
        if (!read_all(&paths[i], 1, &file, error))
            return false;
        for (unsigned j = 0; j < file.count; j++) {
            if (certificate_descends_from(file.items[j], &authorities, &known))
                return error_set(error, ERROR_INVALID,
                                 "%s comes from the agents' authority, %s, so any agent could "
                                 "write placerd's state in etcd; give etcd an authority of its "
                                 "own, as standby.md in the manual shows",
                                 paths[i], agents->ca);
        }
    }
    return true;
}

static bool check_certificate(const YamlFile *file, const YamlNode *node, const char *path,
                              GError **error)
{
    g_auto(CertificateList) list = {0};
    return !path || certificate_list_read(path, &list, error) || yaml_locate(file, node, error);
}

static bool check_tls(const YamlFile *file, const YamlNode *node, void *value, GError **error)
{
    const TlsFiles *tls = value;
    g_auto(Pem) key = {0};
    if (!tls->cert != !tls->key)
        return yaml_fail(file, node, error, "expected both cert and key, or neither");
    return check_certificate(file, yaml_at(node, "ca"), tls->ca, error) &&
           check_certificate(file, yaml_at(node, "cert"), tls->cert, error) &&
           (!tls->key || pem_read(tls->key, &key, error) ||
            yaml_locate(file, yaml_at(node, "key"), error));
}

static const YamlTable tls_table = {
    YAML_FIELDS({YAML_KEY("ca", yaml_path, TlsFiles, ca)},
                {YAML_KEY("cert", yaml_path, TlsFiles, cert)},
                {YAML_KEY("key", yaml_path, TlsFiles, key)}),
    .check = check_tls,
};

/* Returns "SCHEME://HOST:PORT", or NULL if `url` is malformed or has a user or a path. */
static char *origin_of(const char *url)
{
    g_auto(GStrv) parts = g_regex_split_simple("^(https?)://([^/]+)/?$", url, G_REGEX_CASELESS, 0);
    g_autofree char *host = NULL;
    int port = 0;
    if (g_strv_length(parts) < 3 || !address_parse(parts[2], ETCD_PORT, &host, &port, NULL) ||
        port == 0)
        return NULL;
    g_autofree char *scheme = g_ascii_strdown(parts[1], -1);
    return g_uri_join(G_URI_FLAGS_NONE, scheme, NULL, host, port, "", NULL, NULL);
}

static bool check_endpoints(const YamlFile *file, const YamlNode *list, StandbyConfig *config,
                            GError **error)
{
    if (!config->endpoints || !*config->endpoints)
        return yaml_fail(file, list, error, "expected the URL of at least one member of etcd");
    for (size_t i = 0; config->endpoints[i]; i++) {
        char *origin = origin_of(config->endpoints[i]);
        /* The message does not quote the URL, which may contain a password. */
        if (!origin)
            return yaml_fail(file, yaml_item(list, i), error,
                             "expected one URL such as https://etcd1.example:2379, with no user "
                             "or path");
        g_free(config->endpoints[i]);
        config->endpoints[i] = origin;
        if ((config->tls.ca || config->tls.cert) && !g_str_has_prefix(origin, "https:"))
            return yaml_fail(file, yaml_item(list, i), error,
                             "store.tls is set, but %s would not use it; write https", origin);
    }
    return true;
}

static bool check_plain_endpoints(const YamlFile *file, const YamlNode *list,
                                  const StandbyConfig *config, GError **error)
{
    for (size_t i = 0; config->endpoints[i]; i++) {
        g_autoptr(GUri) uri = g_uri_parse(config->endpoints[i], G_URI_FLAGS_NONE, NULL);
        if (uri && g_str_equal(g_uri_get_scheme(uri), "http") &&
            !loopback_is_host(g_uri_get_host(uri)))
            return yaml_fail(file, yaml_item(list, i), error,
                             "anyone who can reach %s could have placerd start a guest; use https "
                             "and client certificates, as standby.md in the manual shows",
                             config->endpoints[i]);
    }
    return true;
}

static bool check_config(const YamlFile *file, const YamlNode *node, void *value, GError **error)
{
    StandbyConfig *config = value;
    if (config->lease_ms % SECOND_MS != 0)
        return yaml_expected(file, yaml_at(node, "lease"), "whole seconds", error);
    if (!g_str_has_suffix(config->prefix, "/")) {
        g_autofree char *bare = config->prefix;
        config->prefix = g_strconcat(bare, "/", NULL);
    }
    return check_endpoints(file, yaml_at(node, "etcd"), config, error) &&
           check_plain_endpoints(file, yaml_at(node, "etcd"), config, error);
}

const YamlTable standby_config_table = {
    YAML_FIELDS({YAML_KEY("etcd", yaml_strings, StandbyConfig, endpoints), .required = true},
                {YAML_KEY("prefix", yaml_string, StandbyConfig, prefix)},
                {YAML_KEY("name", yaml_string, StandbyConfig, name)},
                {YAML_KEY("lease", yaml_duration, StandbyConfig, lease_ms), .min = 3 * SECOND_MS,
                 .max = 5 * MINUTE_MS},
                {YAML_KEY("tls", yaml_struct, StandbyConfig, tls), .table = &tls_table}),
    .check = check_config,
    .create = config_new,
    .destroy = (GDestroyNotify)standby_config_unref,
};
