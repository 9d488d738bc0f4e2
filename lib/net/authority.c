#include "net/authority.h"

#include "base/text.h"
#include "net/certificate.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <gnutls/crypto.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#define BACKDATE_S (24 * 3600) /* for hosts whose clocks are behind */
#define NAME_MAX_BYTES 240     /* leaves room in a file's name */
#define SERIAL_BYTES 16

typedef struct {
    gnutls_x509_crt_t certificate;
    gnutls_x509_privkey_t key;
} KeyPair;

static void key_pair_clear(KeyPair *pair)
{
    g_clear_pointer(&pair->certificate, gnutls_x509_crt_deinit);
    g_clear_pointer(&pair->key, gnutls_x509_privkey_deinit);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KeyPair, key_pair_clear)

static bool check(int status, GError **error)
{
    return status >= 0 ||
           error_set(error, ERROR_FAILED, "cannot make a certificate: %s", gnutls_strerror(status));
}

static char *path_of(const char *directory, const char *name, const char *suffix)
{
    g_autofree char *file = g_strconcat(name, suffix, NULL);
    return g_build_filename(directory, file, NULL);
}

/* Writes a temporary file and links it, so that `path` is never partial and never replaced. */
static bool write_new(const char *path, const Pem *pem, int mode, GError **error)
{
    g_autofree char *temporary = g_strdup_printf("%s.%08x", path, g_random_int());
    if (!g_file_set_contents_full(temporary, (const char *)pem->data, pem->size,
                                  G_FILE_SET_CONTENTS_DURABLE, mode, error)) {
        unlink(temporary);
        return false;
    }
    int cause = link(temporary, path) == 0 ? 0 : errno;
    unlink(temporary);
    if (cause == EEXIST)
        return error_set(error, ERROR_REFUSED, "%s exists already; move it away to make a new one",
                         path);
    return cause == 0 ||
           error_set(error, ERROR_FAILED, "cannot write %s: %s", path, g_strerror(cause));
}

static bool make_directory(const char *path, GError **error)
{
    return g_mkdir_with_parents(path, 0755) == 0 ||
           error_set(error, ERROR_FAILED, "cannot make %s: %s", path, g_strerror(errno));
}

static bool save_pair(const KeyPair *pair, const char *directory, const char *name,
                      const char *certificate_suffix, const char *key_suffix, GError **error)
{
    g_autofree char *certificate_path = path_of(directory, name, certificate_suffix);
    g_autofree char *key_path = path_of(directory, name, key_suffix);
    g_auto(Pem) certificate = {0};
    g_auto(Pem) key = {0};
    if (!check(gnutls_x509_crt_export2(pair->certificate, GNUTLS_X509_FMT_PEM, &certificate),
               error) ||
        !check(gnutls_x509_privkey_export2_pkcs8(pair->key, GNUTLS_X509_FMT_PEM, NULL,
                                                 GNUTLS_PKCS_PLAIN, &key),
               error) ||
        !write_new(certificate_path, &certificate, 0644, error))
        return false;
    if (write_new(key_path, &key, 0600, error))
        return true;
    unlink(certificate_path);
    return false;
}

static bool load_authority(const char *directory, KeyPair *ca, GError **error)
{
    g_autofree char *certificate_path = path_of(directory, "ca", ".pem");
    g_autofree char *key_path = path_of(directory, "ca", ".key");
    if (access(certificate_path, F_OK) < 0 && errno == ENOENT)
        return error_set(error, ERROR_INVALID,
                         "there is no %s; make an authority with `placerctl cert ca`",
                         certificate_path);

    g_auto(Pem) certificate = {0};
    g_auto(Pem) key = {0};
    gnutls_x509_crt_init(&ca->certificate);
    gnutls_x509_privkey_init(&ca->key);
    return pem_read(certificate_path, &certificate, error) && pem_read(key_path, &key, error) &&
           pem_check(gnutls_x509_crt_import(ca->certificate, &certificate, GNUTLS_X509_FMT_PEM),
                     certificate_path, "a certificate", error) &&
           pem_check(gnutls_x509_privkey_import2(ca->key, &key, GNUTLS_X509_FMT_PEM, NULL, 0),
                     key_path, "a private key with no passphrase", error);
}

