#include "control/maintenance_host.h"

#include "control/drain_requests.h"
#include "control/inventory/host.h"
#include "control/inventory/snapshot.h"
#include "control/inventory/vm.h"
#include "control/ops/start_defined.h"
#include "control/orders.h"
#include "control/queue/batch.h"
#include "control/requests.h"
#include "control/state/persist.h"

/*
 * A command may return before the reboot that it asked for. So without a new boot id, a host counts
 * as back only if it still reports this many intervals later. At the default interval that outlasts
 * the minute for which `shutdown -r` waits.
 */
#define SETTLE_REPORTS 7

void maintenance_host_enter(Controller *controller, InventoryHost *host, MaintainStage stage)
{
    HostMaintenance *own = &host->maintenance;

    own->stage = stage;
    own->failed = false;
    own->since_ms = controller->now.ms;
    own->empty_ms = NEVER;
    g_clear_pointer(&own->detail, g_free);
    if (!maintenance_is_in_progress(own))
        g_clear_pointer(&own->boot_id, g_free);
    persist_mark_host(controller, host);
}

/* Takes over `text`, which may be NULL. */
static void set_detail(InventoryHost *host, char *text)
{
    g_free(host->maintenance.detail);
    host->maintenance.detail = text;
}

/* Takes over `why`. */
static void fail(Controller *controller, InventoryHost *host, char *why)
{
    set_detail(host, why);
    host->maintenance.failed = true;
    persist_mark_host(controller, host);
}

static bool set_drain(Controller *controller, const Event *event, G_GNUC_UNUSED GError **error)
{
    request_set_drain(controller, inventory_find_host(controller, event->request.host, NULL),
                      event->type == EVENT_DRAIN ? &event->request : NULL);
    discard_plan(controller);
    return true;
}

static const char *drain_reason(const MaintenanceInfo *info)
{
    return info->reason ? info->reason : "rolling maintenance";
}

/* The history shows each drain and undrain as an order of the maintenance's user. */
static void order_drain(Controller *controller, const InventoryHost *host, Event event)
{
    const MaintenanceInfo *info = &controller->maintenance.info;
    const char *kind = event.type == EVENT_DRAIN ? "drain" : "undrain";
    g_autofree char *summary = g_strjoin(" ", kind, host->name, NULL);
    Order order = {.kind = kind,
                   .summary = summary,
                   .user = info->user,
                   .reason = drain_reason(info),
                   .hosts = (const char *[]){host->name, NULL}};

    event.request.host = host->name;
    event.order = host->drained == (event.type == EVENT_DRAIN) ? NULL : &order;
    orders_carry_out(controller, &event, set_drain, NULL);
}

static void drain(Controller *controller, InventoryHost *host)
{
    const MaintenanceInfo *info = &controller->maintenance.info;
    bool owns = !host->drained || host->maintenance.owns_drain;
    OperatorRequest request = {
        .reason = owns ? drain_reason(info) : NULL,
        .with_stopped = info->options.with_stopped || (!owns && host->drain_stopped),
        .copy_storage = info->options.copy_storage || (!owns && host->drain_copies),
    };

    order_drain(controller, host, (Event){.type = EVENT_DRAIN, .request = request});
    host->maintenance.owns_drain = owns;
    maintenance_host_enter(controller, host, MAINTAIN_DRAINING);
}

static void release(Controller *controller, InventoryHost *host, MaintainStage stage)
{
    if (host->maintenance.owns_drain)
        order_drain(controller, host, (Event){.type = EVENT_UNDRAIN});
    maintenance_host_enter(controller, host, stage);
    controller->maintenance.retry_ms = LONG_AGO;
    discard_plan(controller);
}

void maintenance_host_take(Controller *controller, InventoryHost *host)
{
    g_autoptr(GError) error = NULL;

    drain(controller, host);
    if (host->power.state == POWER_OFF &&
        !request_power_on(controller, &(Event){.request.host = host->name}, &error))
        fail(controller, host, g_strdup(error->message));
}

void maintenance_host_put_back(Controller *controller, InventoryHost *host)
{
    if (host->maintenance.boot_id)
        fail(controller, host, g_strdup("its command was not repeated, since another host failed"));
    else
        release(controller, host, MAINTAIN_PENDING);
}

