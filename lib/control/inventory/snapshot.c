#include "control/inventory/snapshot.h"

#include "control/inventory/disk_copies.h"
#include "control/inventory/host.h"
#include "control/inventory/namesakes.h"
#include "control/inventory/power_limits.h"
#include "control/inventory/protection.h"
#include "control/inventory/rates.h"
#include "control/inventory/restartable.h"
#include "control/inventory/tagged_rules.h"
#include "control/inventory/unreported.h"
#include "control/inventory/vm.h"
#include "control/inventory/walk.h"
#include "control/state/gate.h"

struct Capture {
    const Controller *controller;
    Instant now;
    bool for_planning;
    const InventoryVm *requested;   /* see snapshot_for_request(); or NULL */
    const InventoryHost *lost_host; /* see snapshot_for_recovery(); or NULL */
    bool unguarded;
    Snapshot *snapshot;
    guint read_vms;    /* of the inventory */
    GHashTable *slots; /* for VMs with an operation or a request; other snapshots change `slot` */
    GHashTable *namesakes;
};

static int64_t time_in_condition(int64_t since_ms, int64_t now_ms)
{
    return since_ms == NEVER ? 0 : now_ms - since_ms;
}

/* A host that has never reported takes no part in a plan, but every host must have a size. */
static HostSpec *sized_spec(const InventoryHost *host)
{
    if (host_is_sized(host))
        return host_spec_ref(host->spec);

    HostSpec *spec = host_spec_copy(host->spec);

    spec->cpus = MAX(spec->cpus, 1);
    if (spec->memory_bytes == 0)
        spec->memory_bytes = spec->reserved_memory_bytes + MIB;
    return spec;
}

/* For a silent host. If it is known to be off, its stopped VMs are certainly still stopped. */
static bool has_vms_in_doubt(const InventoryHost *host)
{
    for (guint i = 0; i < host->vms->len; i++) {
        if (host->power.state != POWER_OFF ||
            vm_observation(host->vms->pdata[i], host)->state != VM_STOPPED)
            return true;
    }
    return false;
}

static void add_host(const Capture *capture, const InventoryHost *host)
{
    const Controller *controller = capture->controller;
    int64_t now_ms = capture->now.ms;
    Host *out = snapshot_add_host(capture->snapshot, host_make(sized_spec(host)));

    out->state = host_current_state(host, now_ms);
    if (!host_is_reporting(host, now_ms) && has_vms_in_doubt(host))
        out->last_seen_wall_ms = host->last_seen_wall_ms;
    out->drain_stopped = out->state == HOST_MAINTENANCE && host->drain_stopped;
    out->drain_copies = out->state == HOST_MAINTENANCE && host->drain_copies;
    out->migration_rates = rates_list(controller, host);
    storage_array_set(&out->pools, host->storage.pools);
    out->drain_reason = g_strdup(host->drain_reason);
    out->awaits_maintenance = controller->maintenance.info.state == MAINTENANCE_RUNNING &&
                              maintenance_is_unfinished(&host->maintenance);
    if (out->state == HOST_UP || out->state == HOST_MAINTENANCE) {
        out->warming = host_is_warming(host, controller->settings);
        out->cpu_other = window_mean(&host->window, METRIC_CPU, 0);
        out->memory_other_bytes = (int64_t)window_mean(&host->window, METRIC_MEMORY, 0);
        out->cpu_pressure = window_wait(&host->window, METRIC_CPU_WAIT);
        out->memory_pressure = window_wait(&host->window, METRIC_MEMORY_WAIT);
        capture->snapshot->sample_ms = MAX(capture->snapshot->sample_ms, host->report_interval_ms);
    }
    if (out->state == HOST_UP && host->recovery.returning)
        out->state = HOST_EXCLUDED;
    if (host == capture->lost_host)
        out->state = HOST_UNKNOWN;
    if (!capture->for_planning || host == capture->lost_host)
        return;

    out->overloaded_ms = time_in_condition(host->overloaded_since_ms, now_ms);
    out->underloaded_ms = time_in_condition(host->underloaded_since_ms, now_ms);
    out->surplus = host->surplus_since_ms != NEVER;
    if (host->power.state == POWER_STARTING && host_is_sized(host) && !host_is_drained(host) &&
        host->config->state == HOST_UP) {
        out->state = HOST_UP;
        out->booting = true;
    } else if (out->spec->can_power && out->state == HOST_UP) {
        out->stay_on = power_limits_why_stay_on(controller, host, CAUSE_ENERGY, false, now_ms);
    } else if (out->state == HOST_OFF) {
        out->stay_off = power_limits_why_stay_off(controller, host, CAUSE_ENERGY, now_ms);
    }
}

