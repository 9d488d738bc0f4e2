/*
 * One end's TLS identity and trusted authorities. Credentials are reference counted and immutable,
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
 * Fails with ERROR_INVALID, naming the file, if one cannot be read, the key does not match the
 * certificate, a certificate has expired, or no trusted authority signed the revocation list.
 */
Credentials *credentials_load(const TlsFiles *files, GError **error);
Credentials *credentials_ref(Credentials *credentials);
void credentials_unref(Credentials *credentials);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Credentials, credentials_unref)

/* The Unix time at which the own certificate expires or, if sooner, the last authority does. */
int64_t credentials_expiry_s(const Credentials *credentials);

/* Returns a warning that names the file if expiry is near, or NULL. The second logs it. */
char *credentials_expiry_warning(const Credentials *credentials);
void credentials_warn_of_expiry(const Credentials *credentials);

/* The DNS names and IP addresses of the own certificate, joined for a message. */
const char *credentials_addresses(const Credentials *credentials);

/* Makes `session` present these credentials, which must outlive it. */
bool credentials_apply(const Credentials *credentials, gnutls_session_t session, GError **error);

/* Whether `credentials` trust the peer, even if `session` was made with other credentials. */
bool credentials_verify_peer(const Credentials *credentials, gnutls_session_t session,
                             GError **error);
