/*
 * Whether a target has the files that a guest's saved definition names. QEMU opens a running
 * guest's disks on the target before any memory is copied, but nothing opens a stopped guest's, or
 * a disk that is attached only from the next boot.
 *
 * libvirt looks at a file only for a domain. So each host is given, for a moment, a definition
 * called placerd-disk-check-UUID that has the file as a read-only disk. It is never started.
 */
#pragma once

#include "model/settings.h"
#include "virt/connection.h"

/*
 * ERROR_REFUSED if one, or a file behind it in its backing chain, is missing on the target or has
 * another size there, or if such a backing file is outside shared_storage. `target` may be
 * read-only; it is opened again for writing if there is a file to look for. Blocks.
 */
bool disk_check_compare(virDomain *domain, virConnect *target, const Settings *settings,
                        GError **error);
