#include "control/monitor/reports.h"

#include "control/inventory/host.h"
#include "control/inventory/last_seen.h"
#include "control/inventory/vm.h"
#include "control/monitor/watch.h"
#include "control/ops/power.h"
#include "control/scheduler/planning.h"
#include "model/hugepages.h"

/* What the guests of one report add up to, in the host's own threads and in bytes. */
typedef struct {
    double cpu;
    double memory;
    double pooled_memory; /* the part of it that is in hugepage pools */
} Totals;

/* Five decimals are far below the noise, and keep snapshots readable. */
static double rounded(double value)
{
    return round(value * 1e5) / 1e5;
}

static void add_sample(const Controller *controller, const InventoryHost *node,
                       const Report *report, Window *window, WindowSample sample, double cpu_before)
{
    int64_t length_ms = controller->settings->window_ms;

    if (window->count == 0) {
        int64_t from_ms = MAX(node->watched_since_ms, report->sampled_ms - length_ms);

        window_pad(window, cpu_before, from_ms, report->sampled_ms - report->span_ms,
                   report->span_ms);
    }
    window_add(window, sample, report->span_ms, length_ms);
}

static void measure_guest(Controller *controller, const InventoryHost *node, const Report *report,
                          const VmSample *seen, InventoryVm *guest)
{
    double speed = node->spec->cpu_speed;
    double memory = seen->memory_used_bytes < 0 ? NAN : (double)seen->memory_used_bytes;

    /* Where hosts share a machine, a guest waits for work that no move would take it away from. */
    double delay = node->config->count_host_load ? seen->cpu_delay : NAN;
    WindowSample sample = {
        report->sampled_ms,
        {rounded(seen->cpu_used * speed), memory, rounded(delay * speed), NAN},
    };

    if (seen->memory_used_bytes >= 0)
        guest->memory_used_bytes = seen->memory_used_bytes;
    if (report->span_ms == 0)
        return;

    /* A migration adds its own thread to the guest's time, and auto-converge takes some away. */
    if (isnan(seen->cpu_used) || (guest->task && guest->task->op.stage != STAGE_CHECKING)) {
        sample.of[METRIC_CPU] = rounded(guest_cpu(guest));
        sample.of[METRIC_CPU_WAIT] = NAN;
    } else {
        int64_t wall_ms = controller->now.wall_ms - (controller->now.ms - report->sampled_ms);
        double waited = isnan(delay) ? 0 : sample.of[METRIC_CPU_WAIT];

        /* On a saturated host, a guest wants what it got and what it waited for. */
        forecast_observe(&guest->forecast, wall_ms + controller->now.utc_offset_s * SECOND_MS,
                         report->span_ms, sample.of[METRIC_CPU] + waited,
                         seen->memory_used_bytes >= 0 ? seen->memory_used_bytes
                                                      : guest_memory_bytes(guest));
    }
    add_sample(controller, node, report, &guest->window, sample, guest->expected_cpu);
}

static void take_guest(Controller *controller, InventoryHost *node, const Report *report,
                       const VmSample *seen, Totals *totals)
{
    InventoryVm *guest = guest_obtain(controller, vm_spec_key(seen->spec));
    bool lives_here = seen->state != VM_STOPPED && !seen->incoming;
    bool undefined =
        seen->state == VM_STOPPED && guest_is_undefined_since(guest, node, report->sampled_ms);

    if (!undefined && !guest_is_settled_since(guest, node, report->sampled_ms)) {
        guest_sight(
            controller, guest,
            (Observation){node, seen->state, seen->incoming, seen->autostart, report->sampled_ms});
        /* A definition that was left on another host must not stand in for the running guest. */
        if (!guest->spec || lives_here ||
            (!guest->task && guest_locate(guest, controller->now.ms).host == node))
            guest_set_spec(controller, guest, seen->spec);
    }
    if (seen->state == VM_STOPPED)
        return;
    /* A tick judges how long a guest in mid-move has been paused. */
    if (guest->task && guest->task->from == node && seen->state == VM_PAUSED)
        controller_wake_at(controller, controller->now.ms);
    if (lives_here)
        measure_guest(controller, node, report, seen, guest);
    totals->cpu +=
        isnan(seen->cpu_used) ? guest_cpu(guest) / node->spec->cpu_speed : seen->cpu_used;
    totals->memory += (double)(seen->memory_used_bytes >= 0 ? seen->memory_used_bytes
                                                            : guest_memory_bytes(guest));
    if (hugepages_find(node->facts, seen->spec->needs.hugepage_bytes) >= 0)
        totals->pooled_memory += (double)seen->spec->memory_bytes;
}

