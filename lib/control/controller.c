/*
 * Hands each event to the module that handles it. state/state.h describes what the modules share.
 */
#include "control/interface/controller.h"

#include "control/clock_jump.h"
#include "control/drain_requests.h"
#include "control/inventory/disk_copies.h"
#include "control/inventory/fence_devices.h"
#include "control/inventory/host.h"
#include "control/inventory/last_seen.h"
#include "control/inventory/protection.h"
#include "control/inventory/snapshot.h"
#include "control/inventory/vm.h"
#include "control/maintenance.h"
#include "control/monitor/definitions.h"
#include "control/monitor/duplicates.h"
#include "control/monitor/heartbeat.h"
#include "control/monitor/held_snapshots.h"
#include "control/monitor/leftovers.h"
#include "control/monitor/manual_moves.h"
#include "control/monitor/reports.h"
#include "control/monitor/suspects.h"
#include "control/monitor/vm_checks.h"
#include "control/ops/power.h"
#include "control/ops/table.h"
#include "control/orders.h"
#include "control/queue/admission.h"
#include "control/queue/batch.h"
#include "control/queue/running.h"
#include "control/recovery_requests.h"
#include "control/requests.h"
#include "control/restore.h"
#include "control/scheduler/executor.h"
#include "control/scheduler/planning.h"
#include "control/scheduler/proposals.h"
#include "control/scheduler/recoveries.h"
#include "control/start_request.h"
#include "control/state/persist.h"

#define STARTUP_GRACE_MS MINUTE_MS
#define TAKEOVER_LOOK_MS 250
#define MAX_CHECKPOINT_FORECASTS 5000 /* Storing more would delay a stop. */

/* A host that has left the configuration no longer reports, so nothing is known of its VMs. */
static void forget_reports(Controller *controller, InventoryHost *host)
{
    while (host->vms->len > 0)
        vm_drop_observation(controller, host->vms->pdata[0], host);
    host->vms_known = false;
    persist_mark_host_vms(controller, host);
    host->reported_ms = LONG_AGO;
    host->silent_since_ms = NEVER;
}

static void set_config(Controller *controller, ControlConfig *config)
{
    g_autoptr(ControlConfig) before = controller->config;
    g_autoptr(GPtrArray) hosts_before = g_ptr_array_ref(controller->hosts);

    controller->config = control_config_ref(config);
    controller->settings = config->settings;
    controller->inventory_changed = true;
    inventory_configure_hosts(controller);
    for (guint i = 0; i < hosts_before->len; i++) {
        InventoryHost *host = hosts_before->pdata[i];

        if (!host->config)
            forget_reports(controller, host);
    }
    protection_observe_all(controller);
}

Controller *controller_new(ControlConfig *config, Instant now)
{
    Controller *controller = g_new(Controller, 1);

    *controller = (Controller){
        .drivers = operation_drivers,
        .now = now,
        .deadline_ms = now.ms,
        .hosts = g_ptr_array_new(),
        .hosts_by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
                                               (GDestroyNotify)inventory_free_host),
        .vms = g_ptr_array_new(),
        .vms_by_key =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)inventory_free_vm),
        .batches = g_ptr_array_new_with_free_func((GDestroyNotify)batch_free),
        .running = g_ptr_array_new(),
        .start_requests = g_ptr_array_new_with_free_func((GDestroyNotify)admission_free_request),
        .disk_copies = g_ptr_array_new_with_free_func((GDestroyNotify)disk_copy_free),
        .snapshot_holders = g_ptr_array_new(),
        .conflicts = duplicates_conflict_array_new(),
        .changed_hosts = g_ptr_array_new(),
        .report_times_stored_ms = now.ms,
        .planning = {.began_ms = LONG_AGO,
                     .due_ms = now.ms,
                     .pass_ms = LONG_AGO,
                     .logged = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)},
        .turnover = turnover_meter_new(now.ms),
        .energy = {.metered_ms = now.ms, .stored_ms = now.ms},
        .next_heartbeat_check_ms = NEVER,
        .started_ms = now.ms,
        .last_fence_ms = LONG_AGO,
        .last_start_ms = LONG_AGO,
        .startup_grace_until_ms = now.ms + STARTUP_GRACE_MS,
        .stored_offset_ms = now.wall_ms - now.ms,
        .unsaved_hosts = g_ptr_array_new(),
        .unsaved_vms = g_ptr_array_new(),
    };
    set_config(controller, config);
    return controller;
}

