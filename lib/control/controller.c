/* Hands each event to the module that it concerns. state.h describes what they share. */
#include "control/controller.h"

#include "control/inventory/host.h"
#include "control/inventory/last_seen.h"
#include "control/inventory/vm.h"
#include "control/monitor/duplicates.h"
#include "control/monitor/reports.h"
#include "control/monitor/watch.h"
#include "control/ops/power.h"
#include "control/ops/transfer.h"
#include "control/queue/admission.h"
#include "control/queue/operation.h"
#include "control/requests.h"
#include "control/restore.h"
#include "control/scheduler/executor.h"
#include "control/scheduler/planning.h"
#include "control/scheduler/proposals.h"
#include "control/state/persist.h"

#define MUSTER_MS MINUTE_MS
#define TAKEOVER_LOOK_MS 250

static void set_config(Controller *controller, ControlConfig *config)
{
    g_autoptr(ControlConfig) before = controller->config;

    controller->config = control_config_ref(config);
    controller->settings = config->settings;
    controller->inventory_changed = true;
    node_configure_all(controller);
}

Controller *controller_new(ControlConfig *config, Instant now)
{
    Controller *controller = g_new(Controller, 1);

    *controller = (Controller){
        .now = now,
        .deadline_ms = now.ms,
        .nodes = g_ptr_array_new(),
        .node_index =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)node_free),
        .guests = g_ptr_array_new(),
        .guest_index =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)guest_free),
        .batches = g_ptr_array_new_with_free_func((GDestroyNotify)batch_free),
        .active = g_ptr_array_new(),
        .tickets = g_ptr_array_new_with_free_func((GDestroyNotify)ticket_free),
        .conflicts = duplicates_conflict_array_new(),
        .changed_nodes = g_ptr_array_new(),
        .report_times_saved_ms = now.ms,
        .planning = {.began_ms = LONG_AGO,
                     .due_ms = now.ms,
                     .pass_ms = LONG_AGO,
                     .said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)},
        .turnover = turnover_meter_new(now.ms),
        .energy = {.metered_ms = now.ms, .saved_ms = now.ms},
        .watch_ms = NEVER,
        .muster_ms = now.ms + MUSTER_MS,
        .unsaved_nodes = g_ptr_array_new(),
        .unsaved_guests = g_ptr_array_new(),
    };
    set_config(controller, config);
    return controller;
}

void controller_free(Controller *controller)
{
    g_ptr_array_unref(controller->active);
    g_ptr_array_unref(controller->batches);
    g_ptr_array_unref(controller->tickets);
    g_ptr_array_unref(controller->guests);
    g_hash_table_unref(controller->guest_index);
    g_ptr_array_unref(controller->nodes);
    g_hash_table_unref(controller->node_index);
    g_ptr_array_unref(controller->conflicts);
    g_ptr_array_unref(controller->changed_nodes);
    g_ptr_array_unref(controller->unsaved_nodes);
    g_ptr_array_unref(controller->unsaved_guests);
    g_clear_pointer(&controller->planning.latest, plan_unref);
    g_hash_table_unref(controller->planning.said);
    turnover_meter_free(controller->turnover);
    for (Hold hold = 0; hold < HOLD_COUNT; hold++)
        g_free(controller->holds[hold]);
    g_strfreev(controller->daemon_boot_ids);
    g_free(controller->suspicion);
    g_free(controller->pause_reason);
    control_config_unref(controller->config);
    g_free(controller);
}

Command *controller_command(Controller *controller, CommandType type)
{
    Command *command = effects_add_command(controller->effects, type);

    command->id = ++controller->last_command_id;
    return command;
}

const char *controller_hold(const Controller *controller)
{
    for (Hold hold = 0; hold < HOLD_COUNT; hold++) {
        if (controller->holds[hold])
            return controller->holds[hold];
    }
    return controller->suspicion;
}

static void set_hold(Controller *controller, Hold hold, const char *why)
{
    if (g_strcmp0(why, controller->holds[hold]) == 0)
        return;
    replace_text(&controller->holds[hold], why);
    planning_start_over(controller);
}

/* Only the last leader was told by libvirt how its moves ended. A new one learns from reports. */
static void judge_takeover(Controller *controller)
{
    bool waits = watch_awaits_reports(controller, controller->inherited_ms);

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
        judge_takeover(controller);
    if (controller_is_due(controller, controller->watch_ms))
        watch_hosts(controller);
    if (!controller->holds[HOLD_STANDBY]) {
        move_tick(controller);
        switching_tick(controller);
        executor_tick(controller);
        admission_tick(controller);
    }
    planning_tick(controller);
}

