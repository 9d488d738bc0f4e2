#include "daemon/store/etcd/access.h"

#include "daemon/store/etcd/etcd.h"

/* Whether the daemon's certificate comes from the agents' authority, and so can test for theirs. */
static bool shares_agent_authority(const TlsFiles *own)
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
        if (anonymous == ETCD_REFUSES && shares_agent_authority(own) &&
            etcd_try_as(config, *member, own->cert, own->key) == ETCD_ADMITS)
            return error_set(error, ERROR_REFUSED,
                             "not using etcd: %s admits certificates from the agents' authority, "
                             "and any agent could have placerd start a guest; take that authority "
                             "out of its --trusted-ca-file",
                             *member);
    }
    return true;
}