static void exclude_failed_targets(const Capture *capture, const InventoryVm *vm, Vm *out)
{
    for (guint i = 0; vm->backoffs && i < vm->backoffs->len; i++) {
        const Backoff *backoff = &g_array_index(vm->backoffs, Backoff, i);
        const InventoryHost *host =
            g_hash_table_lookup(capture->controller->hosts_by_name, backoff->host);
        int64_t left_ms = backoff->until_ms - capture->now.ms;

        if (host && host->config && left_ms > 0) {
            g_autofree char *reason = g_strdup_printf("%s; not tried again for %s", backoff->reason,
                                                      units_duration(left_ms).text);

            vm_exclude_host(out, host->index, reason);
        }
    }
}

/* A running VM may go to a host that still defines it, unless that would lose its saved memory. */
static void exclude_other_definitions(const InventoryVm *vm, Vm *out)
{
    for (guint i = 0; i < vm->observations->len; i++) {
        const Observation *observation = &g_array_index(vm->observations, Observation, i);
        int index = observation->host->index;

        if (index == out->host || observation->state != VM_STOPPED)
            continue;
        if (vm->protection && strings_contain(vm->protection->stale_on, observation->host->name))
            vm_exclude_host(out, index, "its stale definition there has yet to be removed");
        else if (observation->saved)
            vm_exclude_host(out, index, "that host has an old managed save image of it");
        else if (out->state == VM_STOPPED || storage_array_length(vm->local_disks) > 0)
            vm_exclude_host(out, index, "that host has another definition of it");
    }
}

/* A likely blocker stands until libvirt has said that it would migrate the VM. */
static void add_check(const Capture *capture, const InventoryVm *vm, Vm *out)
{
    const MigrationCheck *check = vm->check;
    const char *likely =
        vm->spec->needs.likely_blockers ? vm->spec->needs.likely_blockers[0] : NULL;
    bool pending = !check || vm_is_being_checked(vm);
    bool may_ask = gate_check(capture->controller, GATE_BEGIN_REQUESTED, NULL);
    bool dry_run = !gate_check(capture->controller, GATE_COMMAND, NULL);

    if (out->host == NO_HOST || !vm_is_worth_checking(capture->controller, vm))
        return;
    if (out->state == VM_STOPPED) {
        out->blocker = g_strdup(likely);
    } else if (vm == capture->requested && (!likely || (pending && !(check && check->refusal)))) {
        return;
    } else if (check && check->refusal) {
        out->blocker = g_strdup_printf("%s%scannot migrate (%s)", likely ? likely : "",
                                       likely ? ", and " : "", check->refusal);
    } else if (may_ask && pending) {
        if (!out->frozen && (likely || (check && check->failed_target)))
            out->frozen = g_strdup("libvirt is being asked whether it can migrate");
    } else if (likely && !(check && check->allowed)) {
        out->blocker =
            g_strdup_printf("%s, and %s whether it can migrate", likely,
                            dry_run ? "dry-run cannot ask libvirt" : "libvirt has not said");
    }
}

static void add_past(const Capture *capture, const InventoryVm *vm, Vm *out)
{
    const Window *window = &vm->window;

    out->forecast = forecast_copy(&vm->forecast);
    if (window->inside == 0)
        return;
    out->samples = snapshot_lend_samples(capture->snapshot, window->count);
    out->sample_count = window->count;
    out->window_count = window->inside;
    window_read_cpu(window, out->samples);
}

/*
 * A snapshot shows a VM on two hosts at most. On any further host, the VM uses memory and counts
 * for affinity rules unseen by the planner, so that host is excluded from the plan.
 */
static void exclude_further_hosts(const Capture *capture, const InventoryVm *vm, Location location)
{
    for (guint i = 0; i < vm->observations->len; i++) {
        const Observation *observation = &g_array_index(vm->observations, Observation, i);
        Host *out = &capture->snapshot->hosts[observation->host->index];
        bool counted = location.state != VM_STOPPED && (observation->host == location.host ||
                                                        observation->host == location.towards);

        if (!counted && observation->state != VM_STOPPED && out->state == HOST_UP)
            out->state = HOST_EXCLUDED;
    }
}

