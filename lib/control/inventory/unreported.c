#include "control/inventory/unreported.h"

#include "control/inventory/host.h"

static void consider(Unreported *unreported, const InventoryHost *host, int64_t now_ms)
{
    bool reporting = host_is_reporting(host, now_ms);

    if (host->power.state == POWER_STOPPING)
        unreported->stopping = host;
    if (host->power.state == POWER_ON && reporting &&
        (!unreported->slowest || host->reported_ms < unreported->slowest->reported_ms))
        unreported->slowest = host;
    if (reporting || !host_may_hide_vms(host) || host->silence_accepted ||
        (host_is_drained(host) && host->vms_known))
        return;
    if (!unreported->silent)
        unreported->silent = host;
    if (host_vms_were_lost(host) && !host_is_drained(host) && !unreported->unrecorded)
        unreported->unrecorded = host;
}

Unreported unreported_find(const Controller *controller, int64_t now_ms)
{
    Unreported unreported = {0};

    for (guint i = 0; i < controller->hosts->len; i++)
        consider(&unreported, controller->hosts->pdata[i], now_ms);
    return unreported;
}

/* Finds a host that has not reported its VMs since this VM's last start was interrupted. */
static const InventoryHost *find_behind(const Unreported *unreported, const StartRequest *request)
{
    if (!request->own_uuid || request->failures == 0)
        return NULL;
    if (unreported->slowest && unreported->slowest->reported_ms < request->interrupted_ms)
        return unreported->slowest;
    return unreported->stopping;
}

char *unreported_why_wait(const Unreported *unreported, const StartRequest *request)
{
    const InventoryHost *behind = find_behind(unreported, request);
    bool has_disks = request->info.spec->exclusive_disks != NULL;
    const InventoryHost *silent =
        request->own_uuid || has_disks ? unreported->silent : unreported->unrecorded;

    if (silent) {
        return g_strdup_printf(
            "%s %s, and may have a guest with this %s (if that host is down, run `placerctl resume "
            "--accept-silence`)",
            silent->name,
            silent->reported_ms == LONG_AGO ? "has not reported since placerd started"
                                            : "is silent",
            request->own_uuid ? "UUID" : (has_disks ? "disk" : "name"));
    }
    if (behind) {
        return g_strdup_printf("its last start may have worked, and %s has not reported since",
                               behind->name);
    }
    return NULL;
}
