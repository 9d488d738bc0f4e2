/*
 * The records of the files that migrations copy. placerd removes no file that has no record.
 *
 *     IN_FLIGHT -> STALE      the VM arrived
 *     IN_FLIGHT -> PARTIAL    the VM stayed
 *     IN_FLIGHT -> IN_DOUBT -> STALE, if the VM then runs on the target or moves on from it
 */
#pragma once

#include "control/state/state.h"

/* Records that an operation is about to make a disk of its manifest on its target. */
void disk_copies_add(Controller *controller, const Operation *op, const LocalDisk *disk);

void disk_copy_free(DiskCopy *copy);
void disk_copy_save(Controller *controller, const DiskCopy *copy);
bool disk_copies_restore(Controller *controller, GVariant *record, Instant then, GError **error);

/* Each may free the record, and so shorten Controller.disk_copies. */
void disk_copy_set_state(Controller *controller, DiskCopy *copy, CopyState state);
void disk_copy_forget(Controller *controller, DiskCopy *copy);

/* The configured hosts that it was copied to, and that have the copy to remove; or NULL. */
InventoryHost *disk_copy_target(const Controller *controller, const DiskCopy *copy);
InventoryHost *disk_copy_holder(const Controller *controller, const DiskCopy *copy);
const char *disk_copy_holder_name(const DiskCopy *copy); /* as it was then */

/* Whether it is a stale or partial copy, which may be removed. */
bool disk_copy_is_leftover(const DiskCopy *copy);

/* Whether a host other than `host` has a copy of one of the VM's disks that is in doubt. */
bool disk_copies_may_be_newer(const Controller *controller, const InventoryVm *vm,
                              const InventoryHost *host);
