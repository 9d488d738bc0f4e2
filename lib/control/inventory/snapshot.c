#include "control/inventory/snapshot.h"

#include "control/inventory/host.h"
#include "control/inventory/power_limits.h"
#include "control/inventory/unreported.h"
#include "control/inventory/vm.h"

typedef struct {
    const Controller *controller;
    Instant now;
    bool for_planning;
    Snapshot *snapshot;
    GArray *samples; /* of double; scratch */
} Capture;

static int64_t time_in_condition(int64_t since_ms, int64_t now_ms)
{
    return since_ms == NEVER ? 0 : now_ms - since_ms;
}

/* A host that has never reported takes no part in a plan, but every host must have a size. */
static HostSpec *sized_spec(const InventoryHost *node)
{
    if (node_is_sized(node))
        return host_spec_ref(node->spec);

    HostSpec *spec = host_spec_copy(node->spec);

    spec->cpus = MAX(spec->cpus, 1);
    if (spec->memory_bytes == 0)
        spec->memory_bytes = spec->reserved_memory_bytes + MIB;
    return spec;
}

/* On a silent host. The stopped guests of one that is known to be off are still stopped. */
static bool has_guests_in_doubt(const InventoryHost *node)
{
    for (guint i = 0; i < node->guests->len; i++) {
        if (node->power.state != POWER_OFF ||
            guest_sighting(node->guests->pdata[i], node)->state != VM_STOPPED)
            return true;
    }
    return false;
}

static void add_host(const Capture *capture, const InventoryHost *node)
{
    const Controller *controller = capture->controller;
    int64_t now_ms = capture->now.ms;
    Host *host = snapshot_add_host(capture->snapshot, host_make(sized_spec(node)));

    host->state = node_state(node, now_ms);
    if (!node_is_heard(node, now_ms) && has_guests_in_doubt(node))
        host->last_seen_wall_ms = node->last_seen_wall_ms;
    host->drain_stopped = host->state == HOST_MAINTENANCE && node->drain_stopped;
    if (host->state == HOST_UP || host->state == HOST_MAINTENANCE) {
        host->warming = node_is_warming(node, controller->settings);
        host->cpu_other = window_mean(&node->window, METRIC_CPU, 0);
        host->memory_other_bytes = (int64_t)window_mean(&node->window, METRIC_MEMORY, 0);
        host->cpu_pressure = window_wait(&node->window, METRIC_CPU_WAIT);
        host->memory_pressure = window_wait(&node->window, METRIC_MEMORY_WAIT);
        capture->snapshot->sample_ms = MAX(capture->snapshot->sample_ms, node->report_interval_ms);
    }
    if (!capture->for_planning)
        return;

    host->overloaded_ms = time_in_condition(node->overloaded_since_ms, now_ms);
    host->underloaded_ms = time_in_condition(node->underloaded_since_ms, now_ms);
    host->surplus = node->surplus_since_ms != NEVER;
    if (node->power.state == POWER_STARTING && node_is_sized(node) && !node_is_drained(node) &&
        node->config->state == HOST_UP) {
        host->state = HOST_UP;
        host->booting = true;
    } else if (host->spec->can_power && host->state == HOST_UP) {
        host->stay_on = power_limits_why_stay_on(controller, node, CAUSE_ENERGY, false, now_ms);
    } else if (host->state == HOST_OFF) {
        host->stay_off = power_limits_why_stay_off(controller, node, CAUSE_ENERGY, now_ms);
    }
}

static void add_barriers(const Capture *capture, const InventoryVm *guest, Vm *vm)
{
    for (guint i = 0; guest->backoffs && i < guest->backoffs->len; i++) {
        const Backoff *backoff = &g_array_index(guest->backoffs, Backoff, i);
        const InventoryHost *node =
            g_hash_table_lookup(capture->controller->node_index, backoff->host);
        int64_t left_ms = backoff->until_ms - capture->now.ms;

        if (node && node->config && left_ms > 0) {
            g_autofree char *reason = g_strdup_printf("%s; not tried again for %s", backoff->reason,
                                                      units_duration(left_ms).text);

            vm_exclude_host(vm, node->index, reason);
        }
    }
}

