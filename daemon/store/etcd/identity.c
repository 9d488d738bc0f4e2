#include "daemon/store/etcd/identity.h"

#include <string.h>

#define AUTHORITY "authority "
#define HOST "host "
#define DIGEST_DIGITS 16

/* The sample is the lowest digests, so two lists with many hosts in common share some of them. */
#define MAX_HOSTS 64

static void append_line(GString *identity, const char *kind, const char *digest)
{
    g_string_append_printf(identity, "%s%.*s\n", kind, DIGEST_DIGITS, digest);
}

/* Goes by the key, which a renewed certificate keeps. */
static void append_authorities(GString *identity, const char *path)
{
    g_auto(CertificateList) authorities = {0};
    if (!certificate_list_read(path, &authorities, NULL))
        return;
    for (unsigned i = 0; i < authorities.count; i++) {
        guchar id[32];
        size_t size = sizeof id;
        if (gnutls_x509_crt_get_key_id(authorities.items[i], GNUTLS_KEYID_USE_SHA256, id, &size))
            continue;
        g_autofree char *digest = g_compute_checksum_for_data(G_CHECKSUM_SHA256, id, size);
        append_line(identity, AUTHORITY, digest);
    }
}

static int compare_digests(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void append_hosts(GString *identity, GHashTable *hosts)
{
    g_autoptr(GPtrArray) digests = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter each;
    g_hash_table_iter_init(&each, hosts);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        const HostAccess *host = value;
        g_autofree char *both = g_strconcat(host->name, "\n", host->uri, NULL);
        g_ptr_array_add(digests, g_compute_checksum_for_string(G_CHECKSUM_SHA256, both, -1));
    }
    g_ptr_array_sort(digests, compare_digests);
    for (unsigned i = 0; i < MIN(digests->len, MAX_HOSTS); i++)
        append_line(identity, HOST, digests->pdata[i]);
}

char *identity_of_cluster(const DaemonConfig *config)
{
    GString *identity = g_string_new(NULL);
    append_authorities(identity, config->tls.ca);
    append_hosts(identity, config->hosts);
    return g_string_free(identity, false);
}

static bool shares(const char *kind, const char *one, const char *other)
{
    g_auto(GStrv) lines = g_strsplit(one, "\n", -1);
    for (GStrv line = lines; *line; line++) {
        if (g_str_has_prefix(*line, kind) && strstr(other, *line))
            return true;
    }
    return !strstr(one, kind) || !strstr(other, kind);
}

bool identity_shares_authority(const char *one, const char *other)
{
    return shares(AUTHORITY, one, other);
}

bool identity_shares_host(const char *one, const char *other)
{
    return shares(HOST, one, other);
}
