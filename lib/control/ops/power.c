#include "control/ops/power.h"

#include "base/strings.h"
#include "control/inventory/host.h"
#include "control/inventory/power_limits.h"
#include "control/inventory/rename.h"
#include "control/inventory/vm.h"
#include "control/monitor/power_alarms.h"
#include "control/queue/running.h"
#include "control/state/gate.h"
#include "control/state/persist.h"

/* BMCs are slow, and some misbehave when asked more often. */
#define PROBE_GAP_MS (5 * SECOND_MS)
#define PROBE_WAIT_MS (2 * MINUTE_MS)
#define PROBES_PER_RESEND 2
#define GAPS_BETWEEN_RECHECKS 6

/* libvirt waits ten seconds before it suspends a host, so an earlier silence has another cause. */
#define SUSPEND_DELAY_MS (12 * SECOND_MS)

#define TO(state) (1U << POWER_##state)

static const unsigned next_states[POWER_STATE_COUNT] = {
    [POWER_ON] =
        TO(STOPPING) | TO(STARTING) | TO(OFF), /* a silent host may be powered on, or fenced */
    [POWER_STOPPING] = TO(OFF) | TO(ON),
    [POWER_OFF] = TO(STARTING) | TO(ON) | TO(STOPPING), /* it turns out not to have gone off yet */
    [POWER_STARTING] = TO(ON) | TO(OFF) | TO(STOPPING),
};

static int64_t probe_gap_ms(const Controller *controller)
{
    return MIN(PROBE_GAP_MS, controller->settings->interval_ms);
}

int64_t power_resend_gap_ms(const Controller *controller)
{
    return PROBES_PER_RESEND * probe_gap_ms(controller);
}

void power_probe_in(Controller *controller, InventoryHost *host, int64_t delay_ms)
{
    host->power.probe_ms = controller->now.ms + delay_ms;
    controller_wake_at(controller, host->power.probe_ms);
}

/* A host that is on is probed only to learn when its driver stops reading "off". */
static void recheck_reading_later(Controller *controller, InventoryHost *host)
{
    host->power.probe_ms = NEVER;
    if (host->power.false_offs > 0 && host->spec->can_power)
        power_probe_in(controller, host, GAPS_BETWEEN_RECHECKS * probe_gap_ms(controller));
}

/*
 * An operation uses the configuration that it began with, even if its host has been removed since.
 */
static const HostConfig *config_of(const InventoryHost *host)
{
    return host->power.operation ? host->power.operation->to_config : host->config;
}

static bool has_rebooted(const InventoryHost *host)
{
    return strings_known_to_differ(host->power.boot_id, host_boot_id(host));
}

/* Whether the boot that last reported may still act on the request to power off. */
static bool may_still_go_down(const Controller *controller, const InventoryHost *host)
{
    return host->power.boot_id && !has_rebooted(host) && !config_of(host)->keeps_boot_id &&
           controller->now.ms < host->power.stop_timeout_ms;
}

static void enter(Controller *controller, InventoryHost *host, PowerState state)
{
    Power *power = &host->power;

    g_assert(next_states[power->state] >> state & 1);
    power->state = state;
    power->since_ms = controller->now.ms;

    power->probe_id = 0;
    power->probe_ms = NEVER;
    power->libvirt_missed = false;
    if (state == POWER_OFF)
        power->false_offs = 0;
    if (state == POWER_ON) {
        power->off_requested_ms = LONG_AGO;
        g_clear_pointer(&power->boot_id, g_free);
        g_clear_pointer(&power->late_vms, g_strfreev);
        recheck_reading_later(controller, host);
    }
    host->surplus_since_ms = NEVER;
    host->silent_since_ms = NEVER;
    persist_mark_host(controller, host);
}

void power_settle(Controller *controller, InventoryHost *host, PowerState state,
                  const char *failure)
{
    Operation *op = host->power.operation;

    enter(controller, host, state);
    if (state == POWER_ON)
        g_clear_pointer(&host->power.timeout_alarm, g_free);
    if (failure)
        power_limits_back_off(controller, host, failure);
    if (op)
        running_end(controller, op, failure ? STAGE_FAILED : STAGE_DONE, failure);
    else
        replan_soon(controller);
}

void power_note_fenced(Controller *controller, InventoryHost *host, const char *cut_by)
{
    if (host->power.state != POWER_OFF)
        enter(controller, host, POWER_OFF);
    host->power.off_requested_ms = host->power.since_ms = controller->now.ms;
    g_clear_pointer(&host->power.off_path, g_free);
    g_clear_pointer(&host->power.timeout_alarm, g_free);
    host->recovery.fenced = true;
    host->recovery.returning = false;
    replace_text(&host->recovery.cut_by, cut_by);
    controller->inventory_changed = true;
    persist_mark_host(controller, host);
}

