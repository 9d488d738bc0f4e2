/*
 * Writes a site's files, each machine's laid out as in /etc. They are written in a scratch folder
 * and then moved into place, so that a failure leaves no partial site.
 */
#include "cli/init/site.h"

#include "base/file.h"
#include "base/strings.h"
#include "base/units.h"
#include "net/authority.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#define AUTHORITY "authority"

static const char *const entries[] = {"placerd.yaml", "placerd", "agents", AUTHORITY};

static bool fail_on(const char *verb, const char *path, GError **error)
{
    return error_set(error, ERROR_FAILED, "cannot %s %s: %s", verb, path, g_strerror(errno));
}

bool site_check_directory(const char *directory, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(entries); i++) {
        g_autofree char *path = g_build_filename(directory, entries[i], NULL);
        if (lstat(path, &(struct stat){0}) == 0)
            return error_set(error, ERROR_REFUSED,
                             "%s exists already, and init overwrites nothing; choose another "
                             "--dir, or add a host with `placerctl cert issue`",
                             path);
    }
    return true;
}

static bool move(const char *from_folder, const char *from_name, const char *to_folder,
                 const char *to_name, GError **error)
{
    g_autofree char *from = g_build_filename(from_folder, from_name, NULL);
    g_autofree char *to = g_build_filename(to_folder, to_name, NULL);
    return rename(from, to) == 0 || fail_on("write", to, error);
}

static bool put(const char *folder, const char *name, const GString *text, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return file_write(path, text, error);
}

static bool copy(const char *from_folder, const char *from_name, const char *to_folder,
                 const char *to_name, GError **error)
{
    g_autofree char *from = g_build_filename(from_folder, from_name, NULL);
    g_autoptr(GString) text = file_read(from, MIB, error);
    return text && put(to_folder, to_name, text, error);
}

/* The authority keeps the certificate, which it needs for revoking, but not the key. */
static bool issue_certificate(const char *authority, const char *name, const char *const *addresses,
                              const char *pki, const char *role, GError **error)
{
    g_autofree char *issued = g_strconcat(name, ".pem", NULL);
    g_autofree char *issued_key = g_strconcat(name, ".key", NULL);
    g_autofree char *certificate = g_strconcat(role, ".pem", NULL);
    g_autofree char *key = g_strconcat(role, ".key", NULL);

    return authority_issue(authority, name, addresses, CERTIFICATE_LIFETIME_S, error) &&
           (g_mkdir_with_parents(pki, 0755) == 0 || fail_on("make", pki, error)) &&
           copy(authority, "ca.pem", pki, "ca.pem", error) &&
           copy(authority, issued, pki, certificate, error) &&
           move(authority, issued_key, pki, key, error);
}

static bool write_daemon(const Site *site, const char *authority, const char *root, GError **error)
{
    const char *const addresses[] = {site->address_host, NULL};
    g_autofree char *pki = g_build_filename(root, "placerd", "pki", NULL);
    g_autoptr(GString) config = site_daemon_config(site);

    return issue_certificate(authority, SITE_DAEMON_NAME, addresses, pki, "daemon", error) &&
           copy(authority, "crl.pem", pki, "crl.pem", error) &&
           put(root, "placerd.yaml", config, error);
}

/* Issues QEMU's certificate for every name by which the other hosts may know the host. */
static bool write_qemu(const SiteHost *host, const char *authority, const char *pki, GError **error)
{
    g_autofree char *directory = g_build_filename(authority, AUTHORITY_FOR_QEMU, NULL);
    g_autofree char *folder = g_build_filename(pki, "qemu", NULL);
    g_auto(GStrv) addresses = NULL;

    strings_add(&addresses, host->survey.hostname);
    if (host->uri_host)
        strings_add(&addresses, host->uri_host);
    return authority_issue_for_qemu(directory, host->name, (const char *const *)addresses,
                                    CERTIFICATE_LIFETIME_S, folder, error);
}

static bool write_agent(const Site *site, const SiteHost *host, const char *authority,
                        const char *root, GError **error)
{
    const char *const no_addresses[] = {NULL};
    g_autofree char *folder = g_build_filename(root, "agents", host->name, NULL);
    g_autofree char *pki = g_build_filename(folder, "placerd", "pki", NULL);
    g_autoptr(GString) config = site_agent_config(site, host);

    return issue_certificate(authority, host->name, no_addresses, pki, "agent", error) &&
           write_qemu(host, authority, pki, error) &&
           put(folder, "placer-agent.yaml", config, error);
}

static bool write_all(const Site *site, const char *root, GError **error)
{
    g_autofree char *authority = g_build_filename(root, AUTHORITY, NULL);
    bool written = authority_create(authority, error) && write_daemon(site, authority, root, error);

    for (unsigned i = 0; written && i < site->hosts->len; i++)
        written = write_agent(site, site->hosts->pdata[i], authority, root, error);
    return written;
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int kind G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
    return remove(path);
}

bool site_write(const Site *site, const char *directory, GError **error)
{
    g_autofree char *scratch = g_build_filename(directory, ".init-XXXXXX", NULL);
    if (g_mkdir_with_parents(directory, 0755) < 0 || !g_mkdtemp(scratch))
        return fail_on("write in", directory, error);

    bool written = write_all(site, scratch, error) && site_check_directory(directory, error);
    for (size_t i = 0; written && i < G_N_ELEMENTS(entries); i++)
        written = move(scratch, entries[i], directory, entries[i], error);
    nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return written;
}