static const char *why_recovery_holds(const Protection *protection, Location location)
{
    if (protection->due)
        return "it is about to be started, since its host has booted again";
    if (location.state != VM_STOPPED || !location.host)
        return NULL;
    if (protection->running)
        return "it has just stopped, and its host may have booted again";
    return strings_contain(protection->stale_on, location.host->name)
               ? "its definition there is stale, and is to be removed"
               : NULL;
}

static Vm *add_vm(const Capture *capture, InventoryVm *vm, Location location)
{
    int index = location.host ? location.host->index : NO_HOST;

    vm->slot = capture->snapshot->vm_count;
    if (vm->operation_count > 0 || vm->request)
        g_hash_table_insert(capture->slots, vm, GINT_TO_POINTER(vm->slot));

    Vm *out = snapshot_add_vm(capture->snapshot, vm_make(vm_spec_ref(vm->spec), index));

    out->state = location.state;
    out->migrating_to = location.towards ? location.towards->index : NO_HOST;
    out->duplicate = location.duplicate;
    out->frozen = g_strdup(location.doubt);
    if (vm != capture->requested)
        exclude_failed_targets(capture, vm, out);
    exclude_other_definitions(vm, out);
    namesakes_note(capture->namesakes, capture->snapshot, vm);
    if (vm->check || vm->spec->needs.likely_blockers)
        add_check(capture, vm, out);
    if (!out->frozen && vm->protection)
        out->frozen = g_strdup(why_recovery_holds(vm->protection, location));
    if (!out->frozen && vm->snapshots && !vm->operation)
        out->frozen = g_strdup("its snapshots have yet to be defined after its last move");
    storage_array_set(&out->local_disks, vm->local_disks);
    if (out->state == VM_STOPPED)
        return out;

    out->cpu_used = vm_cpu(vm);
    out->memory_used_bytes = vm_memory_bytes(vm);
    out->cpu_delay = window_wait(&vm->window, METRIC_CPU_WAIT);
    out->dirty_bytes_per_s = vm->dirty_bytes_per_s;
    out->cooldown_ms = MAX(vm->cooldown_until_ms - capture->now.ms, 0);
    if (capture->for_planning)
        add_past(capture, vm, out);
    return out;
}

static void add_lost(const Capture *capture, InventoryVm *vm, char *why_wait)
{
    Vm *out = add_vm(capture, vm, (Location){.state = VM_RUNNING});

    out->lost = true;
    out->cooldown_ms = 0;
    g_free(out->frozen);
    out->frozen = why_wait;
}

static void add_located(const Capture *capture, InventoryVm *vm, Location location)
{
    const Controller *controller = capture->controller;
    const InventoryHost *lost_host = capture->lost_host;

    if (lost_host && !vm->operation && protection_would_be_lost(vm, lost_host))
        add_lost(capture, vm, restartable_why_not(controller, vm, capture->unguarded));
    else if (protection_awaits_restart(controller, vm) &&
             (!location.host || location.state == VM_STOPPED))
        add_lost(capture, vm, restartable_why_wait(controller, vm, &(bool){0}));
    else if (location.host)
        add_vm(capture, vm, location);
    else if (location.towards && !vm->request)
        add_vm(capture, vm, location)->lost = vm->operation->info.cause != CAUSE_OPERATOR;
}

static void add_waiting(const Capture *capture)
{
    const Controller *controller = capture->controller;

    if (controller->start_requests->len == 0)
        return;

    Unreported unreported = unreported_find(controller, capture->now.ms);

    for (guint i = 0; i < controller->start_requests->len; i++) {
        const StartRequest *request = controller->start_requests->pdata[i];

        if (!request->vm || g_hash_table_contains(capture->slots, request->vm))
            continue;

        Vm *out = add_vm(capture, request->vm, vm_locate(request->vm, capture->now.ms));

        out->waited_ms = MAX(capture->now.wall_ms - request->info.submitted_wall_ms, 0);
        if (request->expires_ms != NEVER)
            out->max_wait_ms = MAX(request->expires_ms - capture->now.ms, 0);
        if (!out->frozen)
            out->frozen = unreported_why_wait(&unreported, request);
    }
}

