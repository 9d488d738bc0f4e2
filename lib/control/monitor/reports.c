#include "control/monitor/reports.h"

#include "control/inventory/host.h"
#include "control/inventory/last_seen.h"
#include "control/inventory/pools.h"
#include "control/inventory/protection.h"
#include "control/inventory/rename.h"
#include "control/inventory/vm.h"
#include "control/inventory/vm_sums.h"
#include "control/monitor/boots.h"
#include "control/monitor/heartbeat.h"
#include "control/monitor/unresponsive.h"
#include "model/hugepages.h"

/* The sums over the VMs of one report, in the host's own threads and in bytes. */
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

static void add_sample(const Controller *controller, const InventoryHost *host,
                       const Report *report, Window *window, WindowSample sample, double cpu_before)
{
    int64_t length_ms = controller->settings->window_ms;

    if (window->count == 0) {
        int64_t from_ms = MAX(host->watched_since_ms, report->sampled_ms - length_ms);

        window_pad(window, cpu_before, from_ms, report->sampled_ms - report->span_ms,
                   report->span_ms);
    }
    window_add(window, sample, report->span_ms, length_ms);
}

static void measure_vm(Controller *controller, const InventoryHost *host, const Report *report,
                       const VmSample *seen, InventoryVm *vm)
{
    double speed = host->spec->cpu_speed;
    double memory = seen->memory_used_bytes < 0 ? NAN : (double)seen->memory_used_bytes;

    /* Where hosts share a machine, no migration would shorten a VM's run-queue delay. */
    double delay = host->config->count_host_load ? seen->cpu_delay : NAN;
    WindowSample sample = {
        report->sampled_ms,
        {rounded(seen->cpu_used * speed), memory, rounded(delay * speed), NAN},
    };

    if (seen->memory_used_bytes >= 0)
        vm->memory_used_bytes = seen->memory_used_bytes;
    if (report->span_ms == 0)
        return;

    /* A migration distorts the VM's CPU time: it adds a thread, and auto-converge throttles. */
    if (isnan(seen->cpu_used) || (vm->operation && vm->operation->info.stage != STAGE_CHECKING)) {
        sample.of[METRIC_CPU] = rounded(vm_cpu(vm));
        sample.of[METRIC_CPU_WAIT] = NAN;
    } else {
        int64_t wall_ms = controller->now.wall_ms - (controller->now.ms - report->sampled_ms);
        double waited = isnan(delay) ? 0 : sample.of[METRIC_CPU_WAIT];

        /* On a saturated host, a VM's demand is the time that it got plus the time it waited. */
        forecast_observe(&vm->forecast, wall_ms + controller->now.utc_offset_s * SECOND_MS,
                         report->span_ms, sample.of[METRIC_CPU] + waited,
                         seen->memory_used_bytes >= 0 ? seen->memory_used_bytes
                                                      : vm_memory_bytes(vm));
    }
    add_sample(controller, host, report, &vm->window, sample, vm->expected_cpu);
}

static bool is_home(const Controller *controller, const InventoryVm *vm, const InventoryHost *host)
{
    Location location = vm_locate(vm, controller->now.ms);

    if (vm->protection && location.state == VM_STOPPED &&
        (vm->protection->lost || vm_observation(vm, protection_owner(controller, vm))))
        return protection_is_owned_by(vm, host);
    return location.host == host;
}

/* Whether the VM counts as being on another host, which still reports it as active. */
static bool is_second_copy(const Controller *controller, const InventoryVm *vm,
                           const InventoryHost *host)
{
    const Observation *first = vm_observation(vm, vm_locate(vm, controller->now.ms).host);

    return observation_is_active(first) && first->host != host &&
           host_is_reporting(first->host, controller->now.ms);
}

static Stamp compare_stamp(const VmSpec *spec, const InventoryHost *host)
{
    if (!spec->boot_stamp)
        return STAMP_NONE;
    return g_strcmp0(spec->boot_stamp, host_boot_id(host)) == 0 ? STAMP_THIS_BOOT
                                                                : STAMP_OTHER_BOOT;
}

