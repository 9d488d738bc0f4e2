/*
 * Checks that a migration's target has the files named in a VM's persistent definition. QEMU opens
 * a running VM's disks on the target before any memory is copied, but nothing opens those of a
 * stopped VM, or a disk that is attached only from the next boot.
 *
 * libvirt examines a file only as a domain's disk. So each host briefly gets a domain called
 * placerd-disk-check-UUID, which has the file as a read-only disk and is never started.
 */
#pragma once

#include "virt/local_files.h"

/*
 * Fails with ERROR_REFUSED if a disk or one of its backing files is missing on the target or has a
 * different size there, or if a backing file is outside shared_storage. `target` may be read-only;
 * it is reopened for writing if there is a file to check. Files that are `copied` are left out, but
 * not their bases on shared storage. Blocks.
 */
bool disk_check_compare(virDomain *domain, virConnect *target, const Settings *settings,
                        const LocalFiles *copied, GError **error);
