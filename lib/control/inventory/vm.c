#include "control/inventory/vm.h"

#include "base/text.h"
#include "control/inventory/host.h"
#include "control/state/persist.h"
#include "control/state/schema.h"

/* A VM that disappears is remembered this long, so that its forecast survives a reboot. */
#define REMEMBER_MS HOUR_MS

#define MAX_DOUBLINGS 6

InventoryVm *inventory_obtain_vm(Controller *controller, const char *key)
{
    InventoryVm *vm = g_hash_table_lookup(controller->vms_by_key, key);

    if (vm)
        return vm;
    vm = g_new(InventoryVm, 1);
    *vm = (InventoryVm){
        .key = g_strdup(key),
        .observations = g_array_sized_new(false, false, sizeof(Observation), 1),
        .seen_ms = controller->now.ms,
        .inactive_ms = LONG_AGO,
        .duplicate_since_ms = NEVER,
        .memory_used_bytes = -1,
        .forecast_stored_ms = controller->now.ms - g_str_hash(key) % HOUR_MS,
        .dirty_bytes_per_s = NAN,
        .measured_ms = LONG_AGO,
        .cooldown_until_ms = LONG_AGO,
        .slot = NO_VM,
    };
    g_ptr_array_add(controller->vms, vm);
    g_hash_table_insert(controller->vms_by_key, vm->key, vm);
    return vm;
}

bool vm_is_worth_checking(const Controller *controller, const InventoryVm *vm)
{
    const VmSpec *spec = vm->spec;

    return !spec->needs.blockers && spec->movable != MOVABLE_NEVER &&
           (storage_array_length(vm->local_disks) > 0
                ? !local_disks_find_problem(vm->local_disks)
                : settings_shares_disks(controller->settings, &spec->needs));
}

bool vm_needs_check(const InventoryVm *vm)
{
    return vm->spec->needs.likely_blockers || local_disks_find_kind(vm->local_disks, DISK_WRITABLE);
}

bool vm_is_being_checked(const InventoryVm *vm)
{
    return vm->check && vm->check->awaited_id != 0;
}

void vm_forget_check(InventoryVm *vm)
{
    if (!vm->check)
        return;
    vm_spec_unref(vm->check->spec);
    g_free(vm->check->refusal);
    g_clear_pointer(&vm->check, g_free);
}

void vm_forget_protection(InventoryVm *vm)
{
    g_autofree Protection *protection = g_steal_pointer(&vm->protection);

    if (!protection)
        return;
    field_clear(schema_protection, protection);
    g_clear_pointer(&protection->spec, vm_spec_unref);
    g_clear_pointer(&protection->fetched, vm_spec_unref);
    g_free(protection->error);
    g_free(protection->unresolved);
}

void inventory_free_vm(InventoryVm *vm)
{
    vm_forget_protection(vm);
    vm_forget_check(vm);
    g_clear_pointer(&vm->snapshots, held_snapshots_free);
    g_clear_pointer(&vm->local_disks, g_array_unref);
    g_free(vm->key);
    g_clear_pointer(&vm->spec, vm_spec_unref);
    g_array_unref(vm->observations);
    g_clear_pointer(&vm->inspections, g_array_unref);
    window_clear(&vm->window);
    forecast_clear(&vm->forecast);
    g_clear_pointer(&vm->backoffs, g_array_unref);
    g_free(vm);
}

void vm_outdate_sums(const InventoryVm *vm)
{
    for (guint i = 0; i < vm->observations->len; i++)
        g_array_index(vm->observations, Observation, i).host->vm_sums.current = false;
}

void vm_set_spec(Controller *controller, InventoryVm *vm, VmSpec *spec)
{
    if (spec == vm->spec)
        return;
    for (guint i = 0; i < vm->observations->len; i++)
        persist_mark_host_vms(controller, g_array_index(vm->observations, Observation, i).host);
    g_clear_pointer(&vm->spec, vm_spec_unref);
    vm->spec = vm_spec_ref(spec);
}

static int observation_index(const InventoryVm *vm, const InventoryHost *host)
{
    for (guint i = 0; i < vm->observations->len; i++) {
        if (g_array_index(vm->observations, Observation, i).host == host)
            return (int)i;
    }
    return -1;
}

const Observation *vm_observation(const InventoryVm *vm, const InventoryHost *host)
{
    int index = observation_index(vm, host);

    return index < 0 ? NULL : &g_array_index(vm->observations, Observation, index);
}

