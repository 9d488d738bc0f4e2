/* Reads X.509 certificates, their names and their expiry. Any thread may call. */
#pragma once

#include "base/error.h"

#include <gnutls/gnutls.h>
#include <gnutls/x509.h>
#include <stdint.h>

#define CERTIFICATE_WARNING_S (INT64_C(30) * 24 * 3600) /* warn this long before expiry */
#define CERTIFICATE_MAX_SERIAL_BYTES 64

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(gnutls_x509_crt_t, gnutls_x509_crt_deinit, NULL)
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(gnutls_x509_crl_t, gnutls_x509_crl_deinit, NULL)
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(gnutls_x509_privkey_t, gnutls_x509_privkey_deinit, NULL)

/* Bytes that GnuTLS or pem_read() allocated. They are wiped when cleared. */
typedef gnutls_datum_t Pem;
void pem_clear(Pem *pem);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pem, pem_clear)
bool pem_read(const char *path, Pem *pem, GError **error);

/* False, with ERROR_INVALID as "<path>: expected <what> ...", if a GnuTLS `status` is negative. */
bool pem_check(int status, const char *path, const char *what, GError **error);

typedef struct {
    gnutls_x509_crt_t *items;
    unsigned count;
} CertificateList;

void certificate_list_clear(CertificateList *list);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CertificateList, certificate_list_clear)

/* Each yields at least one certificate or fails. The peer's own certificate comes first. */
bool certificate_list_read(const char *path, CertificateList *list, GError **error);
bool certificate_list_of_peer(gnutls_session_t session, CertificateList *list, GError **error);

bool certificate_list_append(const char *path, CertificateList *list, GError **error);

/*
 * Whether `certificate` has the key of one of `authorities`, or was signed by one, directly or
 * through `intermediates`. Only signatures are checked, not expiry or revocation.
 */
bool certificate_descends_from(gnutls_x509_crt_t certificate, const CertificateList *authorities,
                               const CertificateList *intermediates);

/* Its DNS names or, lacking those, its common name; never NULL. */
GStrv certificate_names(gnutls_x509_crt_t certificate);

/* Whether `host` is one of those. No wildcards. */
bool certificate_names_host(gnutls_x509_crt_t certificate, const char *host);

/* NULL if it has none. */
char *certificate_common_name(gnutls_x509_crt_t certificate);

/* Its DNS names and IP addresses; never NULL. */
GStrv certificate_addresses(gnutls_x509_crt_t certificate);

/* In hexadecimal, as `openssl x509 -serial` prints it. */
char *certificate_serial(gnutls_x509_crt_t certificate);

/* The names, joined for a message. */
char *certificate_describe(gnutls_x509_crt_t certificate);

/* "2031-05-17 09:30 UTC" */
char *certificate_format_time(int64_t time_s);

/* Whether the expiry is less than CERTIFICATE_WARNING_S away. */
bool certificate_expires_soon(int64_t expiry_s);

/* "expires on 2031-05-17 09:30 UTC", or "expired on" */
char *certificate_describe_expiry(int64_t expiry_s);
