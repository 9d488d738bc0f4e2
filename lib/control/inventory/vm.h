/* The inventory's guests: one for each UUID, however many hosts see it. */
#pragma once

#include "control/state/state.h"

typedef struct {
    InventoryHost *host;    /* NULL if no host has it */
    InventoryHost *towards; /* where it also holds memory, or NULL */
    VmState state;
    bool duplicate;    /* it is known to run on both */
    const char *doubt; /* static: why it must be left alone, or NULL */
} Location;

/* Finds the guest, or adds it with no sightings. */
InventoryVm *inventory_obtain_vm(Controller *controller, const char *key);
void inventory_free_vm(InventoryVm *vm);

/* By a name or UUID that a user typed, among those that some host has. */
InventoryVm *inventory_find_vm(const Controller *controller, const char *name, GError **error);

void vm_set_spec(Controller *controller, InventoryVm *vm, VmSpec *spec);

/* Adds the sighting, or replaces the one from the same host. */
void vm_observe(Controller *controller, InventoryVm *vm, Observation observation);
void vm_drop_observation(Controller *controller, InventoryVm *vm, InventoryHost *host);
const InventoryHost *vm_paused_on(const InventoryVm *vm); /* or NULL */
const Observation *vm_observation(const InventoryVm *vm, const InventoryHost *host);

/* Makes its sighting on a host agree with what libvirt has just said. */
void vm_apply_inspection(Controller *controller, InventoryVm *vm, InventoryHost *host,
                         const DomainStatus *status);

/* Whether libvirt has said since then what that host has of the guest. */
bool vm_is_inspected_since(const InventoryVm *vm, const InventoryHost *host, int64_t ms);

/* Its stopped definition has been removed from a host. That says nothing of a running copy. */
void vm_note_undefined(Controller *controller, InventoryVm *vm, InventoryHost *host);
bool vm_is_undefined_since(const InventoryVm *vm, const InventoryHost *host, int64_t ms);

/* Whether a sighting still counts. A host's silence does not undo a second copy that was found. */
bool vm_trusts(const InventoryVm *vm, const Observation *observation, int64_t now_ms);

Location vm_locate(const InventoryVm *vm, int64_t now_ms);
Location vm_locate_by_reports(const InventoryVm *vm, int64_t now_ms); /* whatever move is open */

/* Window means. */
double vm_cpu(const InventoryVm *vm);
int64_t vm_memory_bytes(const InventoryVm *vm);

/* It has moved, whoever moved it. */
void vm_note_move(Controller *controller, InventoryVm *vm, InventoryHost *from);

void vm_start_cooldown(Controller *controller, InventoryVm *vm);

/* Keeps the guest from a host for `base_ms`, doubled for each time that this has happened lately.
 */
void vm_back_off(Controller *controller, InventoryVm *vm, const InventoryHost *host,
                 int64_t base_ms, const char *reason);
void vm_add_backoff(InventoryVm *vm, Backoff backoff); /* takes over its strings */
void vm_clear_backoffs(Controller *controller, InventoryVm *vm);

/* Drops old back-offs, and says whether nothing is left that is worth remembering it for. */
bool vm_expire(Controller *controller, InventoryVm *vm);