/* Makes a key, and an unsigned certificate with the fields common to authorities and hosts. */
static bool begin_pair(KeyPair *pair, const char *name, time_t expiry_s, GError **error)
{
    uint8_t serial[SERIAL_BYTES];
    if (!check(gnutls_rnd(GNUTLS_RND_NONCE, serial, sizeof serial), error) ||
        !check(gnutls_x509_privkey_init(&pair->key), error) ||
        !check(gnutls_x509_crt_init(&pair->certificate), error))
        return false;
    serial[0] = (serial[0] & 0x3f) | 0x40; /* positive, with no leading zero */

    gnutls_x509_crt_t certificate = pair->certificate;
    uint8_t id[64];
    size_t id_size = sizeof id;
    return check(gnutls_x509_privkey_generate(pair->key, GNUTLS_PK_ECDSA,
                                              GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_SECP256R1), 0),
                 error) &&
           check(gnutls_x509_crt_set_version(certificate, 3), error) &&
           check(gnutls_x509_crt_set_serial(certificate, serial, sizeof serial), error) &&
           check(gnutls_x509_crt_set_key(certificate, pair->key), error) &&
           check(gnutls_x509_crt_set_dn_by_oid(certificate, GNUTLS_OID_X520_COMMON_NAME, 0, name,
                                               (unsigned)strlen(name)),
                 error) &&
           check(gnutls_x509_crt_set_activation_time(certificate, time(NULL) - BACKDATE_S),
                 error) &&
           check(gnutls_x509_crt_set_expiration_time(certificate, expiry_s), error) &&
           check(gnutls_x509_crt_get_key_id(certificate, 0, id, &id_size), error) &&
           check(gnutls_x509_crt_set_subject_key_id(certificate, id, id_size), error);
}

static bool sign(const KeyPair *pair, const KeyPair *ca, GError **error)
{
    uint8_t id[64];
    size_t id_size = sizeof id;
    if (gnutls_x509_crt_get_subject_key_id(ca->certificate, id, &id_size, NULL) == 0 &&
        !check(gnutls_x509_crt_set_authority_key_id(pair->certificate, id, id_size), error))
        return false;
    return check(
        gnutls_x509_crt_sign2(pair->certificate, ca->certificate, ca->key, GNUTLS_DIG_SHA256, 0),
        error);
}

static bool save_revocations(gnutls_x509_crl_t crl, const KeyPair *ca, const char *directory,
                             GError **error)
{
    g_autofree char *path = path_of(directory, "crl", ".pem");
    g_auto(Pem) pem = {0};
    time_t expiry_s = gnutls_x509_crt_get_expiration_time(ca->certificate);
    return check(gnutls_x509_crl_set_version(crl, 2), error) &&
           check(gnutls_x509_crl_set_this_update(crl, time(NULL)), error) &&
           check(gnutls_x509_crl_set_next_update(crl, expiry_s), error) &&
           check(gnutls_x509_crl_sign2(crl, ca->certificate, ca->key, GNUTLS_DIG_SHA256, 0),
                 error) &&
           check(gnutls_x509_crl_export2(crl, GNUTLS_X509_FMT_PEM, &pem), error) &&
           g_file_set_contents_full(path, (const char *)pem.data, pem.size,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                    0644, error);
}

bool authority_create(const char *directory, GError **error)
{
    if (!make_directory(directory, error))
        return false;

    const char *const files[] = {"ca.pem", "ca.key", "crl.pem"};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = g_build_filename(directory, files[i], NULL);
        if (access(path, F_OK) == 0)
            return error_set(error, ERROR_REFUSED,
                             "%s exists already; an authority is never replaced", path);
    }

    /* Issuers are looked up by name, so two authorities must not share one. */
    g_autofree char *name = g_strdup_printf("placerd authority %08x", g_random_int());
    g_auto(KeyPair) ca = {0};
    g_auto(gnutls_x509_crl_t) crl = NULL;
    return begin_pair(&ca, name, time(NULL) + AUTHORITY_LIFETIME_S, error) &&
           check(gnutls_x509_crt_set_basic_constraints(ca.certificate, true, 0), error) &&
           check(gnutls_x509_crt_set_key_usage(ca.certificate,
                                               GNUTLS_KEY_KEY_CERT_SIGN | GNUTLS_KEY_CRL_SIGN),
                 error) &&
           sign(&ca, &ca, error) && save_pair(&ca, directory, "ca", ".pem", ".key", error) &&
           check(gnutls_x509_crl_init(&crl), error) && save_revocations(crl, &ca, directory, error);
}

static bool is_dns_name(const char *name)
{
    return *name && *name != '-' && *name != '.' &&
           !name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.")];
}