void controller_free(Controller *controller)
{
    g_ptr_array_unref(controller->running);
    g_ptr_array_unref(controller->batches);
    g_ptr_array_unref(controller->start_requests);
    g_ptr_array_unref(controller->disk_copies);
    g_ptr_array_unref(controller->snapshot_holders);
    g_ptr_array_unref(controller->vms);
    g_hash_table_unref(controller->vms_by_key);
    g_ptr_array_unref(controller->hosts);
    g_hash_table_unref(controller->hosts_by_name);
    g_ptr_array_unref(controller->conflicts);
    g_ptr_array_unref(controller->changed_hosts);
    g_ptr_array_unref(controller->unsaved_hosts);
    g_ptr_array_unref(controller->unsaved_vms);
    g_clear_pointer(&controller->planning.capture, capture_free);
    g_clear_pointer(&controller->planning.latest, plan_summary_free);
    g_hash_table_unref(controller->planning.logged);
    turnover_meter_free(controller->turnover);
    for (Hold hold = 0; hold < HOLD_COUNT; hold++)
        g_free(controller->holds[hold]);
    g_strfreev(controller->daemon_machine_ids);
    g_free(controller->partition);
    g_free(controller->pause_reason);
    maintenance_info_clear(&controller->maintenance.info);
    control_config_unref(controller->config);
    g_free(controller);
}

static void set_hold(Controller *controller, Hold hold, const char *why)
{
    if (g_strcmp0(why, controller->holds[hold]) == 0)
        return;
    replace_text(&controller->holds[hold], why);
    discard_plan(controller);
}

/* Only the last leader saw how its migrations ended, so a new leader waits for fresh reports. */
static void check_takeover(Controller *controller)
{
    bool waits = heartbeat_awaits_reports(controller, controller->takeover_ms);

    set_hold(controller, HOLD_TAKEOVER,
             waits ? "this placerd has just taken over, and waits for each host's next report"
                   : NULL);
    if (waits)
        controller_wake_at(controller, controller->now.ms + TAKEOVER_LOOK_MS);
}

static void tick(Controller *controller)
{
    controller->deadline_ms = NEVER;
    if (controller->holds[HOLD_TAKEOVER])
        check_takeover(controller);
    if (controller_is_due(controller, controller->next_heartbeat_check_ms))
        heartbeat_check(controller);
    if (gate_check(controller, GATE_LEAD, NULL)) {
        leftovers_tick(controller);
        held_snapshots_tick(controller);
        running_tick(controller);
        power_tick(controller);
        suspects_tick(controller);
        recoveries_tick(controller);
        maintenance_tick(controller);
        /* A snapshot would miss an operation that began after its VM was read. */
        if (!controller->planning.capture)
            executor_tick(controller);
        admission_tick(controller);
    }
    planning_tick(controller);
}

static void drop_all_queued(Controller *controller, const char *why)
{
    proposals_expire_all(controller, why);
    for (guint i = 0; i < controller->batches->len; i++)
        batch_drop(controller, controller->batches->pdata[i], STAGE_DROPPED, why);
}

static void configure(Controller *controller, ControlConfig *config)
{
    if (config->mode != controller->config->mode) {
        g_autofree char *why = g_strdup_printf("the mode is now %s", mode_names[config->mode]);

        drop_all_queued(controller, why);
    }
    set_config(controller, config);
    discard_plan(controller);
}

/* Forecasts are stored hourly in any case, so those that are left out lose an hour at most. */
static void checkpoint(Controller *controller)
{
    for (guint i = 0; i < MIN(controller->vms->len, MAX_CHECKPOINT_FORECASTS); i++)
        persist_save_forecast(controller, controller->vms->pdata[i]);
    controller->unsaved = controller->report_times_due = true;
}

static void take_hold(Controller *controller, const Event *event)
{
    set_hold(controller, event->hold.kind, event->hold.reason);
    if (event->hold.kind == HOLD_STANDBY && !event->hold.reason) {
        g_strfreev(controller->daemon_machine_ids);
        controller->daemon_machine_ids = g_strdupv(event->hold.machine_ids);
        controller->takeover_ms = event->hold.changed_ms;
        check_takeover(controller);
    } else if (event->hold.kind == HOLD_STANDBY) {
        manual_moves_forget(controller);
    }
}

static void take_report(Controller *controller, const Event *event)
{
    InventoryHost *host = reports_take(controller, event->reported.host, event->reported.report);

    if (!host || !gate_check(controller, GATE_LEAD, NULL))
        return;
    power_take_report(controller, host);
    fence_devices_take_report(controller, host);
    definitions_take_report(controller, host);

    /* Restarts wait for each host's first report after a fence. */
    if (controller->now.ms < controller->last_fence_ms + host_heartbeat_timeout_ms(host))
        replan_soon(controller);
    /* So may the start of a VM that has just stopped. */
    if (controller->now.ms < controller->last_start_ms + host_heartbeat_timeout_ms(host)) {
        controller->executor_due = true;
        controller_wake_at(controller, controller->now.ms);
    }
}