static bool has_booted(const InventoryHost *host)
{
    return strings_known_to_differ(host->maintenance.boot_id, host_boot_id(host));
}

void maintenance_host_repeat(Controller *controller, InventoryHost *host)
{
    const HostMaintenance *own = &host->maintenance;

    /* Its command ended the client by rebooting the client's own machine, and would do so again. */
    bool ran = own->stage == MAINTAIN_EXEC && !own->failed && has_booted(host) &&
               host_own_service(controller, host);

    if (own->stage >= MAINTAIN_REPORTING || ran)
        maintenance_host_enter(controller, host, MAINTAIN_REPORTING);
    else
        drain(controller, host);
}

static bool is_reporting(const Controller *controller, const InventoryHost *host)
{
    return host_current_state(host, controller->now.ms) == HOST_MAINTENANCE;
}

static void await_report(Controller *controller, InventoryHost *host, const char *what)
{
    int64_t timeout_ms = controller->maintenance.info.options.timeout_ms;

    if (controller->now.ms - host->maintenance.since_ms < timeout_ms)
        set_detail(host, g_strdup_printf("waiting for it to %s", what));
    else
        fail(controller, host,
             g_strdup_printf("it did not %s within %s", what, units_duration(timeout_ms).text));
}

static bool has_open_operation(const Controller *controller, const InventoryHost *host)
{
    for (guint i = 0; i < controller->batches->len; i++) {
        const Batch *batch = controller->batches->pdata[i];

        for (guint j = 0; batch->committed && j < batch->operations->len; j++) {
            const Operation *op = batch->operations->pdata[j];

            if (!stage_is_final(op->info.stage) && (op->from == host || op->to == host))
                return true;
        }
    }
    return false;
}

static bool has_vms_to_move(const Controller *controller, const InventoryHost *host)
{
    for (guint i = 0; i < host->vms->len; i++) {
        const InventoryVm *vm = host->vms->pdata[i];

        if (vm_observation(vm, host)->state != VM_STOPPED ||
            controller->maintenance.info.options.with_stopped ||
            (vm->protection && vm->protection->due))
            return true;
    }
    return false;
}

/* Returns whether the move was queued. One that has failed is not tried towards that host again. */
static bool move_definition(Controller *controller, InventoryVm *vm)
{
    g_autoptr(Snapshot) snapshot = snapshot_for_planning(controller, controller->now);
    g_autoptr(Plan) plan = vm->slot == NO_VM ? NULL
                                             : planner_move(snapshot, controller->config->policy,
                                                            vm->slot, NO_HOST, NULL);

    if (!plan)
        return false;

    Batch *batch = batch_new();
    Operation *op =
        batch_add_action(controller, batch, &g_array_index(plan->actions, Action, 0), snapshot);

    replace_text(&op->info.reason,
                 "it is stopped and has autostart, so a reboot in the maintenance would start it");
    return request_carry_out(controller, batch, NULL);
}

bool maintenance_host_check_definitions(const Controller *controller, const InventoryHost *host,
                                        GError **error)
{
    for (guint i = 0; i < host->vms->len; i++) {
        const InventoryVm *vm = host->vms->pdata[i];
        const Observation *seen = vm_observation(vm, host);

        if (seen->state != VM_STOPPED || !seen->autostart || vm->operation)
            continue;
        if (vm->observations->len > 1)
            return error_set(error, ERROR_REFUSED,
                             "%s has a second definition of %s with autostart, so a reboot could "
                             "run that VM twice; undefine it there",
                             host->name, vm->spec->name);
        if (!start_defined_check_conflicts(controller, vm, host, error)) {
            g_prefix_error(error, "a reboot of %s would start %s, which has autostart, but ",
                           host->name, vm->spec->name);
            return false;
        }
    }
    return true;
}

/*
 * A reboot starts the stopped VMs that have autostart, so their definitions leave first. One that
 * cannot leave stays: it was usually shut down for this maintenance, and is meant to come back.
 */
