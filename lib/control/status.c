#include "control/interface/status.h"

#include <inttypes.h>

#include "control/inventory/host.h"
#include "control/inventory/power_limits.h"
#include "control/inventory/snapshot.h"
#include "control/inventory/vm.h"
#include "control/monitor/duplicates.h"
#include "control/monitor/power_alarms.h"
#include "control/monitor/watch.h"
#include "control/ops/transfer_alarm.h"
#include "control/queue/operation.h"
#include "model/hugepages.h"

const ControlConfig *controller_config(const Controller *controller)
{
    return controller->config;
}

static double share(double used, double capacity)
{
    return capacity > 0 ? used / capacity : 0;
}

/* Until finish_load(), a host's `load` is in threads and bytes. */
static void count_guest(const InventoryVm *guest, int64_t now_ms, GArray *hosts)
{
    for (guint i = 0; i < guest->sightings->len; i++) {
        const Observation *sighting = &g_array_index(guest->sightings, Observation, i);
        HostStatus *host = &g_array_index(hosts, HostStatus, sighting->node->index);

        /* In mid-move it counts once, but a second copy or definition counts wherever it is. */
        if ((guest->task || sighting->incoming) &&
            guest_locate(guest, now_ms).host != sighting->node)
            continue;
        if (sighting->state == VM_STOPPED) {
            host->stopped_vms++;
            continue;
        }
        host->active_vms++;
        host->load.of[RESOURCE_CPU] += guest_cpu(guest);
        host->load.of[RESOURCE_NETWORK] += (double)guest->spec->network_bytes_per_s;
        if (hugepages_find(host->spec->facts, guest->spec->needs.hugepage_bytes) >= 0)
            continue;
        host->load.of[RESOURCE_MEMORY] += (double)guest_memory_bytes(guest);
        host->load.allocated += (double)guest->spec->memory_bytes;
    }
}

static void finish_load(const Controller *controller, HostStatus *host)
{
    const HostSpec *spec = host->spec;
    double overcommit = controller->settings->memory_overcommit;
    HostLoad *load = &host->load;

    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        double capacity =
            r == RESOURCE_MEMORY ? (double)host_ordinary_bytes(spec) : resources[r].capacity(spec);

        load->of[r] = host->state == HOST_OFF ? 0 : share(load->of[r], capacity);
    }
    load->allocated = share(load->allocated, (double)host_allocatable_bytes(spec, overcommit));
}

static char *stay_note(const Controller *controller, const InventoryHost *node, int64_t now_ms)
{
    int64_t hold_ms = controller->settings->power.hold_ms;

    if (!node->spec->can_power)
        return NULL;
    if (node->power.state == POWER_OFF)
        return power_limits_why_stay_off(controller, node, CAUSE_ENERGY, now_ms);
    if (node->power.state != POWER_ON)
        return NULL;
    if (node->surplus_since_ms != NEVER && now_ms - node->surplus_since_ms < hold_ms) {
        return g_strdup_printf("it has been surplus for %s, less than power.hold of %s",
                               units_duration(now_ms - node->surplus_since_ms).text,
                               units_duration(hold_ms).text);
    }
    return power_limits_why_stay_on(controller, node, CAUSE_ENERGY, false, now_ms);
}

static HostStatus host_status(const Controller *controller, const InventoryHost *node,
                              int64_t now_ms)
{
    HostStatus status = {
        .spec = node->spec,
        .thresholds = node->thresholds,
        .state = node_state(node, now_ms),
        .power = node->power.state,
        .drained = node_is_drained(node),
        .wake_proved = node->spec->can_power && power_limits_wake_is_proved(controller, node),
        .report_age_ms = node->reported_ms == LONG_AGO ? -1 : MAX(now_ms - node->reported_ms, 0),
        .watts = watch_watts(node, now_ms),
        .stay_note = stay_note(controller, node, now_ms),
    };

    status.warming = (status.state == HOST_UP || status.state == HOST_MAINTENANCE) &&
                     node_is_warming(node, controller->settings);
    status.load.of[RESOURCE_CPU] = window_mean(&node->window, METRIC_CPU, 0);
    status.load.of[RESOURCE_MEMORY] = window_mean(&node->window, METRIC_MEMORY, 0);
    return status;
}

