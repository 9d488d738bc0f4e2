/*
 * Whether QEMU has a guest's disks active. A migration inactivates them, and before version 10 QEMU
 * dies if they are inactive already. They are so in a guest that arrived paused and has not run
 * since, and can be after a migration that was cancelled at its switch-over.
 *
 * libvirt does not tell, so QEMU's monitor is asked, for which libvirt marks that QEMU process as
 * tainted. It is asked only about a guest whose state leaves a doubt. These block, and need a
 * read-write connection.
 */
#pragma once

#include "virt/connection.h"

/* False also if QEMU does not say. */
bool activation_is_active(virDomain *domain);

/* Activates the disks of a guest that is running without them. Any other guest is left alone. */
bool activation_restore(virDomain *domain, GError **error);
