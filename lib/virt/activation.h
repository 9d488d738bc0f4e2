/*
 * Checks and restores the activation of a VM's disks in QEMU. A migration inactivates them, and
 * QEMU before version 10 dies if they are already inactive. That is so in a VM that arrived paused
 * and has not run since, and can be after a migration that was cancelled at its switch-over.
 *
 * libvirt does not report this, so QEMU's monitor is queried, which makes libvirt mark the domain
 * as tainted. It is therefore queried only when the domain's state leaves a doubt. These calls
 * block, and need a read-write connection.
 */
#pragma once

#include "virt/connection.h"

/* Whether the disks are active. Also false if QEMU gives no answer. */
bool activation_is_active(virDomain *domain);

/* Activates the disks of a running VM if they are inactive. Does nothing to any other VM. */
bool activation_restore(virDomain *domain, GError **error);