static void add_guest_alarms(const InventoryVm *guest, GPtrArray *alarms)
{
    const InventoryHost *paused_on = guest->paused_by_id != 0 ? guest_paused_on(guest) : NULL;

    if (paused_on) {
        g_ptr_array_add(
            alarms,
            g_strdup_printf(
                "#%" PRId64
                " left %s paused on %s; resume it, or destroy that copy if it runs elsewhere",
                guest->paused_by_id, guest->spec->name, paused_on->name));
    }
}

static void add_task_alarms(const Controller *controller, GPtrArray *alarms)
{
    for (guint i = 0; i < controller->active->len; i++) {
        char *alarm = move_alarm_describe(controller, controller->active->pdata[i]);

        if (alarm)
            g_ptr_array_add(alarms, alarm);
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
        .hold = controller_hold(controller),
        .alarms = g_ptr_array_new_with_free_func(g_free),
        .hosts = g_array_sized_new(false, false, sizeof(HostStatus), controller->nodes->len),
        .used_joules = energy->used_joules + energy->watts * unmetered_s,
        .saved_joules = energy->saved_joules + energy->saved_watts * unmetered_s,
    };
    g_array_set_clear_func(status->hosts, clear_host_status);
    for (guint i = 0; i < controller->nodes->len; i++) {
        HostStatus host = host_status(controller, controller->nodes->pdata[i], now.ms);

        status->watts += host.watts;
        if (host.power == POWER_OFF)
            status->saved_watts += host_watts(host.spec, 0);
        g_array_append_val(status->hosts, host);
        power_alarms_list(controller, controller->nodes->pdata[i], now.ms, status->alarms);
    }
    for (guint i = 0; i < controller->guests->len; i++) {
        const InventoryVm *guest = controller->guests->pdata[i];

        count_guest(guest, now.ms, status->hosts);
        add_guest_alarms(guest, status->alarms);
    }
    for (guint i = 0; i < status->hosts->len; i++)
        finish_load(controller, &g_array_index(status->hosts, HostStatus, i));
    duplicates_list_alarms(controller, status->alarms);
    add_task_alarms(controller, status->alarms);
    return status;
}

void status_free(Status *status)
{
    g_ptr_array_unref(status->alarms);
    g_array_unref(status->hosts);
    g_free(status);
}

bool host_status_has_load(const HostStatus *host)
{
    return host->state != HOST_UNKNOWN && host->state != HOST_OFF;
}

bool host_status_is_overloaded(const HostStatus *host)
{
    bool above = false;

    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        above |= host->load.of[resource] > host->thresholds.of[resource].high;
    return above && !host->warming && host_status_has_load(host);
}

Snapshot *controller_snapshot(const Controller *controller, Instant now)
{
    return capture_for_planning(controller, now);
}

Plan *controller_plan(const Controller *controller)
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
        for (guint j = 0; j < batch->tasks->len; j++) {
            Operation *task = batch->tasks->pdata[j];

            if (!stage_is_final(task->op.stage))
                g_ptr_array_add(operations, &task->op);
        }
    }
    return operations;
}

GPtrArray *controller_requests(const Controller *controller)
{
    GPtrArray *requests = g_ptr_array_sized_new(controller->tickets->len);

    for (guint i = 0; i < controller->tickets->len; i++)
        g_ptr_array_add(requests, &((StartRequest *)controller->tickets->pdata[i])->request);
    return requests;
}

const char *power_state_name(PowerState state)
{
    static const char *const names[POWER_STATE_COUNT] = {"on", "stopping", "off", "waking"};

    return names[state];
}

const char *request_state_name(RequestState state)
{
    static const char *const names[] = {"waiting", "starting", "started", "failed", "cancelled"};

    return names[state];
}
