/* Whether a VM's local disks tie it to its host, or may be copied. */
#pragma once

#include "model/snapshot.h"

/* Whether it has local disks, and its agent has found nothing that keeps them from being copied. */
static inline bool vm_disks_can_be_copied(const Vm *vm)
{
    return storage_array_length(vm->local_disks) > 0 && !local_disks_find_problem(vm->local_disks);
}

/* Whether a plan may copy disks off the host, which may be NO_HOST. */
bool snapshot_allows_copies_from(const Snapshot *snapshot, int host);

/* A new blocker that names its first local disk, or the one that cannot be copied; or NULL. */
char *vm_storage_blocker(const Settings *settings, const Vm *vm);
