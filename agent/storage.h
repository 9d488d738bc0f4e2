/*
 * Reads the host's local pools and a VM's local files, packed for a sample. Sizes are rounded to
 * the safe side, by 3% at most, so that they seldom change. Both block, but never on QEMU.
 */
#pragma once

#include "agent/qemu_queries.h"
#include "model/settings.h"

GBytes *storage_read_pools(virConnect *connection, const Settings *settings);

/* Sets `incomplete` if some sizes are known only to QEMU, which has not given them yet. */
GBytes *storage_read_disks(virDomain *domain, const Settings *settings, QemuQueries *queries,
                           bool *incomplete, GError **error);
