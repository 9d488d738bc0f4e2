#include "control/inventory/protection.h"

#include "control/inventory/host.h"
#include "control/inventory/vm.h"
#include "control/state/gate.h"
#include "control/state/persist.h"
#include "control/state/schema.h"

#define MIN_RETRY_MS (3 * SECOND_MS)
#define MAX_RETRY_MS (5 * MINUTE_MS)
#define DOWN_TIME_PER_RETRY 8

bool protection_is_wanted(const Controller *controller, const InventoryHost *host)
{
    return controller->config->recovery.mode != RECOVERY_OFF &&
           host->config->state != HOST_EXCLUDED;
}

InventoryHost *protection_owner(const Controller *controller, const InventoryVm *vm)
{
    return g_hash_table_lookup(controller->hosts_by_name, vm->protection->owner);
}

bool protection_is_owned_by(const InventoryVm *vm, const InventoryHost *host)
{
    return vm->protection && g_str_equal(vm->protection->owner, host->name);
}

bool protection_awaits_restart(const Controller *controller, const InventoryVm *vm)
{
    const Protection *protection = vm->protection;

    return protection && protection->lost && !protection->due && !vm->operation && !vm->request &&
           vm->spec && protection_owner(controller, vm)->config;
}

void protection_save(Controller *controller, const InventoryVm *vm)
{
    const Protection *protection = vm->protection;
    GVariantBuilder *dictionary = NULL;

    vm_outdate_sums(vm);
    if (!persist_is_enabled(controller))
        return;
    if (protection)
        dictionary = record_write(schema_protection, protection, controller->now);
    if (protection && (protection->spec || vm->spec))
        record_add(dictionary, "vm",
                   record_from_vm_spec(protection->spec ? protection->spec : vm->spec));
    persist_put(controller, persist_key(KIND_PROTECTION, vm->key), dictionary);
}

static Protection *create(const Controller *controller, InventoryVm *vm, const char *owner)
{
    vm->protection = g_new(Protection, 1);
    *vm->protection = (Protection){.owner = g_strdup(owner),
                                   .down_ms = controller->now.ms,
                                   .retry_ms = LONG_AGO,
                                   .undefine_ms = LONG_AGO,
                                   .finished_ms = LONG_AGO};
    return vm->protection;
}

bool protection_restore(Controller *controller, InventoryVm *vm, GVariant *record, GError **error)
{
    Protection *protection = create(controller, vm, "");
    g_autoptr(GVariant) spec = g_variant_lookup_value(record, "vm", G_VARIANT_TYPE_VARDICT);
    bool read = record_read(schema_protection, record, protection, controller->now, error) &&
                (!spec || (protection->spec = record_to_vm_spec(spec, error)));

    inventory_obtain_host(controller, protection->owner);
    if (protection->spec && (protection->lost || !vm->spec))
        vm_set_spec(controller, vm, protection->spec);
    return read;
}

static void observe_stopped(Controller *controller, InventoryVm *vm, InventoryHost *host)
{
    Observation observation = *vm_observation(vm, host);

    observation.state = VM_STOPPED;
    observation.incoming = false;
    vm_observe(controller, vm, observation);
}

/* Its host fell silent before recovery was turned on. Nothing can restart it, but it is missed. */
static void adopt_if_silent(Controller *controller, InventoryVm *vm)
{
    if (vm->protection || vm->operation || vm->request || !vm->spec || vm->observations->len != 1)
        return;

    const Observation *seen = &g_array_index(vm->observations, Observation, 0);

    if (seen->state == VM_RUNNING && seen->host->config &&
        protection_is_wanted(controller, seen->host) &&
        !host_is_reporting(seen->host, controller->now.ms))
        create(controller, vm, seen->host->name)->running = true;
}

void protection_observe_all(Controller *controller)
{
    for (guint i = 0; i < controller->vms->len; i++) {
        InventoryVm *vm = controller->vms->pdata[i];

        adopt_if_silent(controller, vm);

        const Protection *protection = vm->protection;
        InventoryHost *owner = protection ? protection_owner(controller, vm) : NULL;

        if (owner && owner->config && vm->spec && !vm_observation(vm, owner) &&
            !host_is_reporting(owner, controller->now.ms) &&
            (protection->running || protection->lost || protection->due))
            vm_observe(controller, vm,
                       (Observation){owner, protection->running ? VM_RUNNING : VM_STOPPED,
                                     .autostart = protection->autostart, .sampled_ms = LONG_AGO});
    }
    for (guint i = 0; i < controller->hosts->len; i++) {
        InventoryHost *host = controller->hosts->pdata[i];

        for (guint j = 0; host->recovery.fenced && j < host->vms->len; j++)
            observe_stopped(controller, host->vms->pdata[j], host);
    }
}