static void forget_missing(Controller *controller, InventoryHost *node, const Report *report)
{
    for (guint i = node->guests->len; i-- > 0;) {
        InventoryVm *guest = node->guests->pdata[i];

        if (guest_sighting(guest, node)->sampled_ms < report->sampled_ms &&
            !guest_is_settled_since(guest, node, report->sampled_ms))
            guest_unsight(controller, guest, node);
    }
}

static void measure_host(Controller *controller, InventoryHost *node, const Report *report,
                         Totals guests)
{
    WindowSample sample = {
        report->sampled_ms,
        {0, 0, report->cpu_pressure, report->memory_pressure},
    };

    if (!node->config->count_host_load) {
        sample = (WindowSample){report->sampled_ms, {0, 0, NAN, NAN}};
    } else {
        double cpu = report->cpu_used - guests.cpu;

        sample.of[METRIC_CPU] = cpu < 0 ? 0 : rounded(cpu * node->spec->cpu_speed);
        sample.of[METRIC_MEMORY] = NAN;
        if (node->facts && report->memory_available_bytes >= 0) {
            double used = (double)(node->facts->memory_bytes - report->memory_available_bytes);

            /* The kernel counts the whole of a pool as used, even the pages that are free. */
            double free_pool = (double)hugepages_total_bytes(node->facts) - guests.pooled_memory;

            sample.of[METRIC_MEMORY] = MAX(used - guests.memory - MAX(free_pool, 0), 0);
        }
    }
    if (report->span_ms > 0)
        add_sample(controller, node, report, &node->window, sample, 0);
    if (node->spec->cpus > 0) {
        double other = window_mean(&node->window, METRIC_CPU, 0) / node->spec->cpu_speed;

        node->cpu_load = (guests.cpu + other) / node->spec->cpus;
    }
}

/* After a silence the window starts again, but a host that was asleep is known to have been idle.
 */
static void resume_watching(Controller *controller, InventoryHost *node, const Report *report)
{
    bool slept = node->power.state != POWER_ON;

    window_clear(&node->window);
    node->watched_since_ms = slept ? LONG_AGO : report->sampled_ms - report->span_ms;
    planning_hurry(controller);
}

void intake_report(Controller *controller, const char *host, const Report *report)
{
    InventoryHost *node = g_hash_table_lookup(controller->node_index, host);
    Totals totals = {0};

    if (!node || !node->config || report->sampled_ms <= node->reported_ms)
        return;
    if (!node_is_heard(node, report->sampled_ms) || node->silent_since_ms != NEVER)
        resume_watching(controller, node, report);
    watch_heard(controller, node, report->sampled_ms);
    node->reported_ms = report->sampled_ms;
    node->report_interval_ms = report->interval_ms;
    node_set_facts(controller, node, report->facts);
    last_seen_note_report(controller, node);

    for (guint i = 0; i < report->vms->len; i++)
        take_guest(controller, node, report, &g_array_index(report->vms, VmSample, i), &totals);
    forget_missing(controller, node, report);
    measure_host(controller, node, report, totals);
    switching_heard(controller, node);
    controller->planning.news = true;
}
