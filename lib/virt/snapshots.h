/*
 * The metadata of a domain's snapshots and checkpoints, which libvirt keeps on its host and does
 * not migrate. It may hold passwords. Every call blocks; any thread may make it.
 */
#pragma once

#include "base/units.h"
#include "model/manifest.h"
#include "virt/connection.h"

#define SNAPSHOTS_MAX_BYTES (16 * MIB) /* of XML that a move carries */

typedef enum {
    SNAPSHOTS_PUBLIC,  /* snapshots without passwords; the connection may be read-only */
    SNAPSHOTS_SECURE,  /* snapshots with them */
    SNAPSHOTS_CARRIED, /* checkpoints too; refused if they are over SNAPSHOTS_MAX_BYTES */
} SnapshotsScope;

/* Whether the domain has a snapshot or a checkpoint. */
bool snapshots_exist(virDomain *domain, bool *exist, GError **error);

/* Fills in an empty `set`, which the caller clears even after a failure. */
bool snapshots_read(virDomain *domain, SnapshotsScope scope, SnapshotSet *set, GError **error);

/*
 * Defines them, with the domain's own boot stamp, since the hook would otherwise refuse a revert.
 * The domain keeps its current snapshot if it has one. It is safe to repeat.
 */
bool snapshots_define(virDomain *domain, const SnapshotSet *set, GError **error);

/* Gives the domain's snapshots that boot stamp, or none. */
bool snapshots_stamp(virDomain *domain, const char *boot_id, GError **error);

/* Removes the metadata of all snapshots, which would block a migration. No disk changes. */
bool snapshots_forget(virDomain *domain, GError **error);
