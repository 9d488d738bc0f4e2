#include "control/interface/status.h"

#include <inttypes.h>

#include "control/inventory/fence_devices.h"
#include "control/inventory/host.h"
#include "control/inventory/power_limits.h"
#include "control/inventory/protection.h"
#include "control/inventory/snapshot.h"
#include "control/inventory/vm.h"
#include "control/inventory/vm_sums.h"
#include "control/monitor/definitions.h"
#include "control/monitor/duplicates.h"
#include "control/monitor/energy.h"
#include "control/monitor/held_snapshots.h"
#include "control/monitor/leftovers.h"
#include "control/monitor/power_alarms.h"
#include "control/monitor/suspects.h"
#include "control/monitor/unresponsive.h"
#include "control/queue/batch.h"
#include "model/hugepages.h"

const ControlConfig *controller_config(const Controller *controller)
{
    return controller->config;
}

static double share(double used, double capacity)
{
    return capacity > 0 ? used / capacity : 0;
}

/* Until this is called, a host's `load` is in threads and bytes. */
static void finish_load(const Controller *controller, HostStatus *entry)
{
    const HostSpec *spec = entry->spec;
    double overcommit = controller->settings->memory_overcommit;
    HostLoad *load = &entry->load;

    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        double capacity =
            r == RESOURCE_MEMORY ? (double)host_ordinary_bytes(spec) : resources[r].capacity(spec);

        load->of[r] = entry->state == HOST_OFF ? 0 : share(load->of[r], capacity);
    }
    load->allocated = share(load->allocated, (double)host_allocatable_bytes(spec, overcommit));
}

static char *stay_note(const Controller *controller, const InventoryHost *host, int64_t now_ms)
{
    int64_t hold_ms = controller->settings->power.hold_ms;

    if (!host->spec->can_power && !host->recovery.fenced)
        return NULL;
    if (host->power.state == POWER_OFF)
        return power_limits_why_stay_off(controller, host, CAUSE_ENERGY, now_ms);
    if (host->power.state != POWER_ON)
        return NULL;
    if (host->surplus_since_ms != NEVER && now_ms - host->surplus_since_ms < hold_ms) {
        return g_strdup_printf("it has been surplus for %s, less than power.hold of %s",
                               units_duration(now_ms - host->surplus_since_ms).text,
                               units_duration(hold_ms).text);
    }
    return power_limits_why_stay_on(controller, host, CAUSE_ENERGY, false, now_ms);
}

static HostStatus host_status(const Controller *controller, const InventoryHost *host,
                              int64_t now_ms)
{
    HostStatus status = {
        .spec = host->spec,
        .thresholds = host->thresholds,
        .state = host_current_state(host, now_ms),
        .power = host->power.state,
        .drained = host_is_drained(host),
        .drain_reason = host->drain_reason,
        .fenced = host->recovery.fenced,
        .suspect = host->recovery.suspect,
        .wake_proved = host->spec->can_power && power_limits_wake_is_proved(controller, host),
        .report_age_ms = host->reported_ms == LONG_AGO ? -1 : MAX(now_ms - host->reported_ms, 0),
        .watts = energy_host_watts(host, now_ms),
        .stay_note = stay_note(controller, host, now_ms),
    };

    status.warming = (status.state == HOST_UP || status.state == HOST_MAINTENANCE) &&
                     host_is_warming(host, controller->settings);
    status.load.of[RESOURCE_CPU] = window_mean(&host->window, METRIC_CPU, 0);
    status.load.of[RESOURCE_MEMORY] = window_mean(&host->window, METRIC_MEMORY, 0);
    return status;
}

/* Takes over `text`, which may be NULL. */
static void add_alarm(GPtrArray *alarms, char *text)
{
    if (text)
        g_ptr_array_add(alarms, text);
}

static void add_vm_alarms(const Controller *controller, const InventoryVm *vm, GPtrArray *alarms)
{
    const InventoryHost *paused_on = vm->paused_by_id != 0 ? vm_paused_on(vm) : NULL;

    unresponsive_list_alarms(vm, alarms);
    duplicates_list_copies(vm, alarms);
    add_alarm(alarms, definitions_describe_alarm(controller, vm));
    if (paused_on) {
        g_ptr_array_add(
            alarms,
            g_strdup_printf(
                "#%" PRId64
                " left %s paused on %s; resume it, or destroy that copy if it runs elsewhere",
                vm->paused_by_id, vm->spec->name, paused_on->name));
    }
}

static const VmSums *sum_vms(const Controller *controller, InventoryHost *host, int64_t now_ms,
                             GPtrArray *alarms)
{
    if (host->vm_sums.current)
        return &host->vm_sums;
    vm_sums_update(host, now_ms);
    for (guint i = 0; i < host->vms->len; i++) {
        const InventoryVm *vm = host->vms->pdata[i];

        if (g_array_index(vm->observations, Observation, 0).host == host)
            add_vm_alarms(controller, vm, alarms);
    }
    return &host->vm_sums;
}

