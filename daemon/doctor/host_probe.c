#include "daemon/doctor/host_probe.h"

#include "base/units.h"

#include <netdb.h>

#define POWER_TIMEOUT_MS (15 * SECOND_MS)

static char *survey_uri(const char *uri, VirtAccess access, HostSurvey *survey)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(virConnect) connection = virt_open(uri, access, &error);

    if (connection && survey_host(connection, survey, &error))
        return NULL;
    survey_clear(survey);
    return g_strdup(error->message);
}

static bool resolves(const char *name)
{
    struct addrinfo *addresses = NULL;

    if (getaddrinfo(name, NULL, NULL, &addresses) != 0)
        return false;
    freeaddrinfo(addresses);
    return true;
}

void host_probe_libvirt(HostProbe *probe, const HostAccess *host, VirtAccess access)
{
    if ((probe->libvirt_problem = survey_uri(host->uri, access, &probe->survey)))
        return;
    probe->hostname_unknown = !host->migration_address && !resolves(probe->survey.hostname);
    if (g_str_equal(host->peer_uri, host->uri))
        return;

    g_auto(HostSurvey) peer = {0};
    if (!(probe->peer_problem = survey_uri(host->peer_uri, VIRT_READ_ONLY, &peer)))
        probe->peer_uuid = g_strdup(peer.facts->uuid);
}

void host_probe_power(HostProbe *probe, const HostAccess *host, PowerCancel *cancel)
{
    g_autoptr(GError) error = NULL;
    PowerConfig config = host->power;

    config.timeout_ms = MIN(config.timeout_ms, POWER_TIMEOUT_MS);
    if (!power_survey(&config, host->uri, cancel, &probe->bmc, &error))
        probe->power_problem = g_strdup(error->message);
}

void host_probe_clear(HostProbe *probe)
{
    survey_clear(&probe->survey);
    g_free(probe->libvirt_problem);
    g_free(probe->peer_uuid);
    g_free(probe->peer_problem);
    g_free(probe->power_problem);
    g_free(probe->bmc.fingerprint);
}
