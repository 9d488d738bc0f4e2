#include "daemon/loop/cert_expiry.h"

#include "base/strings.h"
#include "net/certificate.h"

static char *describe_agents(const Loop *loop)
{
    const GArray *hosts = loop_config(loop)->control->hosts;
    const char *first = NULL;
    int64_t first_s = INT64_MAX;
    int count = 0;
    for (unsigned i = 0; i < hosts->len; i++) {
        const char *name = g_array_index(hosts, HostConfig, i).spec->name;
        int64_t expiry_s = agents_info(loop_agents(loop), name).certificate_expiry_s;
        if (expiry_s == 0 || !certificate_expires_soon(expiry_s))
            continue;
        count++;
        if (expiry_s < first_s) {
            first = name;
            first_s = expiry_s;
        }
    }
    if (!first)
        return NULL;
    g_autofree char *end = certificate_describe_expiry(first_s);
    if (count == 1)
        return g_strdup_printf("the certificate of %s %s; renew it and reload its agent", first,
                               end);
    return g_strdup_printf("%d hosts' certificates need renewing; the first, that of %s, %s", count,
                           first, end);
}

GStrv cert_expiry_warnings(const Loop *loop)
{
    g_autofree char *own = credentials_expiry_warning(loop_config(loop)->credentials);
    g_autofree char *agents = describe_agents(loop);
    GStrv warnings = NULL;
    if (own)
        strings_add(&warnings, own);
    if (agents)
        strings_add(&warnings, agents);
    return warnings;
}
