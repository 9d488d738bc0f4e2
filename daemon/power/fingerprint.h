/* SHA-256 fingerprints of certificates, in the form that OpenSSL prints: "0A:1B:...". */
#pragma once

#include "base/error.h"

/* Accepts either case, any usual separator, and OpenSSL's label. Fails as ERROR_INVALID. */
char *fingerprint_parse(const char *text, GError **error);

typedef struct {
    char *fingerprint;
    char *key_base64; /* the SHA-256 digest of its SubjectPublicKeyInfo */
} CertificateDigests;

/* `pem` is one certificate, or NULL, which fails. */
bool fingerprint_digest(const char *pem, CertificateDigests *digests, GError **error);

void certificate_digests_clear(CertificateDigests *digests);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CertificateDigests, certificate_digests_clear)
