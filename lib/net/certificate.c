#include "net/certificate.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define PEM_MAX_BYTES (16 << 20)
#define NAME_MAX_BYTES 1024
#define KEY_ID_BYTES 32

void pem_clear(Pem *pem)
{
    if (pem->data)
        gnutls_memset(pem->data, 0, pem->size);
    gnutls_free(pem->data);
    *pem = (Pem){0};
}

bool pem_read(const char *path, Pem *pem, GError **error)
{
    struct stat status;
    if (access(path, R_OK) < 0 || stat(path, &status) < 0)
        return error_set(error, ERROR_INVALID, "cannot read %s: %s", path, g_strerror(errno));
    if (!S_ISREG(status.st_mode) || status.st_size > PEM_MAX_BYTES)
        return error_set(error, ERROR_INVALID, "%s: expected a file of at most 16 MiB", path);
    return gnutls_load_file(path, pem) == 0 ||
           error_set(error, ERROR_INVALID, "cannot read %s", path);
}

bool pem_check(int status, const char *path, const char *what, GError **error)
{
    return status >= 0 || error_set(error, ERROR_INVALID, "%s: expected %s in PEM form (%s)", path,
                                    what, gnutls_strerror_name(status));
}

void certificate_list_clear(CertificateList *list)
{
    for (unsigned i = 0; i < list->count; i++)
        gnutls_x509_crt_deinit(list->items[i]);
    gnutls_free(list->items);
    *list = (CertificateList){0};
}

bool certificate_list_read(const char *path, CertificateList *list, GError **error)
{
    g_auto(Pem) pem = {0};
    if (!pem_read(path, &pem, error))
        return false;
    CertificateList read = {0};
    int status =
        gnutls_x509_crt_list_import2(&read.items, &read.count, &pem, GNUTLS_X509_FMT_PEM, 0);
    if (status >= 0)
        *list = read;
    return pem_check(status, path, "a certificate", error);
}

bool certificate_list_append(const char *path, CertificateList *list, GError **error)
{
    g_auto(CertificateList) more = {0};
    if (!certificate_list_read(path, &more, error))
        return false;
    list->items =
        gnutls_realloc(list->items, (list->count + more.count) * sizeof(gnutls_x509_crt_t));
    while (more.count > 0)
        list->items[list->count++] = more.items[--more.count];
    return true;
}

static bool is_signed_by(gnutls_x509_crt_t certificate, gnutls_x509_crt_t issuer)
{
    unsigned status = 0;
    return gnutls_x509_crt_verify(certificate, &issuer, 1, GNUTLS_VERIFY_ALLOW_BROKEN, &status) ==
               0 &&
           !(status & (GNUTLS_CERT_SIGNER_NOT_FOUND | GNUTLS_CERT_SIGNATURE_FAILURE));
}

static bool have_same_key(gnutls_x509_crt_t one, gnutls_x509_crt_t other)
{
    unsigned char a[KEY_ID_BYTES], b[KEY_ID_BYTES];
    return gnutls_x509_crt_get_key_id(one, GNUTLS_KEYID_USE_SHA256, a, &(size_t){sizeof a}) == 0 &&
           gnutls_x509_crt_get_key_id(other, GNUTLS_KEYID_USE_SHA256, b, &(size_t){sizeof b}) ==
               0 &&
           memcmp(a, b, sizeof a) == 0;
}

bool certificate_descends_from(gnutls_x509_crt_t certificate, const CertificateList *authorities,
                               const CertificateList *intermediates)
{
    g_autoptr(GPtrArray) ancestors = g_ptr_array_new();
    g_ptr_array_add(ancestors, certificate);
    for (unsigned i = 0; i < ancestors->len; i++) {
        gnutls_x509_crt_t next = ancestors->pdata[i];
        for (unsigned j = 0; j < authorities->count; j++) {
            if (have_same_key(next, authorities->items[j]) ||
                is_signed_by(next, authorities->items[j]))
                return true;
        }
        for (unsigned j = 0; j < intermediates->count; j++) {
            if (!g_ptr_array_find(ancestors, intermediates->items[j], NULL) &&
                is_signed_by(next, intermediates->items[j]))
                g_ptr_array_add(ancestors, intermediates->items[j]);
        }
    }
    return false;
}

