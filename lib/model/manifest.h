/* What has to go along with a VM besides its memory, as libvirt gives it just before the move. */
#pragma once

#include "model/storage.h"

/*
 * The metadata of a VM's snapshots and backup checkpoints, which libvirt does not migrate. Each
 * list holds XML, parents first, and may hold passwords.
 */
typedef struct {
    GStrv snapshots;
    char *current_snapshot; /* its name, or NULL */
    GStrv checkpoints;
} SnapshotSet;

/* Reference counted, and immutable once shared. */
typedef struct {
    GArray *disks; /* of LocalDisk: the files that the target lacks, and that the move makes */
    GStrv present; /* the paths of read-only files that the target has already */
    int64_t spare_bytes; /* by which the copies may outgrow their data before the move is aborted */
    SnapshotSet set;
} Manifest;

/* What must be true of a file for it to be removed. One that a definition uses never is. */
typedef enum {
    REMOVE_NEVER,        /* only examine it */
    REMOVE_IF_EMPTY,     /* it holds no data, like a volume that has just been made */
    REMOVE_IF_UNCHANGED, /* it has the modification time that it had when it was examined */
} RemoveCondition;

typedef enum {
    VOLUME_GONE,    /* it has been removed, or was not there */
    VOLUME_PRESENT, /* it was only examined */
    VOLUME_FOREIGN, /* it fails the condition, or another VM or image uses it */
} VolumeState;

typedef struct {
    VolumeState state;
    char *modified;     /* if present: its modification time, to be compared as text */
    int64_t data_bytes; /* if present: the room that it takes */
    char *why;          /* if foreign: as in "web2 uses it" */
} VolumeStatus;

Manifest *manifest_new(void); /* with an empty array of disks */
Manifest *manifest_ref(Manifest *manifest);
void manifest_unref(Manifest *manifest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Manifest, manifest_unref)

SnapshotSet snapshot_set_copy(const SnapshotSet *set);
void snapshot_set_clear(SnapshotSet *set);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SnapshotSet, snapshot_set_clear)

static inline bool snapshot_set_is_empty(const SnapshotSet *set)
{
    return !set->snapshots && !set->checkpoints;
}

void volume_status_clear(VolumeStatus *status);
