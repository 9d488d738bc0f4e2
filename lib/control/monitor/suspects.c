#include "control/monitor/suspects.h"

#include "control/inventory/fence_devices.h"
#include "control/inventory/host.h"
#include "control/inventory/protection.h"
#include "control/inventory/restartable.h"
#include "control/inventory/vm.h"
#include "control/state/gate.h"

#define PINGS_PER_WAIT 6
#define MAX_PING_GAP_MS (15 * SECOND_MS)

/* Within an hour, no more than two hosts or one in twenty are fenced automatically. */
#define FENCES_COUNT_FOR_MS HOUR_MS
#define MIN_FENCES_ALLOWED 2
#define HOSTS_PER_FENCE 20

/* A migration or a restart to a dead host has no outcome until that host is fenced. */
static bool is_receiving(const Controller *controller, const InventoryHost *host)
{
    for (guint i = 0; i < controller->running->len; i++) {
        const Operation *op = controller->running->pdata[i];

        if (op->to == host && op->vm && !op->offline && op->info.stage != STAGE_CHECKING &&
            op->vm->protection && op->vm->protection->xml)
            return true;
    }
    return false;
}

static bool had_running_vms(const InventoryHost *host)
{
    for (guint i = 0; i < host->vms->len; i++) {
        if (protection_would_be_lost(host->vms->pdata[i], host))
            return true;
    }
    return false;
}

static bool is_watched(const Controller *controller, const InventoryHost *host)
{
    return host->silent_since_ms != NEVER && host->power.state == POWER_ON &&
           controller->config->recovery.mode == RECOVERY_AUTO &&
           host->config->state != HOST_EXCLUDED &&
           (had_running_vms(host) || is_receiving(controller, host));
}

static bool has_restartable_vms(const InventoryHost *host)
{
    for (guint i = 0; i < host->vms->len; i++) {
        const InventoryVm *vm = host->vms->pdata[i];

        if (protection_would_be_lost(vm, host) && !restartable_obstacle(vm, host))
            return true;
    }
    return false;
}

static char *why_cluster_holds_back(const Controller *controller, const InventoryHost *host,
                                    int64_t now_ms)
{
    int allowed = MAX(MIN_FENCES_ALLOWED, (int)controller->hosts->len / HOSTS_PER_FENCE);
    int reporting = 0;
    int fenced = 0;

    for (guint i = 0; i < controller->hosts->len; i++) {
        const InventoryHost *other = controller->hosts->pdata[i];
        const Operation *op = other->recovery.operation;

        reporting += host_is_reporting(other, now_ms);
        fenced += other != host && (other->recovery.fenced_ms > now_ms - FENCES_COUNT_FOR_MS ||
                                    (op && op->info.type == ACTION_FENCE));
    }
    if (reporting == 0)
        return g_strdup("no other host reports, so placerd may be the one that is cut off");
    if (fenced >= allowed)
        return g_strdup_printf("%d hosts have been fenced within an hour", fenced);
    return NULL;
}

char *suspects_why_hold_back(const Controller *controller, const InventoryHost *host,
                             int64_t now_ms)
{
    const HostRecovery *recovery = &host->recovery;
    int64_t delay_ms = controller->config->recovery.start_delay_ms;
    g_autoptr(GError) refusal = NULL;
    char *why = NULL;

    if (!gate_check(controller, GATE_ADOPT_PLAN, &refusal))
        return g_strdup(refusal->message);
    if (now_ms < controller->started_ms + delay_ms)
        return g_strdup_printf("placerd started less than %s ago", units_duration(delay_ms).text);
    if (host_is_drained(host))
        return g_strdup("it is in maintenance");
    if ((why = why_cluster_holds_back(controller, host, now_ms)))
        return why;
    if (now_ms < recovery->retry_ms)
        return g_strdup(recovery->retry_ms == NEVER ? "the operator has refused that"
                                                    : "the last attempt failed");
    if (recovery->protect_error &&
        recovery->protect_error_ms < host->reported_ms - host_heartbeat_timeout_ms(host))
        return g_strdup_printf("placerd could not reach its libvirt while it still reported (%s)",
                               recovery->protect_error);

    /* Dry-run can neither stamp nor test, so it says what it would do once those are done. */
    if (!gate_check(controller, GATE_COMMAND, NULL))
        return host->config->fence_paths ? NULL : fence_devices_why_not(controller, host);
    if ((why = fence_devices_why_not(controller, host)))
        return why;
    return has_restartable_vms(host) || is_receiving(controller, host)
               ? NULL
               : g_strdup("none of its guests is protected");
}

