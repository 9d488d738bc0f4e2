/*
 * Decides whether a paused VM may be migrated. One that arrived paused has inactive disks until it
 * runs, and a second migration kills it (see activation.h). libvirt reports that as a pause by the
 * user too, so a VM is safe only if it is also known to have run in its current QEMU process.
 */
#pragma once

#include "virt/connection.h"

/* Why a domain in this libvirt state must not migrate, worded to follow its name; or NULL. */
const char *pause_blocker(int state, int reason, bool has_run);

/* Whether libvirt paused the domain for a job of its own, such as a migration. */
bool pause_is_for_job(int state, int reason);

/*
 * Whether the current QEMU process has done any disk I/O, which shows that the VM has run in it.
 * Blocks, but does not wait for a busy domain. The connection may be read-only.
 */
bool pause_has_used_disks(virDomain *domain);