bool observation_is_active(const Observation *observation)
{
    return observation && observation->state != VM_STOPPED;
}

bool host_has_active_vms(const InventoryHost *host)
{
    for (guint i = 0; i < host->vms->len; i++) {
        if (vm_observation(host->vms->pdata[i], host)->state != VM_STOPPED)
            return true;
    }
    return false;
}

void vm_observe(Controller *controller, InventoryVm *vm, Observation observation)
{
    int index = observation_index(vm, observation.host);
    Observation *known = index < 0 ? NULL : &g_array_index(vm->observations, Observation, index);

    if (!known || known->state != observation.state || known->autostart != observation.autostart)
        persist_mark_host_vms(controller, observation.host);
    vm_outdate_sums(vm);
    observation.host->vm_sums.current = false;
    if (observation_is_active(known) && observation.state == VM_STOPPED)
        vm->inactive_ms = controller->now.ms;
    if (known) {
        *known = observation;
        return;
    }
    g_array_append_val(vm->observations, observation);
    g_ptr_array_add(observation.host->vms, vm);
}

void vm_drop_observation(Controller *controller, InventoryVm *vm, InventoryHost *host)
{
    int index = observation_index(vm, host);

    if (index < 0)
        return;
    vm_outdate_sums(vm);
    if (g_array_index(vm->observations, Observation, index).state != VM_STOPPED)
        vm->inactive_ms = controller->now.ms;
    g_array_remove_index(vm->observations, index);
    g_ptr_array_remove(host->vms, vm);
    if (vm->unresponsive_on == host)
        vm->unresponsive_on = NULL;
    persist_mark_host_vms(controller, host);
}

const InventoryHost *vm_paused_on(const InventoryVm *vm)
{
    for (guint i = 0; i < vm->observations->len; i++) {
        const Observation *observation = &g_array_index(vm->observations, Observation, i);

        if (observation->state == VM_PAUSED)
            return observation->host;
    }
    return NULL;
}

static Inspection *find_inspection(const InventoryVm *vm, const InventoryHost *host)
{
    for (guint i = 0; vm->inspections && i < vm->inspections->len; i++) {
        if (g_array_index(vm->inspections, Inspection, i).host == host)
            return &g_array_index(vm->inspections, Inspection, i);
    }
    return NULL;
}

static Inspection *obtain_inspection(InventoryVm *vm, const InventoryHost *host)
{
    if (!vm->inspections)
        vm->inspections = g_array_new(false, false, sizeof(Inspection));
    if (!find_inspection(vm, host))
        g_array_append_val(vm->inspections, ((Inspection){host, LONG_AGO, LONG_AGO}));
    return find_inspection(vm, host);
}

/*
 * Reports are taken in order, so an inspection is obsolete once its host has sent a later report.
 */
static void drop_old_inspections(InventoryVm *vm)
{
    for (guint i = vm->inspections ? vm->inspections->len : 0; i-- > 0;) {
        const Inspection *inspect = &g_array_index(vm->inspections, Inspection, i);

        if (inspect->host->reported_ms >= MAX(inspect->at_ms, inspect->undefined_ms))
            g_array_remove_index_fast(vm->inspections, i);
    }
}

bool vm_is_inspected_since(const InventoryVm *vm, const InventoryHost *host, int64_t ms)
{
    const Inspection *inspect = find_inspection(vm, host);

    return inspect && inspect->at_ms > ms;
}

bool vm_is_undefined_since(const InventoryVm *vm, const InventoryHost *host, int64_t ms)
{
    const Inspection *inspect = find_inspection(vm, host);

    return inspect && inspect->undefined_ms > ms;
}

void vm_note_undefined(Controller *controller, InventoryVm *vm, InventoryHost *host)
{
    const Observation *observation = vm_observation(vm, host);

    if (!host || !host->config)
        return;
    obtain_inspection(vm, host)->undefined_ms = controller->now.ms;
    if (observation && observation->state == VM_STOPPED)
        vm_drop_observation(controller, vm, host);
}