static void take_vm(Controller *controller, InventoryHost *host, const Report *report,
                    const VmSample *seen, Totals *totals)
{
    InventoryVm *vm = inventory_obtain_vm(controller, vm_spec_key(seen->spec));
    bool lives_here = seen->state != VM_STOPPED && !seen->incoming;
    bool undefined =
        seen->state == VM_STOPPED && vm_is_undefined_since(vm, host, report->sampled_ms);

    if (!undefined && !vm_is_inspected_since(vm, host, report->sampled_ms)) {
        vm_observe(controller, vm,
                   (Observation){host, seen->state, seen->incoming, seen->autostart,
                                 report->sampled_ms,
                                 strings_contain(seen->spec->needs.blockers, BLOCKER_SAVED_STATE),
                                 compare_stamp(seen->spec, host)});
        /* The spec of a second copy, or of a definition left behind, must not replace the VM's. */
        if (!vm->spec || (lives_here ? !is_second_copy(controller, vm, host)
                                     : !vm->operation && is_home(controller, vm, host))) {
            vm_set_spec(controller, vm, seen->spec);
            storage_array_set(&vm->local_disks, seen->local_disks);
        }
        unresponsive_note(controller, vm, host, seen->unresponsive);
        protection_review(controller, vm, host);
    }
    if (seen->state == VM_STOPPED)
        return;
    /* The next tick checks how long a migrating VM has been paused. */
    if (vm->operation && vm->operation->from == host && seen->state == VM_PAUSED)
        controller_wake_at(controller, controller->now.ms);
    if (lives_here)
        measure_vm(controller, host, report, seen, vm);
    totals->cpu += isnan(seen->cpu_used) ? vm_cpu(vm) / host->spec->cpu_speed : seen->cpu_used;
    totals->memory +=
        (double)(seen->memory_used_bytes >= 0 ? seen->memory_used_bytes : vm_memory_bytes(vm));
    if (hugepages_find(host->facts, seen->spec->needs.hugepage_bytes) >= 0)
        totals->pooled_memory += (double)seen->spec->memory_bytes;
}

static void forget_missing(Controller *controller, InventoryHost *host, const Report *report)
{
    for (guint i = host->vms->len; i-- > 0;) {
        InventoryVm *vm = host->vms->pdata[i];

        if (vm_observation(vm, host)->sampled_ms < report->sampled_ms &&
            !vm_is_inspected_since(vm, host, report->sampled_ms)) {
            vm_drop_observation(controller, vm, host);
            protection_review(controller, vm, host);
        }
    }
}

static void measure_host(Controller *controller, InventoryHost *host, const Report *report,
                         Totals vms)
{
    WindowSample sample = {
        report->sampled_ms,
        {0, 0, report->cpu_pressure, report->memory_pressure},
    };

    if (!host->config->count_host_load) {
        sample = (WindowSample){report->sampled_ms, {0, 0, NAN, NAN}};
    } else {
        double cpu = report->cpu_used - vms.cpu;

        sample.of[METRIC_CPU] = cpu < 0 ? 0 : rounded(cpu * host->spec->cpu_speed);
        sample.of[METRIC_MEMORY] = NAN;
        if (host->facts && report->memory_available_bytes >= 0) {
            double used = (double)(host->facts->memory_bytes - report->memory_available_bytes);

            /* The kernel counts the whole of a pool as used, even the pages that are free. */
            double free_pool = (double)hugepages_total_bytes(host->facts) - vms.pooled_memory;

            sample.of[METRIC_MEMORY] = MAX(used - vms.memory - MAX(free_pool, 0), 0);
        }
    }
    if (report->span_ms > 0)
        add_sample(controller, host, report, &host->window, sample, 0);
    if (host->spec->cpus > 0) {
        double other = window_mean(&host->window, METRIC_CPU, 0) / host->spec->cpu_speed;

        host->cpu_load = (vms.cpu + other) / host->spec->cpus;
    }
}

/* Restarts the window after a silence. A host that was off is known to have been idle meanwhile. */
static void resume_watching(Controller *controller, InventoryHost *host, const Report *report)
{
    bool was_off = host->power.state != POWER_ON;

    window_clear(&host->window);
    host->watched_since_ms = was_off ? LONG_AGO : report->sampled_ms - report->span_ms;
    replan_soon(controller);
}

InventoryHost *reports_take(Controller *controller, const char *name, const Report *report)
{
    InventoryHost *host = g_hash_table_lookup(controller->hosts_by_name, name);
    Totals totals = {0};

    if (!host || !host->config || report->sampled_ms <= host->reported_ms)
        return NULL;
    /* It was sampled before the power was cut. */
    if (host->recovery.fenced && report->sampled_ms <= host->power.since_ms &&
        !strings_known_to_differ(host->recovery.boot_id,
                                 report->facts ? report->facts->boot_id : NULL))
        return NULL;
    host->recovery.heard_ms = controller->now.ms;
    host_set_facts(controller, host, report->facts);
    rename_check_report(controller, host);
    if (!host_is_reporting(host, report->sampled_ms) || host->silent_since_ms != NEVER)
        resume_watching(controller, host, report);
    heartbeat_note_report(controller, host, report->sampled_ms);
    host->reported_ms = report->sampled_ms;
    host->report_interval_ms = report->interval_ms;
    last_seen_note_report(controller, host);
    boots_note_report(controller, host);
    pools_take_report(controller, host, report);

    for (guint i = 0; i < report->vms->len; i++) {
        const VmSample *seen = &g_array_index(report->vms, VmSample, i);

        /* placerd's own trial VMs live for seconds, and count only as the host's load. */
        if (!g_str_has_prefix(vm_spec_key(seen->spec), TRIAL_UUID_PREFIX))
            take_vm(controller, host, report, seen, &totals);
    }
    forget_missing(controller, host, report);
    measure_host(controller, host, report, totals);
    vm_sums_update(host, controller->now.ms);
    controller->planning.dirty = true;
    return host;
}