static void drop_everything_unbegun(Controller *controller, const char *why)
{
    proposals_expire_all(controller, why);
    for (guint i = 0; i < controller->batches->len; i++)
        batch_drop(controller, controller->batches->pdata[i], STAGE_DROPPED, why);
}

static void configure(Controller *controller, ControlConfig *config)
{
    if (config->mode != controller->config->mode) {
        g_autofree char *why = g_strdup_printf("the mode is now %s", mode_name(config->mode));

        drop_everything_unbegun(controller, why);
    }
    set_config(controller, config);
    planning_start_over(controller);
}

static void checkpoint(Controller *controller)
{
    for (guint i = 0; i < controller->guests->len; i++)
        durable_save_forecast(controller, controller->guests->pdata[i]);
    controller->unsaved = controller->report_times_due = true;
}

static void take_hold(Controller *controller, const Event *event)
{
    set_hold(controller, event->hold, event->text);
    if (event->hold == HOLD_STANDBY && !event->text) {
        g_strfreev(controller->daemon_boot_ids);
        controller->daemon_boot_ids = g_strdupv(event->boot_ids);
        controller->inherited_ms = event->changed_ms;
        judge_takeover(controller);
    }
}

static void take_dirty_rate(Controller *controller, const Event *event)
{
    InventoryVm *guest = g_hash_table_lookup(controller->guest_index, event->vm);

    if (!guest)
        return;
    guest->dirty_bytes_per_s = event->dirty_bytes_per_s;
    guest->measured_ms = controller->now.ms;
    controller->planning.news = true;
}

static void take_answer(Controller *controller, const Event *event)
{
    if (controller->holds[HOLD_STANDBY])
        return;
    if (event->type == EVENT_PROBED)
        switching_take_probe(controller, event);
    else if (!move_answer(controller, event) && event->type == EVENT_RESULT)
        switching_take_result(controller, event);
}

static bool take_approval(Controller *controller, const Event *event, GError **error)
{
    if (controller->config->mode == MODE_DRY_RUN)
        return error_set(error, ERROR_REFUSED, "the mode is dry-run, which changes nothing");
    if (controller_hold(controller))
        return error_set(error, ERROR_REFUSED, "%s", controller_hold(controller));
    return proposals_approve(controller, event->id, error);
}

static bool take_rejection(Controller *controller, const Event *event, GError **error)
{
    return proposals_reject(controller, event->id, error);
}

static bool take_submission(Controller *controller, const Event *event, GError **error)
{
    if (controller->holds[HOLD_STORE])
        return error_set(error, ERROR_REFUSED, "%s", controller->holds[HOLD_STORE]);
    return admission_submit(controller, event->submission, error);
}

static bool take_withdrawal(Controller *controller, const Event *event, GError **error)
{
    return admission_withdraw(controller, event->id, event->vm, error);
}

static bool take_request(Controller *controller, const Event *event, GError **error)
{
    static bool (*const handlers[EVENT_COUNT])(Controller *, const Event *, GError **) = {
        [EVENT_DRAIN] = operator_drain,          [EVENT_UNDRAIN] = operator_undrain,
        [EVENT_PAUSE] = operator_pause,          [EVENT_RESUME] = operator_resume,
        [EVENT_APPROVE] = take_approval,         [EVENT_REJECT] = take_rejection,
        [EVENT_MIGRATE] = operator_migrate,      [EVENT_CANCEL] = operator_cancel,
        [EVENT_POWER_ON] = operator_power_on,    [EVENT_POWER_OFF] = operator_power_off,
        [EVENT_POWER_TEST] = operator_power_off, [EVENT_SUBMIT] = take_submission,
        [EVENT_WITHDRAW] = take_withdrawal,
    };

    if (controller->holds[HOLD_STANDBY])
        return error_set(error, ERROR_REFUSED, "%s", controller->holds[HOLD_STANDBY]);
    return handlers[event->type](controller, event, error);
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
        intake_report(controller, event->host, event->report);
        break;
    case EVENT_PLANNED:
        planning_take(controller, event);
        break;
    case EVENT_RESULT:
    case EVENT_PROGRESS:
    case EVENT_INSPECTED:
    case EVENT_PROBED:
        take_answer(controller, event);
        break;
    case EVENT_MEASURED:
        take_dirty_rate(controller, event);
        break;
    default:
        return take_request(controller, event, error);
    }
    return true;
}

bool controller_step(Controller *controller, const Event *event, Effects *effects, GError **error)
{
    controller->now = event->at;
    controller->effects = effects;

    bool taken = dispatch(controller, event, error);

    durable_flush(controller);
    last_seen_flush(controller);
    effects->deadline_ms = controller->deadline_ms;
    controller->effects = NULL;
    return taken;
}