void vm_apply_inspection(Controller *controller, InventoryVm *vm, InventoryHost *host,
                         const DomainStatus *status)
{
    static const VmState states[] = {
        [DOMAIN_STOPPED] = VM_STOPPED,
        [DOMAIN_PAUSED] = VM_PAUSED,
        [DOMAIN_RUNNING] = VM_RUNNING,
    };

    /* A VM with no spec cannot be in a snapshot, so wait for a report, which brings one. */
    if (!host || !host->config || !vm->spec || status->state == DOMAIN_UNREACHABLE ||
        host->recovery.fenced)
        return;
    obtain_inspection(vm, host)->at_ms = controller->now.ms;
    if (status->state == DOMAIN_ABSENT)
        vm_drop_observation(controller, vm, host);
    else
        vm_observe(controller, vm,
                   (Observation){host, states[status->state], false, status->autostart,
                                 controller->now.ms, false, STAMP_UNKNOWN});
}

bool vm_trusts(const InventoryVm *vm, const Observation *observation, int64_t now_ms)
{
    return host_is_reporting(observation->host, now_ms) ||
           (vm->duplicate_confirmed && observation->host->expected);
}

/* Ranks a VM's observations by how well each shows where the VM really is. */
static int weight(const Observation *observation, int64_t now_ms)
{
    if (observation->state == VM_STOPPED)
        return 1;
    if (observation->incoming)
        return 2;
    return 3 + (observation->state == VM_RUNNING) +
           2 * host_is_reporting(observation->host, now_ms);
}

Location vm_locate_by_reports(const InventoryVm *vm, int64_t now_ms)
{
    const Observation *all = (const Observation *)(void *)vm->observations->data;
    const Observation *best = NULL;

    for (guint i = 0; i < vm->observations->len; i++) {
        if (!best || weight(&all[i], now_ms) > weight(best, now_ms))
            best = &all[i];
    }
    if (!best)
        return (Location){0};

    Location location = {.host = best->host, .state = best->state};

    if (best->incoming)
        location.doubt = "it is arriving from a host that does not report it";
    if (vm->unresponsive_on)
        location.doubt = "it is unresponsive: its QEMU does not answer libvirt";
    for (guint i = 0; i < vm->observations->len; i++) {
        const Observation *other = &all[i];

        if (other == best || other->state == VM_STOPPED || !vm_trusts(vm, other, now_ms))
            continue;
        location.towards = other->host;
        if (other->incoming)
            continue;
        location.duplicate = vm->duplicate_confirmed;
        location.doubt = location.duplicate
                             ? "it runs on two hosts; destroy one copy, and check its disks"
                             : "it is seen on two hosts";
    }
    return location;
}

Location vm_locate(const InventoryVm *vm, int64_t now_ms)
{
    Location location = vm_locate_by_reports(vm, now_ms);
    const Operation *op = vm->operation;

    if (!op || !vm->spec)
        return location;
    if (op->offline) {
        location.doubt = "its definition is being moved";
        return location;
    }
    if (!op->to->config || (action_kinds[op->info.type].has_source && !op->from->config)) {
        /* The VM keeps its room on the target, where it may not have been reported yet. */
        if (op->to->config)
            location = (Location){.host = op->to, .state = VM_RUNNING};
        location.doubt = "it was on its way to or from a host that is no longer configured";
        return location;
    }

    /* During a migration the two hosts' reports are out of step, so the operation decides. */
    return (Location){
        .host = op->from,
        .towards = op->to,
        .state = op->before.state == DOMAIN_PAUSED ? VM_PAUSED : VM_RUNNING,
        .doubt = op->stalled ? "the outcome of its last migration is unknown" : NULL,
    };
}

static bool is_somewhere(const InventoryVm *vm)
{
    return vm->spec &&
           (vm->observations->len > 0 || vm->operation || (vm->protection && vm->protection->lost));
}

static void suggest(const Controller *controller, const char *name, GError **error)
{
    g_autofree const char **names = g_new(const char *, controller->vms->len + 1);
    size_t count = 0;

    for (guint i = 0; i < controller->vms->len; i++) {
        const InventoryVm *vm = controller->vms->pdata[i];

        if (is_somewhere(vm))
            names[count++] = vm->spec->name;
    }
    text_unknown(error, "VM", name, names, count);
}