void power_start_stop_timeout(Controller *controller, InventoryHost *host, int64_t delay_ms)
{
    Power *power = &host->power;

    power->timeout_ms = power->stop_timeout_ms =
        controller->now.ms + delay_ms + controller->settings->power.sleep_timeout_ms;
    power->off_grace_ms =
        controller->now.ms +
        MAX(host_heartbeat_timeout_ms(host), config_of(host)->keeps_boot_id ? SUSPEND_DELAY_MS : 0);
    persist_mark_host(controller, host);
}

void power_resume(G_GNUC_UNUSED Controller *controller, Operation *op)
{
    op->to->power.operation = op;
}

void power_begin(Controller *controller, Operation *op, PowerState state)
{
    op->to->power.operation = op;
    enter(controller, op->to, state);
    operation_enter(controller, op, STAGE_RUNNING, NULL);
    power_probe_in(controller, op->to, PROBE_WAIT_MS);
}

void power_ended(G_GNUC_UNUSED Controller *controller, const Operation *op)
{
    op->to->power.operation = NULL;
}

const Field power_fields[] = {{FIELD("test", FIELD_BOOL, PowerTest, test)}, {0}};

bool power_check_limits(const Controller *controller, const Operation *op, char *why,
                        GError **error)
{
    g_autofree char *owned = why;

    if (op->info.cause != CAUSE_OPERATOR && !controller->settings->power.enabled)
        return error_set(error, ERROR_REFUSED, "power.enabled is false");
    return !owned || error_set(error, ERROR_REFUSED, "%s stays %s: %s", op->to->name,
                               operation_kind(op)->power == POWER_CHANGE_OFF ? "on" : "off", owned);
}

void power_restore_host(Controller *controller, InventoryHost *host)
{
    Power *power = &host->power;
    int64_t now_ms = controller->now.ms;

    /* The clock may have been set forward, and a host that is shutting down must get no VM. */
    power->stop_timeout_ms = now_ms + MAX(controller->settings->power.sleep_timeout_ms, MINUTE_MS);
    power->off_grace_ms = controller->startup_grace_until_ms;
    if (power->state == POWER_STOPPING)
        power->timeout_ms = power->stop_timeout_ms = MAX(power->timeout_ms, power->stop_timeout_ms);
    if (power->state == POWER_STARTING)
        power->timeout_ms = MAX(power->timeout_ms, now_ms + MINUTE_MS);
    if (power->state == POWER_STOPPING || power->state == POWER_STARTING || power->false_offs > 0)
        power->probe_ms = now_ms;
}

void power_fail_to_start(Controller *controller, InventoryHost *host, const char *why)
{
    g_autofree char *failure = g_strdup_printf("it did not power on: %s", why);

    power_settle(controller, host, host->power.off_requested_ms == LONG_AGO ? POWER_ON : POWER_OFF,
                 failure);
}

static void time_out_starting(Controller *controller, InventoryHost *host)
{
    g_autofree char *why =
        g_strdup_printf("its agent and libvirt did not both answer within %s",
                        units_duration(controller->settings->power.wake_timeout_ms).text);

    g_clear_pointer(&host->power.proved_path, g_free);
    power_fail_to_start(controller, host, why);
    power_alarms_note_timeout(controller, host, host->power.backoff_reason,
                              "check its console and start it by hand, or drain it if it is to "
                              "stay down");
}

/*
 * A host that has fallen silent since the request, which may have reached it by mistake; or NULL.
 */
static const InventoryHost *find_newly_silent(const Controller *controller,
                                              const InventoryHost *host)
{
    for (guint i = 0; i < controller->hosts->len; i++) {
        const InventoryHost *other = controller->hosts->pdata[i];

        if (other->silent_since_ms != NEVER &&
            other->silent_since_ms >= host->power.off_requested_ms)
            return other;
    }
    return NULL;
}

static char *advise_on_staying_on(const Controller *controller, const InventoryHost *host)
{
    const InventoryHost *silent = find_newly_silent(controller, host);

    if (silent) {
        return g_strdup_printf("%s fell silent meanwhile, so check that the `power:` of %s does "
                               "not lead to %s",
                               silent->name, host->name, silent->name);
    }
    return g_strdup("it takes guests again, so make sure that no shutdown is pending on it, and "
                    "check its `power:`");
}