static bool clear_autostart(Controller *controller, InventoryHost *host)
{
    g_autoptr(GError) error = NULL;
    bool moves = false;

    if (!maintenance_host_check_definitions(controller, host, &error)) {
        fail(controller, host, g_strdup(error->message));
        return false;
    }
    for (guint i = 0; i < host->vms->len; i++) {
        InventoryVm *vm = host->vms->pdata[i];

        moves |= vm_observation(vm, host)->autostart && move_definition(controller, vm);
    }
    return !moves;
}

/*
 * The report that shows the host empty must have been sampled after the last VM left, and must have
 * come since the client last asked, which leaves little time for a VM to be started by hand.
 */
static void await_empty(Controller *controller, InventoryHost *host)
{
    HostMaintenance *own = &host->maintenance;
    bool is_fresh = host->reported_ms > own->report_ms;
    g_autoptr(GError) refusal = NULL;

    own->report_ms = host->reported_ms;
    if (!is_reporting(controller, host)) {
        own->empty_ms = NEVER;
        await_report(controller, host, "report");
        return;
    }
    own->since_ms = controller->now.ms;
    set_detail(host, NULL);
    if (has_vms_to_move(controller, host) || has_open_operation(controller, host)) {
        own->empty_ms = NEVER;
        return;
    }
    if (!gate_check(controller, GATE_BEGIN_PLANNED, &refusal)) {
        set_detail(host, g_strdup(refusal->message));
        return;
    }
    own->empty_ms = MIN(own->empty_ms, controller->now.ms);
    if (host->reported_ms <= own->empty_ms || !is_fresh || !clear_autostart(controller, host))
        return;
    maintenance_host_enter(controller, host, MAINTAIN_EXEC);
    replace_text(&own->boot_id, host_boot_id(host) ? host_boot_id(host) : "");
}

/* After a reboot, a VM with autostart is expected. */
static void watch_for_vms(Controller *controller, InventoryHost *host)
{
    if (host->maintenance.detail || has_booted(host) || !host_has_active_vms(host))
        return;
    set_detail(host, g_strdup("a VM has been started on it while its command runs"));
    effects_notice(controller->effects, LEVEL_ERROR, "alarm", host->name, NULL,
                   "a VM has been started on %s while a maintenance command runs there; placerd "
                   "moves it away if it can",
                   host->name);
}

static void await_return(Controller *controller, InventoryHost *host)
{
    const MaintenanceOptions *options = &controller->maintenance.info.options;
    int64_t settle_ms = has_booted(host) ? 0 : SETTLE_REPORTS * host->report_interval_ms;

    if (options->reboot && !has_booted(host))
        await_report(controller, host, "reboot");
    else if (!is_reporting(controller, host))
        await_report(controller, host, "report again");
    else if (host->reported_ms <= host->maintenance.since_ms + settle_ms)
        set_detail(host, settle_ms == 0
                             ? NULL
                             : g_strdup_printf("waiting %s, in case it is about to reboot",
                                               units_duration(settle_ms).text));
    else if (options->health)
        maintenance_host_enter(controller, host, MAINTAIN_HEALTH);
    else
        release(controller, host, MAINTAIN_DONE);
}

void maintenance_host_advance(Controller *controller, InventoryHost *host, bool running)
{
    MaintainStage stage = host->maintenance.stage;

    if (stage == MAINTAIN_DRAINING)
        await_empty(controller, host);
    else if (stage == MAINTAIN_REPORTING)
        await_return(controller, host);
    else if (!running) /* The last answer never reached the client, and is out of date now. */
        maintenance_host_repeat(controller, host);
    else if (stage == MAINTAIN_EXEC)
        watch_for_vms(controller, host);
}

void maintenance_host_take_outcome(Controller *controller, InventoryHost *host, const char *failure)
{
    const HostMaintenance *own = &host->maintenance;

    if (!maintenance_is_in_progress(own) || own->failed)
        return;
    if (failure)
        fail(controller, host, g_strdup(failure));
    else if (own->stage == MAINTAIN_HEALTH && is_reporting(controller, host))
        release(controller, host, MAINTAIN_DONE);
    else if (own->stage == MAINTAIN_HEALTH || own->stage == MAINTAIN_EXEC)
        maintenance_host_enter(controller, host, MAINTAIN_REPORTING);
}