InventoryVm *inventory_find_vm(const Controller *controller, const char *name, GError **error)
{
    g_autofree char *uuid = g_ascii_strdown(name, -1);
    InventoryVm *found = g_hash_table_lookup(controller->vms_by_key, uuid);

    if (found && is_somewhere(found) && found->spec->uuid)
        return found;
    found = NULL;
    for (guint i = 0; i < controller->vms->len; i++) {
        InventoryVm *vm = controller->vms->pdata[i];

        if (!is_somewhere(vm) || !g_str_equal(vm->spec->name, name))
            continue;
        if (found) {
            error_set(error, ERROR_INVALID, "two VMs are named \"%s\"; give the UUID, %s or %s",
                      name, found->key, vm->key);
            return NULL;
        }
        found = vm;
    }
    if (!found)
        suggest(controller, name, error);
    return found;
}

double vm_cpu(const InventoryVm *vm)
{
    return window_mean(&vm->window, METRIC_CPU, vm->expected_cpu);
}

int64_t vm_memory_bytes(const InventoryVm *vm)
{
    int64_t latest = vm->memory_used_bytes >= 0 ? vm->memory_used_bytes : vm->spec->memory_bytes;

    return (int64_t)window_mean(&vm->window, METRIC_MEMORY, (double)latest);
}

void vm_start_cooldown(Controller *controller, InventoryVm *vm)
{
    vm->cooldown_until_ms = controller->now.ms + controller->settings->cooldown_ms;
    persist_mark_vm(controller, vm);
}

void vm_note_move(Controller *controller, InventoryVm *vm, InventoryHost *from)
{
    vm_start_cooldown(controller, vm);
    vm->forecast.moves++;
    window_forget_waits(&vm->window);
    host_forget_contention(from);
}

static void clear_backoff(void *data)
{
    Backoff *backoff = data;

    g_free(backoff->host);
    g_free(backoff->reason);
}

void vm_add_backoff(InventoryVm *vm, Backoff backoff)
{
    if (!vm->backoffs) {
        vm->backoffs = g_array_new(false, false, sizeof(Backoff));
        g_array_set_clear_func(vm->backoffs, clear_backoff);
    }
    g_array_append_val(vm->backoffs, backoff);
}

/* Removes the back-off from a host, and returns the failures that it had counted. */
static int take_failures(InventoryVm *vm, const InventoryHost *host)
{
    for (guint i = 0; vm->backoffs && i < vm->backoffs->len; i++) {
        const Backoff *backoff = &g_array_index(vm->backoffs, Backoff, i);
        int failures = backoff->failures;

        if (g_str_equal(backoff->host, host->name)) {
            g_array_remove_index(vm->backoffs, i);
            return failures;
        }
    }
    return 0;
}

void vm_back_off(Controller *controller, InventoryVm *vm, const InventoryHost *host,
                 int64_t base_ms, const char *reason)
{
    int failures = take_failures(vm, host);
    Backoff backoff = {
        .host = g_strdup(host->name),
        .reason = g_strdup(reason),
        .until_ms = controller->now.ms + (base_ms << MIN(failures, MAX_DOUBLINGS)),
        .failures = failures + 1,
    };

    vm_add_backoff(vm, backoff);
    persist_mark_vm(controller, vm);
}

void vm_end_backoff(Controller *controller, InventoryVm *vm, const InventoryHost *host)
{
    if (take_failures(vm, host) > 0)
        persist_mark_vm(controller, vm);
}

void vm_clear_backoffs(Controller *controller, InventoryVm *vm)
{
    if (!vm->backoffs)
        return;
    g_clear_pointer(&vm->backoffs, g_array_unref);
    persist_mark_vm(controller, vm);
}

/* A back-off is kept for a day after it ends, so that the next failure doubles it. */
static bool has_live_backoff(const InventoryVm *vm, int64_t now_ms)
{
    for (guint i = 0; vm->backoffs && i < vm->backoffs->len; i++) {
        if (now_ms < g_array_index(vm->backoffs, Backoff, i).until_ms + DAY_MS)
            return true;
    }
    return false;
}

bool vm_expire(Controller *controller, InventoryVm *vm)
{
    int64_t now_ms = controller->now.ms;

    drop_old_inspections(vm);
    if (!has_live_backoff(vm, now_ms))
        vm_clear_backoffs(controller, vm);
    if (vm->observations->len > 0)
        vm->seen_ms = now_ms;
    return now_ms >= MAX(vm->seen_ms + REMEMBER_MS, vm->cooldown_until_ms) && !vm->backoffs &&
           vm->operation_count == 0 && !vm->request && !vm->snapshots && vm->paused_by_id == 0 &&
           !vm->unsaved;
}
