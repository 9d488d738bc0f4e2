#include "control/blind_spots.h"

#include "control/node.h"

static void consider(BlindSpots *spots, const Node *node, int64_t now_ms)
{
    bool heard = node_is_heard(node, now_ms), never = node->reported_ms == LONG_AGO;
    bool missed = node->expected && !node_is_drained(node) && !heard;

    if (node->power.state == POWER_STOPPING)
        spots->stopping = node;
    if (node->power.state == POWER_ON && heard &&
        (!spots->slowest || node->reported_ms < spots->slowest->reported_ms))
        spots->slowest = node;
    if (!node_may_hide_guests(node))
        return;
    if ((missed || never) && !spots->unheard)
        spots->unheard = node;
    if (missed && never && !spots->forgotten)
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
static const Node *find_behind(const BlindSpots *spots, const Ticket *ticket)
{
    if (!ticket->own_uuid || ticket->failures == 0)
        return NULL;
    if (spots->slowest && spots->slowest->reported_ms < ticket->interrupted_ms)
        return spots->slowest;
    return spots->stopping;
}

char *blind_spots_doubt(const BlindSpots *spots, const Ticket *ticket)
{
    const Node *behind = find_behind(spots, ticket);

    if (ticket->own_uuid && spots->unheard) {
        return g_strdup_printf("%s %s, and may have a guest with this UUID", spots->unheard->name,
                               spots->unheard->reported_ms == LONG_AGO
                                   ? "has not reported yet"
                                   : "is silent (`placerctl resume` accepts that)");
    }
    if (spots->forgotten) {
        return g_strdup_printf("%s has not reported since placerd started, and may have a guest "
                               "with this name (`placerctl resume` accepts a silent host)",
                               spots->forgotten->name);
    }
    if (behind) {
        return g_strdup_printf("its last start may have worked, and %s has not said since what it "
                               "runs",
                               behind->name);
    }
    return NULL;
}