static void count_protected(const Controller *controller, const InventoryHost *host, Status *status)
{
    if (!protection_is_wanted(controller, host))
        return;

    g_autofree char *why_not = fence_devices_why_not(controller, host);
    int count = why_not ? 0 : host->vm_sums.restartable_count;

    status->protected_vms += count;
    status->unprotected_vms += host->vm_sums.active_count - count;
}

static void add_host_alarms(const Controller *controller, const InventoryHost *host, int64_t now_ms,
                            GPtrArray *alarms)
{
    power_alarms_list(controller, host, now_ms, alarms);
    add_alarm(alarms, g_strdup(host->recovery.alarm));
    add_alarm(alarms, g_strdup(host->recovery.failure));
    add_alarm(alarms, suspects_describe_alarm(controller, host, now_ms));
}

static void add_vms(const Controller *controller, int64_t now_ms, Status *status)
{
    for (guint i = 0; i < status->hosts->len; i++) {
        HostStatus *entry = &g_array_index(status->hosts, HostStatus, i);
        InventoryHost *host = controller->hosts->pdata[i];
        const VmSums *sums = sum_vms(controller, host, now_ms, status->alarms);

        entry->active_vms = sums->active_count;
        entry->stopped_vms = sums->stopped_count;
        entry->load.allocated = sums->load.allocated;
        for (Resource r = 0; r < RESOURCE_COUNT; r++)
            entry->load.of[r] += sums->load.of[r];
        finish_load(controller, entry);
        count_protected(controller, host, status);
    }
}

static void add_operation_alarms(const Controller *controller, GPtrArray *alarms)
{
    for (guint i = 0; i < controller->running->len; i++) {
        const Operation *op = controller->running->pdata[i];

        if (op->driver->describe_alarm)
            add_alarm(alarms, op->driver->describe_alarm(controller, op));
    }
}

static void clear_host_status(void *data)
{
    g_free(((HostStatus *)data)->stay_note);
}

Status *controller_status(const Controller *controller, Instant now)
{
    const Energy *energy = &controller->energy;
    double unmetered_s = (double)(now.ms - energy->metered_ms) / SECOND_MS;
    Status *status = g_new(Status, 1);

    *status = (Status){
        .mode = controller->config->mode,
        .paused = controller->paused,
        .pause_reason = controller->pause_reason,
        .quiet = control_config_is_quiet(controller->config, now.wall_ms, now.utc_offset_s),
        .hold = gate_hold(controller),
        .alarms = g_ptr_array_new_with_free_func(g_free),
        .hosts = g_array_sized_new(false, false, sizeof(HostStatus), controller->hosts->len),
        .used_joules = energy->used_joules + energy->watts * unmetered_s,
        .saved_joules = energy->saved_joules + energy->saved_watts * unmetered_s,
    };
    g_array_set_clear_func(status->hosts, clear_host_status);
    for (guint i = 0; i < controller->hosts->len; i++) {
        HostStatus entry = host_status(controller, controller->hosts->pdata[i], now.ms);

        status->watts += entry.watts;
        if (entry.power == POWER_OFF && !entry.fenced)
            status->saved_watts += host_watts(entry.spec, 0);
        g_array_append_val(status->hosts, entry);
        add_host_alarms(controller, controller->hosts->pdata[i], now.ms, status->alarms);
    }
    add_vms(controller, now.ms, status);
    duplicates_list_conflicts(controller, status->alarms);
    add_operation_alarms(controller, status->alarms);
    leftovers_list_alarms(controller, status->alarms);
    held_snapshots_list_alarms(controller, status->alarms);
    return status;
}

Snapshot *controller_snapshot(const Controller *controller, Instant now)
{
    return snapshot_for_planning(controller, now);
}

const PlanSummary *controller_plan(const Controller *controller)
{
    return controller->planning.latest;
}

GPtrArray *controller_operations(const Controller *controller)
{
    GPtrArray *operations = g_ptr_array_new();

    for (guint i = 0; i < controller->batches->len; i++) {
        const Batch *batch = controller->batches->pdata[i];

        if (batch_is_proposal(batch) && !batch->wanted)
            continue;
        for (guint j = 0; j < batch->operations->len; j++) {
            Operation *op = batch->operations->pdata[j];

            if (!stage_is_final(op->info.stage))
                g_ptr_array_add(operations, &op->info);
        }
    }
    return operations;
}

GPtrArray *controller_requests(const Controller *controller)
{
    GPtrArray *requests = g_ptr_array_sized_new(controller->start_requests->len);

    for (guint i = 0; i < controller->start_requests->len; i++)
        g_ptr_array_add(requests, &((StartRequest *)controller->start_requests->pdata[i])->info);
    return requests;
}
