#include "net/credentials.h"

#include "base/log.h"

#include <time.h>

#define PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

struct Credentials {
    gnutls_certificate_credentials_t identity;
    gnutls_priority_t priorities;
    /* Separate from `identity`, or a client would withhold a certificate from another authority. */
    gnutls_x509_trust_list_t trust;
    int64_t expiry_s;
    char *expiring_path;
    char *addresses;
};

const YamlTable tls_files_table = {
    YAML_FIELDS({YAML_KEY("ca", yaml_path, TlsFiles, ca), .required = true},
                {YAML_KEY("cert", yaml_path, TlsFiles, cert), .required = true},
                {YAML_KEY("key", yaml_path, TlsFiles, key), .required = true},
                {YAML_KEY("crl", yaml_path, TlsFiles, crl)})};

TlsFiles tls_files_copy(const TlsFiles *files)
{
    return (TlsFiles){g_strdup(files->ca), g_strdup(files->cert), g_strdup(files->key),
                      g_strdup(files->crl)};
}

void tls_files_clear(TlsFiles *files)
{
    g_free(files->ca);
    g_free(files->cert);
    g_free(files->key);
    g_free(files->crl);
    *files = (TlsFiles){0};
}

static bool note_expiry(Credentials *credentials, const char *path, int64_t expiry_s,
                        GError **error)
{
    if (expiry_s < time(NULL)) {
        g_autofree char *date = certificate_format_time(expiry_s);
        return error_set(error, ERROR_INVALID, "%s: the certificate expired on %s", path, date);
    }
    if (expiry_s < credentials->expiry_s) {
        credentials->expiry_s = expiry_s;
        g_free(credentials->expiring_path);
        credentials->expiring_path = g_strdup(path);
    }
    return true;
}

static bool load_identity(Credentials *credentials, const TlsFiles *files, GError **error)
{
    g_auto(CertificateList) chain = {0};
    g_auto(Pem) pem = {0};
    g_auto(gnutls_x509_privkey_t) key = NULL;
    gnutls_x509_privkey_init(&key);
    if (!certificate_list_read(files->cert, &chain, error) || !pem_read(files->key, &pem, error) ||
        !pem_check(gnutls_x509_privkey_import2(key, &pem, GNUTLS_X509_FMT_PEM, NULL, 0), files->key,
                   "a private key with no passphrase", error))
        return false;

    g_auto(GStrv) addresses = certificate_addresses(chain.items[0]);
    credentials->addresses =
        *addresses ? g_strjoinv(", ", addresses) : certificate_describe(chain.items[0]);

    int status =
        gnutls_certificate_set_x509_key(credentials->identity, chain.items, (int)chain.count, key);
    if (status == GNUTLS_E_CERTIFICATE_KEY_MISMATCH)
        return error_set(error, ERROR_INVALID, "%s is not the key of %s", files->key, files->cert);
    return pem_check(status, files->cert, "a usable certificate", error) &&
           note_expiry(credentials, files->cert,
                       gnutls_x509_crt_get_expiration_time(chain.items[0]), error);
}

static bool load_authorities(Credentials *credentials, const char *path, GError **error)
{
    g_auto(CertificateList) list = {0};
    if (!certificate_list_read(path, &list, error))
        return false;

    int64_t expiry_s = 0;
    for (unsigned i = 0; i < list.count; i++)
        expiry_s = MAX(expiry_s, gnutls_x509_crt_get_expiration_time(list.items[i]));
    gnutls_x509_trust_list_add_cas(credentials->trust, list.items, list.count, 0);
    list.count = 0; /* the trust list now owns them */
    return note_expiry(credentials, path, expiry_s, error);
}

static bool is_from_authority(gnutls_x509_crl_t crl, const char *ca_path)
{
    g_auto(CertificateList) authorities = {0};
    unsigned status = 0;
    if (!certificate_list_read(ca_path, &authorities, NULL) ||
        gnutls_x509_crl_verify(crl, authorities.items, authorities.count, 0, &status) < 0)
        return false;
    return !(status & (GNUTLS_CERT_SIGNER_NOT_FOUND | GNUTLS_CERT_SIGNATURE_FAILURE));
}