char *suspects_describe_alarm(const Controller *controller, const InventoryHost *host,
                              int64_t now_ms)
{
    g_autofree char *why =
        host->recovery.suspect && !host->recovery.operation && !host->recovery.failure
            ? suspects_why_hold_back(controller, host, now_ms)
            : NULL;

    if (!why)
        return NULL;

    g_autofree char *unfenceable = fence_devices_why_not(controller, host);

    return g_strdup_printf("%s seems to be dead, and is not fenced: %s; %s run `placerctl recover "
                           "%s%s`",
                           host->name, why,
                           unfenceable ? "make sure that it is off, and then" : "if it is dead,",
                           host->name, unfenceable ? " --confirm-down" : "");
}

static void ping(Controller *controller, InventoryHost *host)
{
    int64_t gap_ms = MIN(controller->config->recovery.after_ms / PINGS_PER_WAIT, MAX_PING_GAP_MS);

    if (!controller_is_due(controller, host->recovery.ping_ms + gap_ms))
        return;
    controller_command(controller, COMMAND_PING)->to = g_strdup(host->name);
    host->recovery.ping_ms = controller->now.ms;
    controller_wake_at(controller, controller->now.ms + gap_ms);
}

static void announce(Controller *controller, InventoryHost *host)
{
    HostRecovery *recovery = &host->recovery;
    g_autofree char *alarm = suspects_describe_alarm(controller, host, controller->now.ms);

    if (alarm && !recovery->hold_alarmed)
        effects_notice(controller->effects, LEVEL_ERROR, "alarm", host->name, NULL, "%s", alarm);
    if (recovery->suspect && !alarm)
        controller->planning.dirty = true;
    if (!alarm && recovery->hold_alarmed)
        replan_soon(controller);
    recovery->hold_alarmed = alarm != NULL;
}

/* The time starts again after a partition, since hosts may not come back from it together. */
static void watch(Controller *controller, InventoryHost *host)
{
    HostRecovery *recovery = &host->recovery;
    int64_t after_ms = controller->config->recovery.after_ms;
    bool was_suspect = recovery->suspect;

    if (controller->partition)
        recovery->libvirt_quiet_ms = NEVER;
    else if (!recovery->operation)
        ping(controller, host);
    recovery->suspect =
        recovery->libvirt_quiet_ms != NEVER &&
        controller_is_due(controller,
                          MAX(recovery->libvirt_quiet_ms, recovery->heard_ms) + after_ms);
    if (recovery->suspect && !was_suspect) {
        effects_notice(controller->effects, LEVEL_WARNING, "host_suspect", host->name, NULL,
                       "neither the agent nor libvirt on %s has answered for %s", host->name,
                       units_duration(after_ms).text);
        replan_soon(controller);
    }
    announce(controller, host);
}

void suspects_tick(Controller *controller)
{
    for (guint i = 0; i < controller->hosts->len; i++) {
        InventoryHost *host = controller->hosts->pdata[i];
        HostRecovery *recovery = &host->recovery;

        if (is_watched(controller, host)) {
            watch(controller, host);
        } else if (recovery->ping_ms != LONG_AGO) {
            recovery->suspect = recovery->hold_alarmed = false;
            recovery->libvirt_quiet_ms = NEVER;
            recovery->ping_ms = recovery->retry_ms = LONG_AGO;
        }
    }
}

void suspects_take_ping(Controller *controller, const Event *event)
{
    InventoryHost *host = g_hash_table_lookup(controller->hosts_by_name, event->probed.host);

    if (!host || host->recovery.ping_ms == LONG_AGO)
        return;

    int64_t *quiet_ms = &host->recovery.libvirt_quiet_ms;

    *quiet_ms = event->probed.libvirt_answers ? NEVER : MIN(*quiet_ms, controller->now.ms);
    controller_wake_at(controller, controller->now.ms);
}
