#include "daemon/store/etcd/access.h"

#include "daemon/store/etcd/etcd.h"

/* Paths may be NULL. */
static bool read_all(const char *const *paths, size_t count, CertificateList *list, GError **error)
{
    for (size_t i = 0; i < count; i++) {
        if (paths[i] && !certificate_list_append(paths[i], list, error))
            return false;
    }
    return true;
}

bool access_check_authority(const StandbyConfig *config, const TlsFiles *agents, GError **error)
{
    const char *const paths[] = {config->tls.cert, config->tls.ca, agents->cert};
    g_auto(CertificateList) authorities = {0};
    g_auto(CertificateList) known = {0};
    if (!certificate_list_read(agents->ca, &authorities, error) ||
        !read_all(paths, G_N_ELEMENTS(paths), &known, error))
        return false;

    for (size_t i = 0; i < 2; i++) {
        g_auto(CertificateList) file = {0};
        if (!read_all(&paths[i], 1, &file, error))
            return false;
        for (unsigned j = 0; j < file.count; j++) {
            if (certificate_descends_from(file.items[j], &authorities, &known))
                return error_set(error, ERROR_INVALID,
                                 "%s comes from the agents' authority, %s, so any agent could "
                                 "write placerd's state in etcd; give etcd an authority of its "
                                 "own, as standby.md in the manual shows",
                                 paths[i], agents->ca);
        }
    }
    return true;
}

/* The daemon's own certificate stands in for an agent's, if they have the same authority. */
static bool is_like_an_agents(const TlsFiles *own)
{
    g_auto(CertificateList) authorities = {0};
    g_auto(CertificateList) chain = {0};
    return certificate_list_read(own->ca, &authorities, NULL) &&
           certificate_list_read(own->cert, &chain, NULL) &&
           certificate_descends_from(chain.items[0], &authorities, &chain);
}

bool access_check_members(const StandbyConfig *config, GError **error)
{
    const TlsFiles *own = &config->daemon_tls;
    for (GStrv member = config->endpoints; *member; member++) {
        if (!g_str_has_prefix(*member, "https:"))
            continue;
        EtcdAdmission anonymous = etcd_try_as(config, *member, NULL, NULL);
        if (anonymous == ETCD_ADMITS)
            return error_set(error, ERROR_REFUSED,
                             "not using etcd: %s admits clients with no certificate, and anyone "
                             "could have placerd start a guest; give it --client-cert-auth",
                             *member);
        if (anonymous == ETCD_REFUSES && is_like_an_agents(own) &&
            etcd_try_as(config, *member, own->cert, own->key) == ETCD_ADMITS)
            return error_set(error, ERROR_REFUSED,
                             "not using etcd: %s admits certificates from the agents' authority, "
                             "and any agent could have placerd start a guest; take that authority "
                             "out of its --trusted-ca-file",
                             *member);
    }
    return true;
}