/*
 * A stopped VM whose start is queued is shown as waiting: to a plan at once, so that its room is
 * kept, and to the last check only when its definition has reached the target.
 */
static void show_as_waiting(const Capture *capture, const Operation *op)
{
    void *slot = NULL;

    if (!g_hash_table_lookup_extended(capture->slots, op->vm, NULL, &slot))
        return;

    Vm *vm = &capture->snapshot->vms[GPOINTER_TO_INT(slot)];

    if (vm->state != VM_STOPPED ||
        (!capture->for_planning && (vm->host != op->to->index || op->vm->operation)))
        return;
    vm->state = VM_RUNNING;
    vm->host = NO_HOST;
    vm->defined = true;
}

static void reserve(const Capture *capture, const Operation *op)
{
    if (op->info.stage != STAGE_QUEUED || !op->to->config)
        return;
    if (op->info.type == ACTION_START && op->info.cause == CAUSE_OPERATOR)
        show_as_waiting(capture, op);
    if (!capture->for_planning)
        return;

    const ActionKind *kind = &action_kinds[op->info.type];
    Host *target = &capture->snapshot->hosts[op->to->index];
    void *slot = NULL;

    if (kind->power == POWER_CHANGE_OFF && target->state == HOST_UP) {
        target->state = HOST_EXCLUDED;
    } else if (kind->power == POWER_CHANGE_ON && target->state == HOST_OFF) {
        target->state = HOST_UP;
        target->booting = true;
    } else if (kind->has_vm && g_hash_table_lookup_extended(capture->slots, op->vm, NULL, &slot)) {
        Vm *moving = &capture->snapshot->vms[GPOINTER_TO_INT(slot)];

        if (moving->state == VM_STOPPED)
            replace_text(&moving->frozen, "its definition is about to be moved");
        else if (moving->migrating_to == NO_HOST && moving->host != op->to->index)
            moving->migrating_to = op->to->index;
    }
}

static void reserve_committed(const Capture *capture)
{
    const GPtrArray *batches = capture->controller->batches;

    for (guint i = 0; i < batches->len; i++) {
        const Batch *batch = batches->pdata[i];

        for (guint j = 0; batch->committed && j < batch->operations->len; j++)
            reserve(capture, batch->operations->pdata[j]);
    }
}

/* Another snapshot may have changed the VM's `slot` while this one was being taken. */
static Vm *find_vm(const Capture *capture, const char *key)
{
    const InventoryVm *vm = g_hash_table_lookup(capture->controller->vms_by_key, key);
    Snapshot *snapshot = capture->snapshot;

    if (!vm || vm->slot == NO_VM || vm->slot >= snapshot->vm_count)
        return NULL;
    return g_str_equal(vm_spec_key(snapshot->vms[vm->slot].spec), key) ? &snapshot->vms[vm->slot]
                                                                       : NULL;
}

static void add_stale_copies(const Capture *capture)
{
    const Controller *controller = capture->controller;

    for (guint i = 0; i < controller->disk_copies->len; i++) {
        const DiskCopy *copy = controller->disk_copies->pdata[i];
        const InventoryHost *host = disk_copy_holder(controller, copy);
        Vm *out = host && disk_copy_is_leftover(copy) ? find_vm(capture, copy->vm_key) : NULL;

        if (!out)
            continue;

        StaleCopy stale = {host->index, g_strdup(copy->path), copy->data_bytes};

        if (!out->stale_copies)
            out->stale_copies = stale_copy_array_new();
        g_array_append_val(out->stale_copies, stale);
    }
}

static void add_rules(const Capture *capture)
{
    const GPtrArray *configured = capture->controller->config->rules;

    for (guint i = 0; i < configured->len; i++)
        g_ptr_array_add(capture->snapshot->rules, rule_ref(configured->pdata[i]));
    tagged_rules_add(capture->snapshot);
}

/* Fetches the samples, and the reference counts, which GLib keeps just before the data. */
static void prefetch_past(const InventoryVm *vm)
{
    const void *const counted[] = {vm->spec, vm->forecast.cycle, vm->forecast.history};

    walk_prefetch(vm->window.samples, (size_t)vm->window.count * sizeof *vm->window.samples);
    for (size_t i = 0; i < G_N_ELEMENTS(counted); i++) {
        if (counted[i])
            __builtin_prefetch((const char *)counted[i] - CACHE_LINE_BYTES / 2);
    }
}