/* A host that hangs while shutting down may yet go off, so it is recorded as off by placerd. */
static void time_out_stopping(Controller *controller, InventoryHost *host)
{
    const char *error = host->power.operation ? host->power.operation->error : NULL;
    bool reporting = host_is_reporting(host, controller->now.ms);
    g_autofree char *failure = g_strdup_printf(
        "it did not power off within %s%s%s%s",
        units_duration(controller->settings->power.sleep_timeout_ms).text,
        reporting ? "" : ", and no longer reports", error ? ": " : "", error ? error : "");
    g_autofree char *advice =
        reporting
            ? advise_on_staying_on(controller, host)
            : g_strdup("check its console, and then power it on, or drain it if it is to stay "
                       "down");

    /* The driver accepted a request that had no effect, so it may control another machine. */
    if (reporting && !error)
        g_clear_pointer(&host->power.proved_path, g_free);
    power_settle(controller, host, reporting ? POWER_ON : POWER_OFF, failure);
    power_alarms_note_timeout(controller, host, failure, advice);
}

static bool has_timed_out(Controller *controller, const InventoryHost *host)
{
    const Power *power = &host->power;

    if (power->state == POWER_ON || power->state == POWER_OFF ||
        !controller_is_due(controller, power->timeout_ms))
        return false;

    /* The host may have gone off since its last report, so wait for another report or silence. */
    return power->state == POWER_STARTING || host->reported_ms >= power->timeout_ms ||
           controller_is_due(controller, host_silent_from_ms(host));
}

static void tick_host(Controller *controller, InventoryHost *host)
{
    Power *power = &host->power;

    if (has_timed_out(controller, host)) {
        if (power->state == POWER_STARTING)
            time_out_starting(controller, host);
        else
            time_out_stopping(controller, host);
    } else if (controller_is_due(controller, power->probe_ms)) {
        Command *probe = controller_command(controller, COMMAND_PROBE);

        probe->to = g_strdup(host->name);
        probe->config = power->operation ? control_config_ref(power->operation->config) : NULL;
        power->probe_id = probe->id;
        power_probe_in(controller, host, PROBE_WAIT_MS);
    }
}

void power_tick_operation(Controller *controller, Operation *op)
{
    if (op->to->config)
        return;
    if (op->to_config) {
        tick_host(controller, op->to);
        return;
    }
    /* A restart has left the host out of the configuration, and its power driver with it. */
    running_end(controller, op, STAGE_FAILED, "its host is no longer in the configuration");
    operation_alarm(
        controller, op,
        "placerd can no longer reach the host's power driver; check by hand whether the host "
        "is on or off");
}

void power_tick(Controller *controller)
{
    for (guint i = 0; i < controller->hosts->len; i++) {
        rename_check_silent(controller, controller->hosts->pdata[i]);
        tick_host(controller, controller->hosts->pdata[i]);
    }
}

static void report_while_stopping(Controller *controller, InventoryHost *host)
{
    Power *power = &host->power;

    if (has_rebooted(host) && power->libvirt_missed) {
        power_settle(controller, host, POWER_ON, "it booted again before it was seen to be off");
        return;
    }
    /* The host may have rebooted just before the request, which then reached the new boot. */
    if (g_strcmp0(power->boot_id, host_boot_id(host)) != 0) {
        replace_text(&power->boot_id, host_boot_id(host));
        persist_mark_host(controller, host);
    }
    power_alarms_note_vms(controller, host);
    if (host->reported_ms >= power->timeout_ms)
        controller_wake_at(controller, controller->now.ms);
}

/* The host was thought to be off, but the boot that was asked to power off is still running. */
static void resume_stopping(Controller *controller, InventoryHost *host)
{
    Power *power = &host->power;

    power_settle(controller, host, POWER_STOPPING,
                 power->operation ? "it has not gone off yet: it reports with the same boot id"
                                  : NULL);
    power->timeout_ms = power->stop_timeout_ms;
    power_probe_in(controller, host, 0);
    power_alarms_note_vms(controller, host);
}

void power_take_report(Controller *controller, InventoryHost *host)
{
    const Power *power = &host->power;

    if (power->state == POWER_ON)
        power_alarms_note_report(controller, host);
    else if (power->state == POWER_STOPPING)
        report_while_stopping(controller, host);
    else if (host->reported_ms >= power->since_ms && may_still_go_down(controller, host))
        resume_stopping(controller, host);
    else if (host->reported_ms >= power->since_ms && power->probe_id == 0)
        power_probe_in(controller, host, 0);
}

static bool is_back(const Controller *controller, const InventoryHost *host, const Event *event)
{
    return event->probed.libvirt_answers && host->reported_ms >= host->power.since_ms &&
           host_is_reporting(host, controller->now.ms) && !may_still_go_down(controller, host);
}

