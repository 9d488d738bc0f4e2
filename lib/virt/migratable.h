/*
 * Asks libvirt whether it would migrate a running domain. It has no call for that, but it checks
 * the domain, QEMU's own blockers and the disks' file systems before it connects to the target. So
 * this requests a migration to an address that cannot answer, and sees which error comes first.
 */
#pragma once

#include "virt/connection.h"

/*
 * Fails with ERROR_REFUSED and libvirt's reason, or with any other error. `copied_disks` are the
 * targets, such as "vda", of the disks that a migration would copy. Needs write access.
 */
bool migratable_check(virDomain *domain, GStrv copied_disks, GError **error);
