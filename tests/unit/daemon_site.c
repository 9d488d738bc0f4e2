#include "tests/unit/daemon_site.h"

#include "net/authority.h"

#include <ftw.h>
#include <stdio.h>

Site *site_new(void)
{
    char *path = g_dir_make_tmp("site.XXXXXX", NULL);
    g_assert(authority_create(path, NULL));
    g_assert(authority_issue(path, "daemon", NULL, CERTIFICATE_LIFETIME_S, NULL));
    return path;
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int kind G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
    return remove(path);
}

void site_remove(Site *site)
{
    nftw(site, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    g_free(site);
}

DaemonConfig *site_load(const Site *site, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(site, "placerd.yaml", NULL);
    g_autofree char *whole = g_strconcat(
        text, "tls: {ca: ca.pem, cert: daemon.pem, key: daemon.key}\nstate_dir: state\n", NULL);
    g_assert(g_file_set_contents(path, whole, -1, NULL));
    return daemon_config_load(path, false, error);
}