static bool has_gone_off(const Controller *controller, const InventoryHost *host,
                         const Event *event)
{
    bool silent = controller->now.ms >= MAX(host_silent_from_ms(host), host->power.off_grace_ms);

    /* If the BMC is unreachable too, the fault is more likely to be the network's. */
    if (event->probed.libvirt_answers || event->error || event->probed.reading == POWER_READING_ON)
        return false;

    /* A reading alone is enough only where a later report's boot id could disprove it. */
    return silent || (event->probed.reading == POWER_READING_OFF && host->power.operation &&
                      !config_of(host)->keeps_boot_id);
}

/* Any VMs that were started during the shutdown have gone down with the host. */
static void mark_vms_stopped(Controller *controller, InventoryHost *host)
{
    for (guint i = 0; i < host->vms->len; i++) {
        InventoryVm *vm = host->vms->pdata[i];
        Observation observation = *vm_observation(vm, host);

        observation.state = VM_STOPPED;
        observation.incoming = false;
        vm_observe(controller, vm, observation);
    }
}

static void probed_on(Controller *controller, InventoryHost *host, G_GNUC_UNUSED const Event *event)
{
    recheck_reading_later(controller, host);
}

static void probed_stopping(Controller *controller, InventoryHost *host, const Event *event)
{
    if (!has_gone_off(controller, host, event)) {
        host->power.libvirt_missed |= !event->probed.libvirt_answers;
        power_probe_in(controller, host, probe_gap_ms(controller));
        return;
    }
    if (event->probed.reading == POWER_READING_OFF && !config_of(host)->keeps_boot_id)
        mark_vms_stopped(controller, host);
    power_settle(controller, host, POWER_OFF, NULL);
}

static void probed_off(Controller *controller, InventoryHost *host, const Event *event)
{
    host->power.probe_ms = NEVER;
    if (!is_back(controller, host, event))
        return;
    effects_notice(controller->effects, LEVEL_INFO, "host_woke", host->name, NULL,
                   "%s is on again, but placerd did not power it on", host->name);
    power_settle(controller, host, POWER_ON, NULL);
}

/* The power driver passes its test only if placerd powered the host off and it really went down. */
static void finish_starting(Controller *controller, InventoryHost *host)
{
    Power *power = &host->power;
    bool proved =
        host_was_powered_off(host) && (config_of(host)->keeps_boot_id || has_rebooted(host));

    if (!proved && power->operation && power_test_of(power->operation)->test) {
        g_clear_pointer(&power->proved_path, g_free);
        power_settle(controller, host, POWER_ON,
                     "it came back without a new boot id, so it was not seen to power off");
        return;
    }
    /* A reload may have changed the driver since the host was powered off with it. */
    if (proved && g_strcmp0(power->off_path, config_of(host)->wake_path) == 0)
        power_limits_note_proof(host);
    power->backoff_ms = LONG_AGO;
    power_settle(controller, host, POWER_ON, NULL);
}

static void probed_starting(Controller *controller, InventoryHost *host, const Event *event)
{
    Power *power = &host->power;

    /* A host that has left the configuration can no longer report, so libvirt's answer must do. */
    if (!host->config && event->probed.libvirt_answers) {
        power_settle(controller, host, POWER_ON,
                     power_test_of(power->operation)->test
                         ? "it is on again, but left the configuration during the test"
                         : NULL);
        return;
    }
    if (is_back(controller, host, event)) {
        finish_starting(controller, host);
        return;
    }

    /* A magic packet may be lost, and a BMC ignores "on" while the host is still going down. */
    if (event->probed.reading != POWER_READING_ON && controller->now.ms >= power->resend_ms &&
        power->operation && gate_check(controller, GATE_COMMAND, NULL)) {
        operation_command(controller, power->operation, COMMAND_POWER_ON)->fence_path =
            g_strdup(host->recovery.cut_by);
        power->resend_ms = controller->now.ms + power_resend_gap_ms(controller);
    }
    power_probe_in(controller, host, probe_gap_ms(controller));
}

void power_take_probe(Controller *controller, const Event *event)
{
    static void (*const on_probe[POWER_STATE_COUNT])(Controller *, InventoryHost *,
                                                     const Event *) = {
        [POWER_ON] = probed_on,
        [POWER_STOPPING] = probed_stopping,
        [POWER_OFF] = probed_off,
        [POWER_STARTING] = probed_starting,
    };
    InventoryHost *host = g_hash_table_lookup(controller->hosts_by_name, event->probed.host);

    if (!host || !config_of(host) || event->id == 0 || host->power.probe_id != event->id)
        return;
    host->power.probe_id = 0;
    power_alarms_note_probe(controller, host, event);
    on_probe[host->power.state](controller, host, event);
}
