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
InventoryVm *guest_obtain(Controller *controller, const char *key);
void guest_free(InventoryVm *guest);

/* By a name or UUID that a user typed, among those that some host has. */
InventoryVm *guest_find(const Controller *controller, const char *name, GError **error);

void guest_set_spec(Controller *controller, InventoryVm *guest, VmSpec *spec);

/* Adds the sighting, or replaces the one from the same host. */
void guest_sight(Controller *controller, InventoryVm *guest, Observation sighting);
void guest_unsight(Controller *controller, InventoryVm *guest, InventoryHost *node);
void guest_unsight_all(Controller *controller, InventoryHost *node);
const InventoryHost *guest_paused_on(const InventoryVm *guest); /* or NULL */
const Observation *guest_sighting(const InventoryVm *guest, const InventoryHost *node);

/* Makes its sighting on a host agree with what libvirt has just said. */
void guest_settle(Controller *controller, InventoryVm *guest, InventoryHost *node,
                  const DomainStatus *presence);

/* Whether libvirt has said since then what that host has of the guest. */
bool guest_is_settled_since(const InventoryVm *guest, const InventoryHost *node, int64_t ms);

/* Its stopped definition has been removed from a host. That says nothing of a running copy. */
void guest_note_undefined(Controller *controller, InventoryVm *guest, InventoryHost *node);
bool guest_is_undefined_since(const InventoryVm *guest, const InventoryHost *node, int64_t ms);

/* Whether a sighting still counts. A host's silence does not undo a second copy that was found. */
bool guest_trusts(const InventoryVm *guest, const Observation *sighting, int64_t now_ms);

Location guest_locate(const InventoryVm *guest, int64_t now_ms);
Location guest_locate_by_reports(const InventoryVm *guest,
                                 int64_t now_ms); /* whatever move is open */

/* Window means. */
double guest_cpu(const InventoryVm *guest);
int64_t guest_memory_bytes(const InventoryVm *guest);

/* It has moved, whoever moved it. */
void guest_note_move(Controller *controller, InventoryVm *guest, InventoryHost *from);

void guest_start_cooldown(Controller *controller, InventoryVm *guest);

/* Keeps the guest from a host for `base_ms`, doubled for each time that this has happened lately.
 */
void guest_back_off(Controller *controller, InventoryVm *guest, const InventoryHost *node,
                    int64_t base_ms, const char *reason);
void guest_add_backoff(InventoryVm *guest, Backoff backoff); /* takes over its strings */
void guest_lift_backoffs(Controller *controller, InventoryVm *guest);

/* Drops old back-offs, and says whether nothing is left that is worth remembering it for. */
bool guest_lapse(Controller *controller, InventoryVm *guest);