/* A revocation list that is overdue for renewal is still applied. */
static bool load_revocations(Credentials *credentials, const TlsFiles *files, GError **error)
{
    g_auto(Pem) pem = {0};
    gnutls_x509_crl_t *lists = NULL;
    unsigned count = 0;
    if (!pem_read(files->crl, &pem, error) ||
        !pem_check(gnutls_x509_crl_list_import2(&lists, &count, &pem, GNUTLS_X509_FMT_PEM, 0),
                   files->crl, "a revocation list", error))
        return false;

    bool genuine = true;
    for (unsigned i = 0; i < count; i++)
        genuine = genuine && is_from_authority(lists[i], files->ca);
    gnutls_x509_trust_list_add_crls(credentials->trust, lists, count, 0, 0);
    gnutls_free(lists);
    return genuine || error_set(error, ERROR_INVALID, "%s was not signed by an authority in %s",
                                files->crl, files->ca);
}

Credentials *credentials_load(const TlsFiles *files, GError **error)
{
    g_autoptr(Credentials) credentials = g_atomic_rc_box_new0(Credentials);
    credentials->expiry_s = INT64_MAX;
    if (gnutls_certificate_allocate_credentials(&credentials->identity) < 0 ||
        gnutls_priority_init(&credentials->priorities, PRIORITIES, NULL) < 0 ||
        gnutls_x509_trust_list_init(&credentials->trust, 0) < 0) {
        error_set(error, ERROR_FAILED, "cannot initialise TLS");
        return NULL;
    }
    if (!load_authorities(credentials, files->ca, error) ||
        !load_identity(credentials, files, error) ||
        (files->crl && !load_revocations(credentials, files, error)))
        return NULL;
    return g_steal_pointer(&credentials);
}

Credentials *credentials_ref(Credentials *credentials)
{
    return g_atomic_rc_box_acquire(credentials);
}

static void clear_credentials(void *data)
{
    Credentials *credentials = data;
    g_clear_pointer(&credentials->identity, gnutls_certificate_free_credentials);
    g_clear_pointer(&credentials->priorities, gnutls_priority_deinit);
    gnutls_x509_trust_list_deinit(credentials->trust, true);
    g_free(credentials->expiring_path);
    g_free(credentials->addresses);
}

void credentials_unref(Credentials *credentials)
{
    g_atomic_rc_box_release_full(credentials, clear_credentials);
}

int64_t credentials_expiry_s(const Credentials *credentials)
{
    return credentials->expiry_s;
}

char *credentials_expiry_warning(const Credentials *credentials)
{
    if (!certificate_expires_soon(credentials->expiry_s))
        return NULL;
    g_autofree char *end = certificate_describe_expiry(credentials->expiry_s);
    return g_strdup_printf("%s %s; renew it and reload", credentials->expiring_path, end);
}

void credentials_warn_of_expiry(const Credentials *credentials)
{
    g_autofree char *warning = credentials_expiry_warning(credentials);
    if (warning)
        log_warning("%s", warning);
}

const char *credentials_addresses(const Credentials *credentials)
{
    return credentials->addresses;
}

bool credentials_apply(const Credentials *credentials, gnutls_session_t session, GError **error)
{
    int status = gnutls_priority_set(session, credentials->priorities);
    if (status == 0)
        status = gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, credentials->identity);
    return status == 0 ||
           error_set(error, ERROR_FAILED, "cannot set up TLS: %s", gnutls_strerror(status));
}

static const char *describe_verify_status(unsigned status)
{
    if (status & GNUTLS_CERT_REVOKED)
        return "has been revoked";
    if (status & (GNUTLS_CERT_SIGNER_NOT_FOUND | GNUTLS_CERT_SIGNATURE_FAILURE))
        return "is not from a trusted authority";
    if (status & GNUTLS_CERT_EXPIRED)
        return "has expired";
    if (status & GNUTLS_CERT_NOT_ACTIVATED)
        return "is not valid yet; check the clocks";
    if (status & GNUTLS_CERT_INSECURE_ALGORITHM)
        return "is signed with an insecure algorithm";
    return "is not valid";
}

/* Peers are told apart by name, not key purpose, so both of a libvirt host's certificates work. */
bool credentials_verify_peer(const Credentials *credentials, gnutls_session_t session,
                             GError **error)
{
    g_auto(CertificateList) chain = {0};
    if (!certificate_list_of_peer(session, &chain, error))
        return false;

    unsigned status = 0;
    if (gnutls_x509_trust_list_verify_crt(credentials->trust, chain.items, chain.count, 0, &status,
                                          NULL) == 0 &&
        status == 0)
        return true;
    g_autofree char *names = certificate_describe(chain.items[0]);
    return error_set(error, ERROR_REFUSED, "its certificate, for %s, %s", names,
                     describe_verify_status(status));
}