static bool add_address(gnutls_x509_crt_t certificate, const char *address, GError **error)
{
    uint8_t ip[sizeof(struct in6_addr)];
    bool is_ipv4 = inet_pton(AF_INET, address, ip) == 1;
    bool is_ip = is_ipv4 || inet_pton(AF_INET6, address, ip) == 1;
    if (!is_ip && !is_dns_name(address))
        return error_set(error, ERROR_INVALID,
                         "expected a host name or an IP address, with no port, not \"%s\"",
                         address);

    gnutls_x509_subject_alt_name_t type = is_ip ? GNUTLS_SAN_IPADDRESS : GNUTLS_SAN_DNSNAME;
    const void *data = is_ip ? (const void *)ip : address;
    unsigned size = is_ipv4 ? sizeof(struct in_addr) : is_ip ? sizeof ip : strlen(address);
    return check(
        gnutls_x509_crt_set_subject_alt_name(certificate, type, data, size, GNUTLS_FSAN_APPEND),
        error);
}

static bool add_names(gnutls_x509_crt_t certificate, const char *name, const char *const *addresses,
                      GError **error)
{
    static const char *const loopback[] = {"127.0.0.1", "::1", NULL};

    /* A name that is not valid in DNS appears only as the common name. */
    if ((is_dns_name(name) || g_hostname_is_ip_address(name)) &&
        !add_address(certificate, name, error))
        return false;
    for (const char *const *address = addresses ? addresses : loopback; *address; address++) {
        if (!g_str_equal(*address, name) && !add_address(certificate, *address, error))
            return false;
    }
    return true;
}

bool authority_check_name(const char *name, GError **error)
{
    g_autofree char *printable = text_printable(name);
    if (!*name || *name == '.' || strchr(name, '/') || !g_str_equal(printable, name) ||
        strlen(name) > NAME_MAX_BYTES)
        return error_set(error, ERROR_INVALID, "expected the name of a host, not \"%s\"", name);
    if (g_str_equal(name, "ca") || g_str_equal(name, "crl"))
        return error_set(error, ERROR_INVALID, "%s.pem is the authority's own file", name);
    return true;
}

/* libvirt and QEMU require keyEncipherment, although an ECDSA key is never used for it. */
static bool set_purposes(gnutls_x509_crt_t certificate, GError **error)
{
    unsigned usage = GNUTLS_KEY_DIGITAL_SIGNATURE | GNUTLS_KEY_KEY_ENCIPHERMENT;
    return check(gnutls_x509_crt_set_basic_constraints(certificate, false, -1), error) &&
           check(gnutls_x509_crt_set_key_usage(certificate, usage), error) &&
           check(gnutls_x509_crt_set_key_purpose_oid(certificate, GNUTLS_KP_TLS_WWW_SERVER, false),
                 error) &&
           check(gnutls_x509_crt_set_key_purpose_oid(certificate, GNUTLS_KP_TLS_WWW_CLIENT, false),
                 error);
}

static bool make_pair(const char *directory, const char *name, const char *const *addresses,
                      int64_t lifetime_s, KeyPair *pair, GError **error)
{
    g_auto(KeyPair) ca = {0};
    if (!authority_check_name(name, error) || !load_authority(directory, &ca, error))
        return false;

    time_t ca_expiry_s = gnutls_x509_crt_get_expiration_time(ca.certificate);
    return begin_pair(pair, name, MIN(time(NULL) + lifetime_s, ca_expiry_s), error) &&
           add_names(pair->certificate, name, addresses, error) &&
           set_purposes(pair->certificate, error) && sign(pair, &ca, error);
}

bool authority_issue(const char *directory, const char *name, const char *const *addresses,
                     int64_t lifetime_s, GError **error)
{
    g_auto(KeyPair) pair = {0};
    return make_pair(directory, name, addresses, lifetime_s, &pair, error) &&
           save_pair(&pair, directory, name, ".pem", ".key", error);
}

bool authority_issue_for_qemu(const char *directory, const char *name, const char *const *addresses,
                              int64_t lifetime_s, const char *folder, GError **error)
{
    g_autofree char *ca_path = path_of(directory, "ca", ".pem");
    g_autofree char *copy_path = path_of(folder, "ca", "-cert.pem");
    g_auto(KeyPair) pair = {0};
    g_auto(Pem) ca = {0};

    return authority_check_name(name, error) &&
           (access(ca_path, F_OK) == 0 || authority_create(directory, error)) &&
           make_pair(directory, name, addresses, lifetime_s, &pair, error) &&
           pem_read(ca_path, &ca, error) && make_directory(folder, error) &&
           write_new(copy_path, &ca, 0644, error) &&
           save_pair(&pair, folder, "server", "-cert.pem", "-key.pem", error) &&
           save_pair(&pair, folder, "client", "-cert.pem", "-key.pem", error);
}

