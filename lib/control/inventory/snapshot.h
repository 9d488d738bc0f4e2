/* Turns the inventory into a snapshot. Each call also sets every VM's `slot`. */
#pragma once

#include "control/state/state.h"

/* Shows what is coming: a committed batch counts as in flight, and a booting host as up. */
Snapshot *snapshot_for_planning(const Controller *controller, Instant now);

/*
 * The same, for a move of `vm` that the operator asks for. It leaves out the VM's failed
 * migrations, whose cause may have been fixed, and a likely blocker that libvirt has yet to judge:
 * the move then waits in the queue for the answer.
 */
Snapshot *snapshot_for_request(const Controller *controller, const InventoryVm *vm);

/* Lets such a move copy local disks, whatever migration.copy_storage says. */
void snapshot_allow_copies(Snapshot *snapshot);

/* For planning, as if that host had just been fenced. */
Snapshot *snapshot_for_recovery(const Controller *controller, Instant now,
                                const InventoryHost *host, bool unguarded);

/* Shows the present state, with only what the last check before an operation needs. */
Snapshot *snapshot_for_recheck(const Controller *controller, Instant now);

/*
 * Takes a snapshot for planning over several steps. Between them reports may arrive and operations
 * may end, but none may begin. After discard_plan(), a capture may only be freed.
 */
Capture *capture_begin(const Controller *controller);
Snapshot *capture_continue(Capture *capture, guint max_vms); /* NULL until it is complete */
void capture_free(Capture *capture);