/* Only a persistent guest's live migration may replace a definition. */
static void bar_other_definitions(const InventoryVm *guest, Vm *vm)
{
    for (guint i = 0; i < guest->sightings->len; i++) {
        const Observation *sighting = &g_array_index(guest->sightings, Observation, i);
        int host = sighting->node->index;

        if (host != vm->host && sighting->state == VM_STOPPED)
            vm_exclude_host(vm, host, "that host has another definition of it");
    }
}

static void add_past(const Capture *capture, const InventoryVm *guest, Vm *vm)
{
    const Window *window = &guest->window;

    vm->forecast = forecast_copy(&guest->forecast);
    if (window->inside == 0)
        return;
    g_array_set_size(capture->samples, window->count);
    for (int i = 0; i < window->count; i++)
        g_array_index(capture->samples, double, i) = window->samples[i].of[METRIC_CPU];
    vm_set_samples(vm, &g_array_index(capture->samples, double, 0), window->count, window->inside);
}

/*
 * A snapshot has a guest on two hosts at most. A further host that has it holds memory and bears
 * rules that the planner cannot see, so it is left alone.
 */
static void exclude_further_hosts(const Capture *capture, const InventoryVm *guest,
                                  Location location)
{
    for (guint i = 0; i < guest->sightings->len; i++) {
        const Observation *sighting = &g_array_index(guest->sightings, Observation, i);
        Host *host = &capture->snapshot->hosts[sighting->node->index];
        bool counted = location.state != VM_STOPPED &&
                       (sighting->node == location.host || sighting->node == location.towards);

        if (!counted && sighting->state != VM_STOPPED && host->state == HOST_UP)
            host->state = HOST_EXCLUDED;
    }
}

static Vm *add_vm(const Capture *capture, InventoryVm *guest, Location location)
{
    int host = location.host ? location.host->index : NO_HOST;

    guest->slot = capture->snapshot->vm_count;

    Vm *vm = snapshot_add_vm(capture->snapshot, vm_make(vm_spec_ref(guest->spec), host));

    vm->state = location.state;
    vm->migrating_to = location.towards ? location.towards->index : NO_HOST;
    vm->duplicate = location.duplicate;
    vm->frozen = g_strdup(location.doubt);
    add_barriers(capture, guest, vm);
    if (vm->state == VM_STOPPED || guest->transient)
        bar_other_definitions(guest, vm);
    if (vm->state == VM_STOPPED)
        return vm;

    vm->cpu_used = guest_cpu(guest);
    vm->memory_used_bytes = guest_memory_bytes(guest);
    vm->cpu_delay = window_wait(&guest->window, METRIC_CPU_WAIT);
    vm->dirty_bytes_per_s = guest->dirty_bytes_per_s;
    vm->cooldown_ms = MAX(guest->cooldown_ms - capture->now.ms, 0);
    if (capture->for_planning)
        add_past(capture, guest, vm);
    return vm;
}

static void add_waiting(const Capture *capture)
{
    const Controller *controller = capture->controller;

    if (controller->tickets->len == 0)
        return;

    BlindSpots spots = blind_spots_find(controller, capture->now.ms);

    for (guint i = 0; i < controller->tickets->len; i++) {
        const StartRequest *ticket = controller->tickets->pdata[i];

        if (!ticket->guest || ticket->guest->slot != NO_VM)
            continue;

        Vm *vm = add_vm(capture, ticket->guest, guest_locate(ticket->guest, capture->now.ms));

        vm->waited_ms = MAX(capture->now.wall_ms - ticket->request.submitted_wall_ms, 0);
        if (ticket->expires_ms != NEVER)
            vm->max_wait_ms = MAX(ticket->expires_ms - capture->now.ms, 0);
        if (!vm->frozen)
            vm->frozen = blind_spots_doubt(&spots, ticket);
    }
}

static void reserve(Snapshot *snapshot, const Operation *task)
{
    if (task->op.stage != STAGE_QUEUED || !task->to->config)
        return;

    Host *host = &snapshot->hosts[task->to->index];

    if (task->op.type == ACTION_POWER_OFF && host->state == HOST_UP) {
        host->state = HOST_EXCLUDED;
    } else if (task->op.type == ACTION_POWER_ON && host->state == HOST_OFF) {
        host->state = HOST_UP;
        host->booting = true;
    } else if (task->guest && task->guest->slot != NO_VM) {
        Vm *vm = &snapshot->vms[task->guest->slot];

        if (vm->state == VM_STOPPED)
            replace_text(&vm->frozen, "its definition is about to be moved");
        else if (vm->migrating_to == NO_HOST && vm->host != task->to->index)
            vm->migrating_to = task->to->index;
    }
}

