/* Finds writable disks that libvirt is likely to call unsafe to migrate. It runs on the VM's host.
 */
#pragma once

#include "model/vm.h"

/*
 * Adds a likely blocker if a writable disk is a file on a file system that libvirt does not know as
 * shared, such as an NFS server's own, or most FUSE ones. `mounts` is normally /proc/mounts.
 * Blocks.
 */
void file_systems_add_blocker(const char *mounts, VmSpec *spec);
