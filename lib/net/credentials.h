/*
 * One end's TLS identity, and whom it trusts. Credentials are reference counted and never change,
 * so a reload makes new ones while connections keep the old. Any thread may use them.
 */
#pragma once

#include "base/error.h"
#include "base/yaml_table.h"
#include "net/certificate.h"

#include <gnutls/gnutls.h>
#include <stdint.h>

/* The paths of PEM files, as under `tls:` in a configuration. */
typedef struct {
    char *ca;
    char *cert;
    char *key;
    char *crl; /* or NULL */
} TlsFiles;

extern const YamlTable tls_files_table;

TlsFiles tls_files_copy(const TlsFiles *files);
void tls_files_clear(TlsFiles *files);

typedef struct Credentials Credentials;

/*
 * ERROR_INVALID, naming the file, if one cannot be read, the key is not the certificate's, the
 * certificate is out of date, or the revocation list is not from one of the authorities.
 */
Credentials *credentials_load(const TlsFiles *files, GError **error);
Credentials *credentials_ref(Credentials *credentials);
void credentials_unref(Credentials *credentials);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Credentials, credentials_unref)

/* When the own certificate ends or, if sooner, the last of the authorities; seconds since 1970. */
int64_t credentials_expiry_s(const Credentials *credentials);

/* If that is soon, a sentence that names the file; otherwise NULL. The second logs it. */
char *credentials_expiry_warning(const Credentials *credentials);
void credentials_warn_of_expiry(const Credentials *credentials);

/* Makes `session` present these credentials, which must outlive it. */
bool credentials_apply(const Credentials *credentials, gnutls_session_t session, GError **error);

/* Whether the peer of `session` is trusted by these, whichever the session itself was made with. */
bool credentials_verify_peer(const Credentials *credentials, gnutls_session_t session,
                             GError **error);
