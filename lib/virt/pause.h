/*
 * Whether a paused guest may be moved. One that arrived paused has inactive disks until it runs,
 * and a second migration kills it (see activation.h). libvirt calls that a pause by the user too,
 * so a guest counts as safe only if it is also known to have run in its present QEMU process.
 */
#pragma once

#include "virt/connection.h"

/* Why a guest in this state of libvirt's must not move, to follow its name; or NULL. */
const char *pause_blocker(int state, int reason, bool has_run);

/* Whether libvirt pauses guests in this way for a job of its own, such as a migration. */
bool pause_is_for_job(int state, int reason);

/*
 * Whether its present QEMU process has read or written a disk for it, which shows that it has run
 * there. It blocks, but not for a guest that is busy, and the connection may be read-only.
 */
bool pause_has_used_disks(virDomain *domain);
