/* The inventory's guests: one for each UUID, however many hosts see it. */
#pragma once

#include "control/state.h"

typedef struct {
    Node *host;    /* NULL if no host has it */
    Node *towards; /* where it also holds memory, or NULL */
    VmState state;
    bool duplicate;    /* it is known to run on both */
    const char *doubt; /* static: why it must be left alone, or NULL */
} Location;

/* Finds the guest, or adds it with no sightings. */
Guest *guest_obtain(Controller *controller, const char *key);
void guest_free(Guest *guest);

/* By a name or UUID that a user typed, among those that some host has. */
Guest *guest_find(const Controller *controller, const char *name, GError **error);

void guest_set_spec(Controller *controller, Guest *guest, VmSpec *spec);

/* Adds the sighting, or replaces the one from the same host. */
void guest_sight(Controller *controller, Guest *guest, Sighting sighting);
void guest_unsight(Controller *controller, Guest *guest, Node *node);
void guest_unsight_all(Controller *controller, Node *node);
const Node *guest_paused_on(const Guest *guest); /* or NULL */
const Sighting *guest_sighting(const Guest *guest, const Node *node);

/* Makes its sighting on a host agree with what libvirt has just said. */
void guest_settle(Controller *controller, Guest *guest, Node *node, const Presence *presence);

/* Whether libvirt has said since then what that host has of the guest. */
bool guest_is_settled_since(const Guest *guest, const Node *node, int64_t ms);

/* Its stopped definition has been removed from a host. That says nothing of a running copy. */
void guest_note_undefined(Controller *controller, Guest *guest, Node *node);
bool guest_is_undefined_since(const Guest *guest, const Node *node, int64_t ms);

/* Whether a sighting still counts. A host's silence does not undo a second copy that was found. */
bool guest_trusts(const Guest *guest, const Sighting *sighting, int64_t now_ms);

Location guest_locate(const Guest *guest, int64_t now_ms);
Location guest_locate_by_reports(const Guest *guest, int64_t now_ms); /* whatever move is open */

/* Window means. */
double guest_cpu(const Guest *guest);
int64_t guest_memory_bytes(const Guest *guest);

/* It has moved, whoever moved it. */
void guest_note_move(Controller *controller, Guest *guest, Node *from);

void guest_start_cooldown(Controller *controller, Guest *guest);

/* Keeps the guest from a host for `base_ms`, doubled for each time that this has happened lately.
 */
void guest_back_off(Controller *controller, Guest *guest, const Node *node, int64_t base_ms,
                    const char *reason);
void guest_add_backoff(Guest *guest, Backoff backoff); /* takes over its strings */
void guest_lift_backoffs(Controller *controller, Guest *guest);

/* Drops old back-offs, and says whether nothing is left that is worth remembering it for. */
bool guest_lapse(Controller *controller, Guest *guest);