static void reserve_committed(const Capture *capture)
{
    const GPtrArray *batches = capture->controller->batches;

    for (guint i = 0; i < batches->len; i++) {
        const Batch *batch = batches->pdata[i];

        for (guint j = 0; batch->committed && j < batch->tasks->len; j++)
            reserve(capture->snapshot, batch->tasks->pdata[j]);
    }
}

/* Guests that declare an apart or together rule of one name are members of one rule. */
static Rule *rule_to_join(GPtrArray *rules, GHashTable *joined, const Rule *declared)
{
    char *key = g_strdup_printf("%d %s", declared->type, declared->name);
    bool collective = declared->type == RULE_APART || declared->type == RULE_TOGETHER;
    Rule *rule = collective ? g_hash_table_lookup(joined, key) : NULL;

    if (!rule) {
        rule = rule_copy(declared);
        g_ptr_array_add(rules, rule);
    }
    g_hash_table_replace(joined, key, rule);
    return rule;
}

static void add_member(Rule *rule, const Rule *declared, const VmSpec *vm)
{
    guint count = rule->vms ? g_strv_length(rule->vms) : 0;

    rule->vms = g_renew(char *, rule->vms, count + 2);
    rule->vms[count] = g_strdup(vm_spec_key(vm));
    rule->vms[count + 1] = NULL;

    /* Where members disagree, the stricter one is right. */
    rule->hard |= declared->hard;
    rule->yield_on_drain &= declared->yield_on_drain;
    if (!rule->across)
        rule->across = g_strdup(declared->across);
}

static void add_rules(const Capture *capture)
{
    const GPtrArray *configured = capture->controller->config->rules;
    Snapshot *snapshot = capture->snapshot;
    g_autoptr(GHashTable) joined = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (guint i = 0; i < configured->len; i++)
        g_ptr_array_add(snapshot->rules, rule_ref(configured->pdata[i]));
    for (int i = 0; i < snapshot->vm_count; i++) {
        const VmSpec *vm = snapshot->vms[i].spec;

        for (guint j = 0; vm->rules && j < vm->rules->len; j++) {
            const Rule *declared = vm->rules->pdata[j];

            add_member(rule_to_join(snapshot->rules, joined, declared), declared, vm);
        }
    }
}

static Snapshot *capture_all(const Controller *controller, Instant now, bool for_planning)
{
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(double));
    Snapshot *snapshot = snapshot_new(controller->config->settings, (int)controller->nodes->len,
                                      (int)controller->guests->len);
    Capture capture = {controller, now, for_planning, snapshot, samples};

    for (guint i = 0; i < controller->nodes->len; i++)
        add_host(&capture, controller->nodes->pdata[i]);
    for (guint i = 0; i < controller->guests->len; i++) {
        InventoryVm *guest = controller->guests->pdata[i];
        Location location = guest_locate(guest, now.ms);

        guest->slot = NO_VM;
        exclude_further_hosts(&capture, guest, location);
        if (location.host)
            add_vm(&capture, guest, location);
    }
    add_waiting(&capture);
    add_rules(&capture);
    if (for_planning)
        reserve_committed(&capture);
    snapshot->wall_ms = now.wall_ms;
    snapshot->utc_offset_s = now.utc_offset_s;
    return snapshot;
}

Snapshot *capture_for_planning(const Controller *controller, Instant now)
{
    const Planning *planning = &controller->planning;
    Snapshot *snapshot = capture_all(controller, now, true);

    snapshot->quiet = control_config_is_quiet(controller->config, now.wall_ms, now.utc_offset_s);
    snapshot->seed = controller->config->seed + (uint32_t)controller->last_id;
    snapshot->last_target = planning->last_target ? planning->last_target->index : NO_HOST;
    snapshot->since_pass = (SincePass){
        .elapsed_ms = planning->pass_ms == LONG_AGO ? INT64_MAX : now.ms - planning->pass_ms,
        .departures = planning->departures,
    };
    turnover_meter_read(controller->turnover, snapshot->turnover);
    return snapshot;
}

Snapshot *capture_for_recheck(const Controller *controller, Instant now)
{
    return capture_all(controller, now, false);
}