static void take_stale(Controller *controller, const Event *event)
{
    InventoryHost *host = g_hash_table_lookup(controller->hosts_by_name, event->reported.host);

    if (host)
        host->recovery.heard_ms = controller->now.ms;
}

static void take_dirty_rate(Controller *controller, const Event *event)
{
    InventoryVm *vm = g_hash_table_lookup(controller->vms_by_key, event->measured.vm);

    if (!vm)
        return;
    vm->dirty_bytes_per_s = event->measured.dirty_bytes_per_s;
    vm->measured_ms = controller->now.ms;
    controller->planning.dirty = true;
}

static void take_answer(Controller *controller, const Event *event)
{
    if (!gate_check(controller, GATE_LEAD, NULL))
        return;
    if (event->type == EVENT_PROBED)
        power_take_probe(controller, event);
    else if (event->type == EVENT_PINGED)
        suspects_take_ping(controller, event);
    else if (event->type == EVENT_FENCE_READ)
        fence_devices_take_reading(controller, event);
    else if (event->type == EVENT_PROTECTED)
        definitions_take_answer(controller, event);
    leftovers_take_answer(controller, event);
    if (event->type == EVENT_RESULT)
        held_snapshots_take_answer(controller, event);
    running_take_answer(controller, event);
}

static bool take_submission(Controller *controller, const Event *event, GError **error)
{
    return gate_check(controller, GATE_SUBMIT, error) &&
           admission_submit(controller, event->submission, error);
}

static bool take_withdrawal(Controller *controller, const Event *event, GError **error)
{
    return admission_withdraw(controller, event->id, event->request.vm, error);
}

static bool take_request(Controller *controller, const Event *event, GError **error)
{
    static const OrderHandler handlers[EVENT_COUNT] = {
        [EVENT_DRAIN] = request_drain,
        [EVENT_UNDRAIN] = request_undrain,
        [EVENT_PAUSE] = request_pause,
        [EVENT_RESUME] = request_resume,
        [EVENT_APPROVE] = request_approve,
        [EVENT_REJECT] = request_reject,
        [EVENT_MIGRATE] = request_migrate,
        [EVENT_CANCEL] = request_cancel,
        [EVENT_POWER_ON] = request_power_on,
        [EVENT_POWER_OFF] = request_power_off,
        [EVENT_POWER_TEST] = request_power_off,
        [EVENT_SUBMIT] = take_submission,
        [EVENT_WITHDRAW] = take_withdrawal,
        [EVENT_RECOVER] = request_recover,
        [EVENT_FENCE_TEST] = request_fence_test,
        [EVENT_RECORD_ORDER] = orders_take_outcome,
        [EVENT_START] = request_start,
        [EVENT_DISCARD_SNAPSHOTS] = held_snapshots_discard,
        [EVENT_MAINTAIN] = maintenance_begin,
        [EVENT_MAINTAIN_CANCEL] = maintenance_cancel,
        [EVENT_MAINTAIN_STEP] = maintenance_step,
    };

    return maintenance_allows(controller, event, error) &&
           handlers[event->type](controller, event, error);
}

static bool dispatch(Controller *controller, const Event *event, GError **error)
{
    switch (event->type) {
    case EVENT_TICK:
        tick(controller);
        break;
    case EVENT_CONFIGURE:
        configure(controller, event->config);
        break;
    case EVENT_RESTORE:
        return restore_records(controller, event->records, error);
    case EVENT_CHECKPOINT:
        checkpoint(controller);
        break;
    case EVENT_HOLD:
        take_hold(controller, event);
        break;
    case EVENT_REPORT:
        take_report(controller, event);
        break;
    case EVENT_STALE:
        take_stale(controller, event);
        break;
    case EVENT_PLANNED:
        planning_take(controller, event);
        break;
    case EVENT_RESULT:
    case EVENT_PROGRESS:
    case EVENT_INSPECTED:
    case EVENT_PROBED:
    case EVENT_PINGED:
    case EVENT_FENCE_READ:
    case EVENT_PROTECTED:
    case EVENT_VOLUME:
        take_answer(controller, event);
        break;
    case EVENT_CHECKED:
        vm_checks_take(controller, event);
        break;
    case EVENT_MEASURED:
        take_dirty_rate(controller, event);
        break;
    default:
        return gate_check(controller, GATE_LEAD, error) &&
               orders_carry_out(controller, event, take_request, error);
    }
    return true;
}

bool controller_step(Controller *controller, const Event *event, Effects *effects, GError **error)
{
    controller->now = event->at;
    controller->effects = effects;

    bool taken = dispatch(controller, event, error);

    clock_jump_check(controller);
    persist_flush(controller);
    last_seen_flush(controller);
    effects->deadline_ms = controller->deadline_ms;
    controller->effects = NULL;
    return taken;
}