static void set_owner(Controller *controller, InventoryVm *vm, const InventoryHost *host,
                      const char *boot_id)
{
    Protection *protection = vm->protection;

    if (protection->lost || protection_owner(controller, vm)->recovery.fenced)
        strings_add(&protection->stale_on, protection->owner);
    strings_remove(&protection->stale_on, host->name);
    replace_text(&protection->owner, host->name);
    replace_text(&protection->boot_id, boot_id);
    g_clear_pointer(&protection->fetched, vm_spec_unref);
    g_clear_pointer(&protection->error, g_free);
    g_clear_pointer(&protection->unresolved, g_free);
    protection->lost = protection->due = false;
    protection->down_ms = controller->now.ms;
    protection->retry_ms = LONG_AGO;
}

/* Somebody else has migrated or started it, or the owner has been renamed. */
static bool has_changed_hands(const Controller *controller, const InventoryVm *vm,
                              const Observation *seen)
{
    const InventoryHost *owner = protection_owner(controller, vm);
    const Observation *before = vm_observation(vm, owner);

    if (observation_is_active(seen))
        return !observation_is_active(before) || !host_is_reporting(owner, controller->now.ms);
    return !before && !vm->protection->lost &&
           !strings_contain(vm->protection->stale_on, seen->host->name);
}

static bool forget_removed_definitions(const Controller *controller, InventoryVm *vm)
{
    GStrv *names = &vm->protection->stale_on;

    for (char **name = *names; name && *name; name++) {
        const InventoryHost *host = g_hash_table_lookup(controller->hosts_by_name, *name);

        if (host && host->config && !host->recovery.fenced &&
            host_is_reporting(host, controller->now.ms) && !vm_observation(vm, host))
            return strings_remove(names, host->name);
    }
    return false;
}

bool protection_have_same_disks(const VmSpec *a, const VmSpec *b)
{
    return strings_equal_as_sets(a->exclusive_disks, b->exclusive_disks) &&
           strings_equal_as_sets(a->shareable_disks, b->shareable_disks);
}

/* Returns whether the host has booted since it last reported the VM. */
static bool take_owners_report(const Controller *controller, InventoryVm *vm,
                               const Observation *seen)
{
    Protection *protection = vm->protection;
    const char *boot_id = host_boot_id(seen->host);
    bool booted = strings_known_to_differ(protection->boot_id, boot_id);
    bool held_back = (protection->running && protection->stamped) ||
                     (seen->autostart && seen->stamp == STAMP_OTHER_BOOT);

    if (observation_is_active(seen)) {
        protection->lost = protection->due = false;
    } else if (!protection->due && (protection->lost || (booted && held_back))) {
        protection->due = true;
        protection->down_ms = controller->now.ms;
        protection->retry_ms = LONG_AGO;
        g_clear_pointer(&protection->error, g_free);
    }
    if (booted || !protection->boot_id)
        replace_text(&protection->boot_id, boot_id);
    protection->running = seen->state == VM_RUNNING;
    if (seen->sampled_ms >= protection->finished_ms)
        protection->autostart = seen->autostart;
    protection->stamped = seen->stamp != STAMP_NONE;
    protection->outdated =
        protection->spec && !protection_have_same_disks(protection->spec, vm->spec);
    return booted;
}

/* Its owner no longer has it. Somebody may have migrated it, so other hosts must report again. */
static void note_gone(Controller *controller, Protection *protection)
{
    protection->running = protection->due = false;
    if (protection->lost)
        protection->down_ms = controller->last_fence_ms = controller->now.ms;
}

static bool flags_differ(const Protection *a, const Protection *b)
{
    return a->running != b->running || a->autostart != b->autostart || a->stamped != b->stamped ||
           a->outdated != b->outdated || a->lost != b->lost || a->due != b->due;
}

/* A record is kept while any other host has a definition, which must not come to own the VM. */
static bool is_needless(const Controller *controller, const InventoryVm *vm,
                        const InventoryHost *owner)
{
    const Protection *protection = vm->protection;

    return !protection_is_wanted(controller, owner) && !protection->stamped && !protection->lost &&
           !protection->due && !protection->stale_on && vm->observations->len <= 1;
}

void protection_review(Controller *controller, InventoryVm *vm, InventoryHost *host)
{
    if (!vm->protection && !vm->spec->boot_stamp && !protection_is_wanted(controller, host))
        return;

    const Observation *seen = vm_observation(vm, host);
    bool changed = false;

    if (vm->operation || !gate_check(controller, GATE_LEAD, NULL) ||
        (seen && (seen->stamp == STAMP_UNKNOWN || seen->incoming)) || (!seen && !vm->protection))
        return;
    if (!vm->protection) {
        create(controller, vm, host->name);
        changed = true;
    } else if (seen && !protection_is_owned_by(vm, host) &&
               has_changed_hands(controller, vm, seen)) {
        set_owner(controller, vm, host, NULL);
        changed = true;
    }

    Protection before = *vm->protection;
    bool owned = protection_is_owned_by(vm, host);

    if (owned && seen)
        changed |= take_owners_report(controller, vm, seen);
    else if (owned)
        note_gone(controller, vm->protection);
    changed |= forget_removed_definitions(controller, vm) || flags_differ(&before, vm->protection);
    if (owned && is_needless(controller, vm, host)) {
        vm_forget_protection(vm);
        changed = true;
    }
    if (changed)
        protection_save(controller, vm);
}

