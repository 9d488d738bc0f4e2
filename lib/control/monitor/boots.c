#include "control/monitor/boots.h"

#include "control/inventory/fence_devices.h"
#include "control/inventory/host.h"
#include "control/queue/batch.h"
#include "control/state/persist.h"

static void begin_boot(HostRecovery *recovery, const char *boot_id)
{
    replace_text(&recovery->boot_id, boot_id);
    g_clear_pointer(&recovery->armed, g_strfreev);
    g_clear_pointer(&recovery->readings, g_array_unref);
    g_clear_pointer(&recovery->protect_error, g_free);
    recovery->hook_proved = false;
    recovery->protect_id = 0;
    recovery->first_read_id = INT64_MAX;
    recovery->protect_ms = recovery->read_due_ms = recovery->hook_due_ms = LONG_AGO;
}

static void end_fence(Controller *controller, InventoryHost *host, bool booted)
{
    HostRecovery *recovery = &host->recovery;
    g_autofree char *entry = g_steal_pointer(&recovery->testing);
    bool in_earnest = recovery->fenced_ms >= host->power.off_requested_ms;

    recovery->fenced = recovery->unguarded = false;
    g_clear_pointer(&recovery->cut_by, g_free);
    discard_plan(controller);
    if (entry && booted)
        fence_devices_note_test(controller, host, entry);
    if (booted || !in_earnest)
        return;
    g_clear_pointer(&recovery->tested, g_strfreev);
    g_free(recovery->alarm);
    recovery->alarm = g_strdup_printf(
        "%s was taken to be off, but it reports from the same boot, so its guests may have run "
        "twice; check their disks, and then run `placerctl fence test %s` or reboot it",
        host->name, host->name);
    effects_notice(controller->effects, LEVEL_ERROR, "alarm", host->name, NULL, "%s",
                   recovery->alarm);
}

void boots_note_report(Controller *controller, InventoryHost *host)
{
    HostRecovery *recovery = &host->recovery;
    const char *boot_id = host_boot_id(host);
    bool booted = boot_id && g_strcmp0(boot_id, recovery->boot_id) != 0;

    if ((!booted && !recovery->fenced && !recovery->failure) ||
        !gate_check(controller, GATE_LEAD, NULL))
        return;
    g_clear_pointer(&recovery->failure, g_free);
    if (booted) {
        begin_boot(recovery, boot_id);
        g_clear_pointer(&recovery->alarm, g_free);
    }
    if (recovery->fenced)
        end_fence(controller, host, booted);
    persist_mark_host(controller, host);
}
