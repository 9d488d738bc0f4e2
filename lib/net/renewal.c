#include "net/renewal.h"

#include "net/authority.h"
#include "net/certificate.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Moves files from `place` to `aside`, and back unless all goes well. */
typedef struct {
    char *place;
    char *aside;
    const char *const *files;
} Replacement;

static void replacement_clear(Replacement *replacement)
{
    g_free(replacement->place);
    g_free(replacement->aside);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Replacement, replacement_clear)

void renewal_clear(Renewal *renewal)
{
    g_free(renewal->name);
    g_strfreev(renewal->addresses);
    g_free(renewal->serial);
    g_free(renewal->replaced);
}

bool renewal_read(const char *path, Renewal *renewal, GError **error)
{
    g_auto(CertificateList) chain = {0};
    if (!certificate_list_read(path, &chain, error))
        return false;
    if (gnutls_x509_crt_get_ca_status(chain.items[0], NULL) > 0)
        return error_set(error, ERROR_INVALID, "%s is an authority, which cannot be renewed", path);

    renewal->name = certificate_common_name(chain.items[0]);
    renewal->addresses = certificate_addresses(chain.items[0]);
    renewal->serial = certificate_serial(chain.items[0]);
    return renewal->name ? authority_check_name(renewal->name, error)
                         : error_set(error, ERROR_INVALID, "%s has no common name", path);
}

/* Moves those of the files that exist. */
static bool move_files(const char *const *files, const char *from, const char *to, GError **error)
{
    for (const char *const *file = files; *file; file++) {
        g_autofree char *source = g_build_filename(from, *file, NULL);
        g_autofree char *target = g_build_filename(to, *file, NULL);
        if (rename(source, target) < 0 && errno != ENOENT)
            return error_set(error, ERROR_FAILED, "cannot move %s: %s", source, g_strerror(errno));
    }
    return true;
}

/* The folder is named after the serial of the first file, which is a certificate. */
static bool set_aside(const char *directory, Replacement *replacement, Renewal *renewal,
                      GError **error)
{
    g_autofree char *path = g_build_filename(replacement->place, replacement->files[0], NULL);
    g_auto(CertificateList) chain = {0};
    if (access(path, F_OK) < 0)
        return true;
    if (!certificate_list_read(path, &chain, error))
        return false;

    g_autofree char *serial = certificate_serial(chain.items[0]);
    replacement->aside = g_build_filename(directory, RENEWAL_REPLACED, serial, NULL);
    renewal->replaced = g_build_filename(replacement->aside, replacement->files[0], NULL);
    if (g_mkdir_with_parents(replacement->aside, 0755) < 0)
        return error_set(error, ERROR_FAILED, "cannot make %s: %s", replacement->aside,
                         g_strerror(errno));
    return move_files(replacement->files, replacement->place, replacement->aside, error);
}

/* A program that reads its key in place must be able to read the new one too. */
static bool copy_access(const Replacement *replacement, GError **error)
{
    for (const char *const *file = replacement->files; *file; file++) {
        g_autofree char *old = g_build_filename(replacement->aside, *file, NULL);
        g_autofree char *path = g_build_filename(replacement->place, *file, NULL);
        struct stat status;
        if (stat(old, &status) == 0 && (chown(path, status.st_uid, status.st_gid) < 0 ||
                                        chmod(path, status.st_mode & 0777) < 0))
            return error_set(error, ERROR_FAILED, "cannot give %s the owner of the old file: %s",
                             path, g_strerror(errno));
    }
    return true;
}

static bool finish(const Replacement *replacement, bool issued, GError **error)
{
    if (!replacement->aside)
        return issued;
    if (issued && copy_access(replacement, error))
        return true;
    move_files(replacement->files, replacement->aside, replacement->place, NULL);
    rmdir(replacement->aside);
    return false;
}

bool renewal_issue(const char *directory, Renewal *renewal, int64_t lifetime_s, GError **error)
{
    g_autofree char *certificate = g_strconcat(renewal->name, ".pem", NULL);
    g_autofree char *key = g_strconcat(renewal->name, ".key", NULL);
    g_auto(Replacement) replacement = {.place = g_strdup(directory),
                                       .files = (const char *[]){certificate, key, NULL}};
    bool issued = set_aside(directory, &replacement, renewal, error) &&
                  authority_issue(directory, renewal->name, (const char *const *)renewal->addresses,
                                  lifetime_s, error);
    return finish(&replacement, issued, error);
}

bool renewal_issue_for_qemu(const char *directory, Renewal *renewal, int64_t lifetime_s,
                            GError **error)
{
    static const char *const files[] = {"server-cert.pem", "server-key.pem", "client-cert.pem",
                                        "client-key.pem",  "ca-cert.pem",    NULL};
    g_autofree char *authority = g_build_filename(directory, AUTHORITY_FOR_QEMU, NULL);
    g_auto(Replacement)
        replacement = {.place = g_build_filename(authority, renewal->name, NULL), .files = files};
    bool issued =
        set_aside(authority, &replacement, renewal, error) &&
        authority_issue_for_qemu(authority, renewal->name, (const char *const *)renewal->addresses,
                                 lifetime_s, replacement.place, error);
    return finish(&replacement, issued, error);
}