bool certificate_list_of_peer(gnutls_session_t session, CertificateList *list, GError **error)
{
    unsigned count = 0;
    const gnutls_datum_t *raw = gnutls_certificate_get_peers(session, &count);
    if (!raw || count == 0)
        return error_set(error, ERROR_REFUSED, "it has no certificate");

    list->items = gnutls_calloc(count, sizeof(gnutls_x509_crt_t));
    for (unsigned i = 0; i < count; i++) {
        gnutls_x509_crt_init(&list->items[list->count++]);
        if (gnutls_x509_crt_import(list->items[i], &raw[i], GNUTLS_X509_FMT_DER) < 0)
            return error_set(error, ERROR_REFUSED, "its certificate cannot be read");
    }
    return true;
}

char *certificate_common_name(gnutls_x509_crt_t certificate)
{
    char name[NAME_MAX_BYTES];
    size_t size = sizeof name;
    int status =
        gnutls_x509_crt_get_dn_by_oid(certificate, GNUTLS_OID_X520_COMMON_NAME, 0, 0, name, &size);
    return status == 0 && strnlen(name, size) == size ? g_strdup(name) : NULL;
}

GStrv certificate_addresses(gnutls_x509_crt_t certificate)
{
    g_autoptr(GStrvBuilder) addresses = g_strv_builder_new();
    char value[NAME_MAX_BYTES], ip[INET6_ADDRSTRLEN];
    for (unsigned i = 0;; i++) {
        size_t size = sizeof value;
        int type = gnutls_x509_crt_get_subject_alt_name(certificate, i, value, &size, NULL);
        if (type < 0)
            return g_strv_builder_end(addresses);
        if (type == GNUTLS_SAN_DNSNAME && strnlen(value, size) == size)
            g_strv_builder_add(addresses, value);
        if (type == GNUTLS_SAN_IPADDRESS && (size == 4 || size == 16))
            g_strv_builder_add(addresses,
                               inet_ntop(size == 4 ? AF_INET : AF_INET6, value, ip, sizeof ip));
    }
}

char *certificate_serial(gnutls_x509_crt_t certificate)
{
    uint8_t serial[CERTIFICATE_MAX_SERIAL_BYTES];
    size_t size = sizeof serial;
    GString *text = g_string_new(NULL);
    if (gnutls_x509_crt_get_serial(certificate, serial, &size) < 0)
        size = 0;
    /* A leading zero byte only keeps the number positive. */
    for (size_t i = size > 1 && serial[0] == 0; i < size; i++)
        g_string_append_printf(text, "%02X", serial[i]);
    return g_string_free(text, false);
}

GStrv certificate_names(gnutls_x509_crt_t certificate)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    bool has_dns_name = false;
    char name[NAME_MAX_BYTES];
    for (unsigned i = 0;; i++) {
        size_t size = sizeof name;
        int type = gnutls_x509_crt_get_subject_alt_name(certificate, i, name, &size, NULL);
        if (type < 0)
            break;
        has_dns_name |= type == GNUTLS_SAN_DNSNAME;
        /* "h1\0.elsewhere" must not match h1. */
        if (type == GNUTLS_SAN_DNSNAME && strnlen(name, size) == size)
            g_strv_builder_add(names, name);
    }

    g_autofree char *common_name = has_dns_name ? NULL : certificate_common_name(certificate);
    if (common_name)
        g_strv_builder_add(names, common_name);
    return g_strv_builder_end(names);
}

bool certificate_names_host(gnutls_x509_crt_t certificate, const char *host)
{
    g_auto(GStrv) names = certificate_names(certificate);
    for (char **name = names; *name; name++) {
        if (g_ascii_strcasecmp(*name, host) == 0)
            return true;
    }
    return false;
}

char *certificate_describe(gnutls_x509_crt_t certificate)
{
    g_auto(GStrv) names = certificate_names(certificate);
    return *names ? g_strjoinv(", ", names) : g_strdup("no name");
}

char *certificate_format_time(int64_t time_s)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(time_s);
    return time ? g_date_time_format(time, "%F %R UTC") : g_strdup("an impossible date");
}

bool certificate_expires_soon(int64_t expiry_s)
{
    return expiry_s - time(NULL) < CERTIFICATE_WARNING_S;
}

char *certificate_describe_expiry(int64_t expiry_s)
{
    g_autofree char *date = certificate_format_time(expiry_s);
    return g_strdup_printf("%s on %s", expiry_s < time(NULL) ? "expired" : "expires", date);
}