static bool load_revocations(gnutls_x509_crl_t crl, const char *directory, GError **error)
{
    g_autofree char *path = path_of(directory, "crl", ".pem");
    if (access(path, F_OK) < 0 && errno == ENOENT)
        return true;
    g_auto(Pem) pem = {0};
    return pem_read(path, &pem, error) &&
           pem_check(gnutls_x509_crl_import(crl, &pem, GNUTLS_X509_FMT_PEM), path,
                     "a revocation list", error);
}

/* The list is rebuilt, so that nothing of the old signature is left in it. */
static bool copy_revocations(gnutls_x509_crl_t from, gnutls_x509_crl_t to, const GByteArray *wanted,
                             bool *found, GError **error)
{
    int count = gnutls_x509_crl_get_crt_count(from);
    for (int i = 0; i < count; i++) {
        uint8_t serial[CERTIFICATE_MAX_SERIAL_BYTES];
        size_t size = sizeof serial;
        time_t revoked_s = 0;
        if (!check(gnutls_x509_crl_get_crt_serial(from, (unsigned)i, serial, &size, &revoked_s),
                   error) ||
            !check(gnutls_x509_crl_set_crt_serial(to, serial, size, revoked_s), error))
            return false;
        *found |= size == wanted->len && memcmp(serial, wanted->data, size) == 0;
    }
    return true;
}

static bool revoke_locked(const char *directory, const KeyPair *ca, const GByteArray *serial,
                          GError **error)
{
    g_auto(gnutls_x509_crl_t) before = NULL;
    g_auto(gnutls_x509_crl_t) after = NULL;
    bool listed = false;
    if (!check(gnutls_x509_crl_init(&before), error) ||
        !check(gnutls_x509_crl_init(&after), error) ||
        !load_revocations(before, directory, error) ||
        !copy_revocations(before, after, serial, &listed, error))
        return false;
    return listed ||
           (check(gnutls_x509_crl_set_crt_serial(after, serial->data, serial->len, time(NULL)),
                  error) &&
            save_revocations(after, ca, directory, error));
}

/* Gives the number as a certificate encodes it. Colons may divide the digits. */
static GByteArray *parse_serial(const char *text, GError **error)
{
    g_autoptr(GString) digits = g_string_new(text);
    g_string_replace(digits, ":", "", 0);
    if (digits->len == 0 || digits->len % 2 != 0 ||
        digits->len >= 2 * (size_t)CERTIFICATE_MAX_SERIAL_BYTES ||
        digits->str[strspn(digits->str, "0123456789abcdefABCDEF")]) {
        error_set(error, ERROR_INVALID,
                  "expected a serial number as pairs of hexadecimal digits, not \"%s\"", text);
        return NULL;
    }
    if (g_ascii_xdigit_value(digits->str[0]) >= 8)
        g_string_prepend(digits, "00");

    GByteArray *serial = g_byte_array_new();
    for (const char *at = digits->str; *at; at += 2) {
        uint8_t byte = (uint8_t)(16 * g_ascii_xdigit_value(at[0]) + g_ascii_xdigit_value(at[1]));
        g_byte_array_append(serial, &byte, 1);
    }
    return serial;
}

bool authority_revoke(const char *directory, const char *serial_text, GError **error)
{
    g_auto(KeyPair) ca = {0};
    g_autoptr(GByteArray) serial = parse_serial(serial_text, error);
    if (!serial || !load_authority(directory, &ca, error))
        return false;

    /* The lock keeps concurrent revocations from overwriting each other. */
    int lock = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0)
        return error_set(error, ERROR_FAILED, "cannot open %s: %s", directory, g_strerror(errno));
    bool done = flock(lock, LOCK_EX) == 0 ? revoke_locked(directory, &ca, serial, error)
                                          : error_set(error, ERROR_FAILED, "cannot lock %s: %s",
                                                      directory, g_strerror(errno));
    close(lock);
    return done;
}

char *authority_serial_of(const char *directory, const char *path, GError **error)
{
    g_auto(KeyPair) ca = {0};
    g_auto(CertificateList) chain = {0};
    if (!load_authority(directory, &ca, error) || !certificate_list_read(path, &chain, error))
        return NULL;
    if (!gnutls_x509_crt_equals(chain.items[0], ca.certificate) &&
        gnutls_x509_crt_check_issuer(chain.items[0], ca.certificate))
        return certificate_serial(chain.items[0]);
    error_set(error, ERROR_INVALID, "%s was not issued by the authority in %s", path, directory);
    return NULL;
}