void protection_note_arrival(Controller *controller, const Operation *op)
{
    InventoryVm *vm = op->vm;

    if (!vm->protection)
        return;
    set_owner(controller, vm, op->to, op->to_boot_id);
    vm->protection->running = op->from ? op->before.state == DOMAIN_RUNNING : true;
    protection_save(controller, vm);
}

void protection_note_finish(Controller *controller, InventoryVm *vm, const InventoryHost *left_on)
{
    if (!vm->protection)
        return;
    vm->protection->finished_ms = controller->now.ms;
    if (!left_on)
        return;
    strings_add(&vm->protection->stale_on, left_on->name);
    protection_save(controller, vm);
}

static void mark_lost(Controller *controller, InventoryVm *vm)
{
    Protection *protection = vm->protection;

    protection->lost = true;
    protection->due = protection->running = false;
    protection->down_ms = controller->last_fence_ms = controller->now.ms;
    protection->retry_ms = LONG_AGO;
    replace_text(&protection->lost_from, protection->owner);
    g_clear_pointer(&protection->error, g_free);
    g_clear_pointer(&protection->unresolved, g_free);
    if (protection->spec)
        vm_set_spec(controller, vm, protection->spec);
    vm_clear_backoffs(controller, vm);
    replan_soon(controller);
}

/* The VM is not active on the source of its migration, and the target has been fenced. */
static void note_died_on_target(Controller *controller, const Operation *op)
{
    InventoryVm *vm = op->vm;
    bool ran = op->before.state == DOMAIN_RUNNING;

    if (vm_observation(vm, op->from)) {
        vm->protection->due |= ran;
        vm->protection->down_ms = controller->now.ms;
        return;
    }
    set_owner(controller, vm, op->to, op->to_boot_id);
    if (ran)
        mark_lost(controller, vm);
}

void protection_note_failed_move(Controller *controller, const Operation *op, bool outcome_known)
{
    InventoryVm *vm = op->vm;
    const InventoryHost *ends[] = {op->from, op->to};

    if (!vm->protection)
        return;
    /* It may be running on either host, so only a report can say where it belongs. */
    if (!outcome_known) {
        protection_give_up(controller, vm);
        return;
    }
    if (!op->from->recovery.fenced && !op->to->recovery.fenced)
        return;
    if (!op->from->recovery.fenced && protection_is_owned_by(vm, op->from) &&
        !observation_is_active(vm_observation(vm, op->from)))
        note_died_on_target(controller, op);
    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
        const Observation *seen = vm_observation(vm, ends[i]);

        if (!protection_is_owned_by(vm, ends[i]) &&
            (ends[i]->recovery.fenced || (seen && !observation_is_active(seen))))
            strings_add(&vm->protection->stale_on, ends[i]->name);
    }
    protection_save(controller, vm);
}

/* A standby's own last report from the owner may be newer than the record, so both must agree. */
bool protection_would_be_lost(const InventoryVm *vm, const InventoryHost *owner)
{
    const Protection *protection = vm->protection;

    return protection_is_owned_by(vm, owner) &&
           (protection->lost || protection->due ||
            (protection->running &&
             (vm->operation || observation_is_active(vm_observation(vm, owner)))));
}

int protection_lose_vms(Controller *controller, InventoryHost *host)
{
    int count = 0;

    for (guint i = 0; i < controller->vms->len; i++) {
        InventoryVm *vm = controller->vms->pdata[i];
        Protection *protection = vm->protection;
        const Observation *seen = protection ? vm_observation(vm, host) : NULL;

        if (protection_would_be_lost(vm, host)) {
            if (seen && seen->stamp != STAMP_UNKNOWN && !vm->operation) {
                protection->stamped &= seen->stamp != STAMP_NONE;
                protection->outdated |=
                    protection->spec && !protection_have_same_disks(protection->spec, vm->spec);
            }
            mark_lost(controller, vm);
            protection_save(controller, vm);
            count++;
        } else if (protection && !protection->lost &&
                   g_strcmp0(protection->lost_from, host->name) == 0) {
            g_clear_pointer(&protection->lost_from, g_free);
            protection_save(controller, vm);
        }
    }
    for (guint i = 0; i < host->vms->len; i++)
        observe_stopped(controller, host->vms->pdata[i], host);
    return count;
}

void protection_give_up(Controller *controller, InventoryVm *vm)
{
    vm->protection->lost = vm->protection->due = vm->protection->running = false;
    protection_save(controller, vm);
}

void protection_retry_later(Controller *controller, InventoryVm *vm, const char *error)
{
    Protection *protection = vm->protection;
    int64_t down_ms = controller->now.ms - protection->down_ms;

    replace_text(&protection->error, error);
    protection->retry_ms =
        controller->now.ms + CLAMP(down_ms / DOWN_TIME_PER_RETRY, MIN_RETRY_MS, MAX_RETRY_MS);
}