static Capture *capture_new(Capture fields)
{
    const Controller *controller = fields.controller;
    Capture *capture = g_memdup2(&fields, sizeof fields);

    capture->slots = g_hash_table_new(NULL, NULL);
    capture->namesakes = namesakes_new();
    capture->snapshot = snapshot_new(controller->config->settings, (int)controller->hosts->len,
                                     (int)controller->vms->len);
    capture->snapshot->wall_ms = fields.now.wall_ms;
    capture->snapshot->utc_offset_s = fields.now.utc_offset_s;
    for (guint i = 0; i < controller->hosts->len; i++)
        add_host(capture, controller->hosts->pdata[i]);
    return capture;
}

Capture *capture_begin(const Controller *controller)
{
    return capture_new((Capture){controller, controller->now, .for_planning = true});
}

void capture_free(Capture *capture)
{
    snapshot_unref(capture->snapshot);
    g_hash_table_unref(capture->slots);
    g_hash_table_unref(capture->namesakes);
    g_free(capture);
}

static void add_planning_state(const Capture *capture)
{
    const Controller *controller = capture->controller;
    const Planning *planning = &controller->planning;
    Snapshot *snapshot = capture->snapshot;
    Instant now = capture->now;

    snapshot->quiet = control_config_is_quiet(controller->config, now.wall_ms, now.utc_offset_s);
    snapshot->seed = controller->config->seed + (uint32_t)controller->last_id;
    snapshot->last_target = planning->last_target ? planning->last_target->index : NO_HOST;
    snapshot->since_pass = (SincePass){
        .elapsed_ms = planning->pass_ms == LONG_AGO ? INT64_MAX : now.ms - planning->pass_ms,
        .departures = planning->departures,
    };
    turnover_meter_read(controller->turnover, snapshot->turnover);
}

Snapshot *capture_continue(Capture *capture, guint max_vms)
{
    const Controller *controller = capture->controller;
    guint end = capture->read_vms + MIN(max_vms, controller->vms->len - capture->read_vms);

    for (; capture->read_vms < end; capture->read_vms++) {
        InventoryVm *vm = walk_vm(controller, capture->read_vms);
        Location location = vm_locate(vm, capture->now.ms);

        prefetch_past(walk_ahead(controller, capture->read_vms, 2));
        vm->slot = NO_VM;
        exclude_further_hosts(capture, vm, location);
        add_located(capture, vm, location);
    }
    if (end < controller->vms->len)
        return NULL;
    add_waiting(capture);
    namesakes_exclude(capture->namesakes, capture->snapshot);
    add_stale_copies(capture);
    add_rules(capture);
    reserve_committed(capture);
    if (capture->for_planning)
        add_planning_state(capture);
    return g_steal_pointer(&capture->snapshot);
}

static Snapshot *capture_whole(Capture fields)
{
    Capture *capture = capture_new(fields);
    Snapshot *snapshot = capture_continue(capture, G_MAXUINT);

    capture_free(capture);
    return snapshot;
}

Snapshot *snapshot_for_planning(const Controller *controller, Instant now)
{
    return capture_whole((Capture){controller, now, .for_planning = true});
}

Snapshot *snapshot_for_request(const Controller *controller, const InventoryVm *vm)
{
    return capture_whole(
        (Capture){controller, controller->now, .for_planning = true, .requested = vm});
}

void snapshot_allow_copies(Snapshot *snapshot)
{
    g_autoptr(Settings) shared = snapshot->settings;

    snapshot->settings = settings_copy(shared);
    snapshot->settings->migration.copy_storage = COPY_STORAGE_ALWAYS;
}

Snapshot *snapshot_for_recovery(const Controller *controller, Instant now,
                                const InventoryHost *host, bool unguarded)
{
    return capture_whole((Capture){controller, now, .for_planning = true, .lost_host = host,
                                   .unguarded = unguarded || host->recovery.unguarded});
}

Snapshot *snapshot_for_recheck(const Controller *controller, Instant now)
{
    return capture_whole((Capture){controller, now, .for_planning = false});
}
