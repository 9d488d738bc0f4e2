#include "control/monitor/heartbeat.h"

#include "control/inventory/host.h"
#include "control/monitor/energy.h"
#include "control/monitor/partition.h"
#include "control/state/persist.h"

static void note_silence(Controller *controller, InventoryHost *host)
{
    int64_t silent_ms = host_silent_from_ms(host);

    if (!host_should_report(host) || host->silent_since_ms != NEVER)
        return;
    if (controller->now.ms < silent_ms) {
        controller->next_heartbeat_check_ms = MIN(controller->next_heartbeat_check_ms, silent_ms);
        return;
    }
    /* It reported before a restart. It counts as silent, so that the restart hides no partition. */
    if (host->reported_ms == LONG_AGO) {
        host->silent_since_ms = controller->now.ms;
        return;
    }
    host->silent_since_ms = silent_ms;
    controller->inventory_changed = controller->report_times_due = true;
    effects_notice(controller->effects, LEVEL_WARNING, "host_silent", host->name, NULL,
                   "%s has not reported for %s; it is unknown, and neither source nor target",
                   host->name, units_duration(controller->now.ms - host->reported_ms).text);
    replan_soon(controller);
}

/* Returns whether that changed anything. */
static bool set_silence_accepted(Controller *controller, InventoryHost *host, bool accepted)
{
    if (host->expected != accepted && host->silence_accepted == accepted)
        return false;
    persist_mark_host(controller, host);
    controller->inventory_changed = true;
    host->expected = !accepted;
    host->silence_accepted = accepted;
    return true;
}

void heartbeat_note_report(Controller *controller, InventoryHost *host, int64_t sampled_ms)
{
    set_silence_accepted(controller, host, false);
    if (host->silent_since_ms == NEVER ||
        controller->now.ms >= sampled_ms + host_heartbeat_timeout_ms(host))
        return;
    host->silent_since_ms = NEVER;
    if (host->reported_ms != LONG_AGO) {
        effects_notice(controller->effects, LEVEL_INFO, "host_heard", host->name, NULL,
                       "%s is reporting again", host->name);
    }
    if (controller->partition)
        partition_check(controller);
}

void heartbeat_check(Controller *controller)
{
    controller->next_heartbeat_check_ms = NEVER;
    for (guint i = 0; i < controller->hosts->len; i++)
        note_silence(controller, controller->hosts->pdata[i]);
    controller_wake_at(controller, controller->next_heartbeat_check_ms);
    partition_check(controller);
    energy_meter(controller);
}

bool heartbeat_awaits_reports(const Controller *controller, int64_t since_ms)
{
    for (guint i = 0; i < controller->hosts->len; i++) {
        const InventoryHost *host = controller->hosts->pdata[i];

        if (host_should_report(host) && host_is_reporting(host, controller->now.ms) &&
            host->reported_ms < since_ms)
            return true;
    }
    return false;
}

bool heartbeat_accept_silence(Controller *controller)
{
    bool changed = false;

    for (guint i = 0; i < controller->hosts->len; i++) {
        InventoryHost *host = controller->hosts->pdata[i];

        if (host->silent_since_ms != NEVER || host->reported_ms == LONG_AGO)
            changed |= set_silence_accepted(controller, host, true);
    }
    partition_check(controller);
    return changed;
}
