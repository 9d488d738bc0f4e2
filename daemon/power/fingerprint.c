#include "daemon/power/fingerprint.h"

#include "net/certificate.h"

#include <gnutls/abstract.h>
#include <gnutls/crypto.h>
#include <string.h>

#define DIGEST_BYTES 32
#define DIGEST_DIGITS 64
#define SHA1_DIGITS 40

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(gnutls_pubkey_t, gnutls_pubkey_deinit, NULL)

static char *format_digits(const char *digits)
{
    GString *text = g_string_new(NULL);

    for (int i = 0; i < DIGEST_DIGITS; i += 2)
        g_string_append_printf(text, "%s%.2s", i ? ":" : "", digits + i);
    return g_string_free(g_string_ascii_up(text), false);
}

char *fingerprint_parse(const char *text, GError **error)
{
    g_autoptr(GRegex) extras =
        g_regex_new("^\\s*sha-?(1|256)( fingerprint)?\\s*[=:]|[\\s:-]", G_REGEX_CASELESS, 0, NULL);
    g_autofree char *digits = g_regex_replace_literal(extras, text, -1, 0, "", 0, NULL);
    size_t count = strspn(digits, "0123456789abcdefABCDEF");

    if (count == DIGEST_DIGITS && !digits[count])
        return format_digits(digits);
    error_set(error, ERROR_INVALID,
              "expected a SHA-256 fingerprint of 64 hexadecimal digits, as `placerctl doctor` "
              "prints it%s",
              count == SHA1_DIGITS && !digits[count] ? "; this one is SHA-1" : "");
    return NULL;
}

static bool digest_key(gnutls_x509_crt_t certificate, uint8_t digest[DIGEST_BYTES])
{
    g_auto(gnutls_pubkey_t) key = NULL;
    g_auto(Pem) der = {0};

    return gnutls_pubkey_init(&key) >= 0 && gnutls_pubkey_import_x509(key, certificate, 0) >= 0 &&
           gnutls_pubkey_export2(key, GNUTLS_X509_FMT_DER, &der) >= 0 &&
           gnutls_hash_fast(GNUTLS_DIG_SHA256, der.data, der.size, digest) >= 0;
}

bool fingerprint_digest(const char *pem, CertificateDigests *digests, GError **error)
{
    gnutls_datum_t text = {(unsigned char *)pem, pem ? (unsigned)strlen(pem) : 0};
    g_auto(gnutls_x509_crt_t) certificate = NULL;
    g_auto(Pem) der = {0};
    uint8_t key_digest[DIGEST_BYTES];

    if (!pem || gnutls_pem_base64_decode2("CERTIFICATE", &text, &der) < 0 ||
        gnutls_x509_crt_init(&certificate) < 0 ||
        gnutls_x509_crt_import(certificate, &der, GNUTLS_X509_FMT_DER) < 0 ||
        !digest_key(certificate, key_digest))
        return error_set(error, ERROR_FAILED, "its certificate cannot be read");

    g_autofree char *digits = g_compute_checksum_for_data(G_CHECKSUM_SHA256, der.data, der.size);

    digests->fingerprint = format_digits(digits);
    digests->key_base64 = g_base64_encode(key_digest, sizeof key_digest);
    return true;
}

void certificate_digests_clear(CertificateDigests *digests)
{
    g_clear_pointer(&digests->fingerprint, g_free);
    g_clear_pointer(&digests->key_base64, g_free);
}
