#include "control/inventory/unreported.h"

#include "control/inventory/host.h"

static void consider(BlindSpots *spots, const InventoryHost *node, int64_t now_ms)
{
    bool heard = node_is_heard(node, now_ms);

    if (node->power.state == POWER_STOPPING)
        spots->stopping = node;
    if (node->power.state == POWER_ON && heard &&
        (!spots->slowest || node->reported_ms < spots->slowest->reported_ms))
        spots->slowest = node;
    if (heard || !node_may_hide_guests(node) || node->silence_accepted ||
        (node_is_drained(node) && node->guests_known))
        return;
    if (!spots->unheard)
        spots->unheard = node;
    if (node_guests_were_lost(node) && !node_is_drained(node) && !spots->forgotten)
        spots->forgotten = node;
}

BlindSpots blind_spots_find(const Controller *controller, int64_t now_ms)
{
    BlindSpots spots = {0};

    for (guint i = 0; i < controller->nodes->len; i++)
        consider(&spots, controller->nodes->pdata[i], now_ms);
    return spots;
}

/* A host that has not said what it runs since the VM's last start was interrupted. */
static const InventoryHost *find_behind(const BlindSpots *spots, const StartRequest *ticket)
{
    if (!ticket->own_uuid || ticket->failures == 0)
        return NULL;
    if (spots->slowest && spots->slowest->reported_ms < ticket->interrupted_ms)
        return spots->slowest;
    return spots->stopping;
}

char *blind_spots_doubt(const BlindSpots *spots, const StartRequest *ticket)
{
    const InventoryHost *behind = find_behind(spots, ticket);
    bool has_disks = ticket->request.spec->exclusive_disks != NULL;
    const InventoryHost *silent = ticket->own_uuid || has_disks ? spots->unheard : spots->forgotten;

    if (silent) {
        return g_strdup_printf(
            "%s %s, and may have a guest with this %s (if that host is down, run `placerctl resume "
            "--accept-silence`)",
            silent->name,
            silent->reported_ms == LONG_AGO ? "has not reported since placerd started"
                                            : "is silent",
            ticket->own_uuid ? "UUID" : (has_disks ? "disk" : "name"));
    }
    if (behind) {
        return g_strdup_printf("its last start may have worked, and %s has not said since what it "
                               "runs",
                               behind->name);
    }
    return NULL;
}
