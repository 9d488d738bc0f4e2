#include "daemon/doctor/examination.h"

#include "base/units.h"

#include <netdb.h>

#define POWER_PATIENCE_MS (15 * SECOND_MS)

/* Returns the problem, or NULL. */
static char *ask(const char *uri, VirtAccess access, Survey *survey)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(virConnect) connection = virt_open(uri, access, &error);

    if (connection && survey_take(connection, survey, &error))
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

void visit_libvirt(Visit *visit, const HostAccess *host, VirtAccess access)
{
    if ((visit->libvirt_problem = ask(host->uri, access, &visit->survey)))
        return;
    visit->hostname_unknown = !host->migration_address && !resolves(visit->survey.hostname);
    if (g_str_equal(host->peer_uri, host->uri))
        return;

    g_auto(Survey) peer = {0};
    if (!(visit->peer_problem = ask(host->peer_uri, VIRT_READ_ONLY, &peer)))
        visit->peer_uuid = g_strdup(peer.facts->uuid);
}

void visit_power(Visit *visit, const HostAccess *host, PowerCancel *cancel)
{
    g_autoptr(GError) error = NULL;
    PowerConfig impatient = host->power;
    PowerReading reading;

    impatient.timeout_ms = MIN(impatient.timeout_ms, POWER_PATIENCE_MS);
    if (!power_read(&impatient, host->uri, cancel, &reading, &error))
        visit->power_problem = g_strdup(error->message);
}

void visit_clear(Visit *visit)
{
    survey_clear(&visit->survey);
    g_free(visit->libvirt_problem);
    g_free(visit->peer_uuid);
    g_free(visit->peer_problem);
    g_free(visit->power_problem);
}
