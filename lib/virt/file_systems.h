/* Finds writable disks that libvirt is likely to call unsafe to migrate. It runs on the VM's host.
 */
#pragma once

#include "model/settings.h"
#include "model/vm.h"

/*
 * Adds a likely blocker if a writable disk in shared_storage is a file on a file system that
 * libvirt does not know as shared, such as an NFS server's own, or most FUSE ones. `mounts` is
 * normally /proc/mounts. Blocks.
 */
void file_systems_add_blocker(const char *mounts, const Settings *settings, VmSpec *spec);
