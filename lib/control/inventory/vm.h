/* The VMs of the inventory: one for each UUID, however many hosts report it. */
#pragma once

#include "control/state/state.h"

typedef struct {
    InventoryHost *host;    /* NULL if no host has it */
    InventoryHost *towards; /* a second host where it holds memory, or NULL */
    VmState state;
    bool duplicate;    /* it is known to run on both */
    const char *doubt; /* why it must be left alone (a static string), or NULL */
} Location;

/* Finds the VM, or adds it with no observations. */
InventoryVm *inventory_obtain_vm(Controller *controller, const char *key);
void inventory_free_vm(InventoryVm *vm);

/* Finds a VM that some host has, by a name or UUID that a user typed. */
InventoryVm *inventory_find_vm(const Controller *controller, const char *name, GError **error);

/* Makes the `vm_sums` of its hosts out of date. */
void vm_outdate_sums(const InventoryVm *vm);

void vm_set_spec(Controller *controller, InventoryVm *vm, VmSpec *spec);

/* Adds the observation, or replaces the one from the same host. */
void vm_observe(Controller *controller, InventoryVm *vm, Observation observation);
void vm_drop_observation(Controller *controller, InventoryVm *vm, InventoryHost *host);
bool host_has_active_vms(const InventoryHost *host);
const InventoryHost *vm_paused_on(const InventoryVm *vm); /* or NULL */
const Observation *vm_observation(const InventoryVm *vm, const InventoryHost *host);
bool observation_is_active(const Observation *observation); /* false for NULL */

/* Makes the observation from a host agree with what libvirt on that host has just answered. */
void vm_apply_inspection(Controller *controller, InventoryVm *vm, InventoryHost *host,
                         const DomainStatus *status);

/* Whether the VM has been inspected on that host since `ms`. */
bool vm_is_inspected_since(const InventoryVm *vm, const InventoryHost *host, int64_t ms);

/* Notes that its stopped definition was removed from a host. A running copy is not affected. */
void vm_note_undefined(Controller *controller, InventoryVm *vm, InventoryHost *host);
bool vm_is_undefined_since(const InventoryVm *vm, const InventoryHost *host, int64_t ms);

/* Whether an observation still counts. A confirmed duplicate counts even on a silent host. */
bool vm_trusts(const InventoryVm *vm, const Observation *observation, int64_t now_ms);

Location vm_locate(const InventoryVm *vm, int64_t now_ms);
Location vm_locate_by_reports(const InventoryVm *vm, int64_t now_ms); /* ignores its operation */

/* Window means. */
double vm_cpu(const InventoryVm *vm);
int64_t vm_memory_bytes(const InventoryVm *vm);

/* Notes that the VM has migrated, whether placerd or somebody else moved it. */
void vm_note_move(Controller *controller, InventoryVm *vm, InventoryHost *from);

void vm_start_cooldown(Controller *controller, InventoryVm *vm);

/* Keeps the VM from a host for `base_ms`, doubled for each recent failure there. */
void vm_back_off(Controller *controller, InventoryVm *vm, const InventoryHost *host,
                 int64_t base_ms, const char *reason);
void vm_add_backoff(InventoryVm *vm, Backoff backoff); /* takes over its strings */
void vm_end_backoff(Controller *controller, InventoryVm *vm, const InventoryHost *host);
void vm_clear_backoffs(Controller *controller, InventoryVm *vm);

/* Drops old inspections and back-offs. Returns true if the VM itself can now be forgotten. */
bool vm_expire(Controller *controller, InventoryVm *vm);

/* False if the VM must stay whatever libvirt would say about migrating it. */
bool vm_is_worth_checking(const Controller *controller, const InventoryVm *vm);

/* Whether libvirt must be asked even if no move has failed: a local disk may hide snapshots. */
bool vm_needs_check(const InventoryVm *vm);
bool vm_is_being_checked(const InventoryVm *vm); /* libvirt's answer is awaited */
void vm_forget_check(InventoryVm *vm);
void vm_forget_protection(InventoryVm *vm); /* but not its record */
