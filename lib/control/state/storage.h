/* The parts of the controller's state that concern local disks and snapshots; see state.h. */
#pragma once

#include "control/interface/disk_status.h"
#include "model/manifest.h"

/* The attempts at a command; see attempts.h. They are not stored. */
typedef struct {
    int64_t awaited_id; /* or 0 */
    int64_t due_ms;     /* when to try next, or to stop waiting for the answer */
    int failures;       /* in a row */
    char *error;        /* of the last one, or NULL */
} Attempts;

/* A file that a migration copies, from before it is made until one of the two copies is gone. */
typedef struct {
    int64_t id;
    int64_t operation_id;
    CopyState state;
    DiskKind kind;
    char *vm;
    char *vm_key;
    char *path;
    int64_t data_bytes;

    /* A name may pass to another machine, so the hosts' UUIDs are kept too, if they are known. */
    char *from;
    char *from_uuid;
    char *to;
    char *to_uuid;

    bool created;     /* the target has confirmed that placerd made the file there */
    int64_t since_ms; /* when it entered its state */
    char *modified;   /* of a stale or partial copy, once it has been examined */
    bool in_the_way;  /* a migration of its VM waits for its removal; not stored */
    Attempts attempts;
} DiskCopy;

/* A VM's snapshots and checkpoints, from before they leave libvirt until libvirt has them again. */
typedef struct {
    SnapshotSet set;
    char *vm;     /* its name */
    char *host;   /* the target of its migration, or where that left it */
    bool settled; /* libvirt has said that the VM is on `host` */
    Attempts attempts;
} HeldSnapshots;

typedef struct {
    char *to;
    int64_t bytes_per_s;
    int64_t limit_bytes_per_s; /* migration.bandwidth at the time */
} MeasuredRate;

typedef struct {
    GArray *pools;      /* of StoragePool, as last reported; or NULL */
    int64_t changed_ms; /* when placerd last changed them; earlier reports are out of date */
    int64_t refreshed_ms;
    int64_t refresh_due_ms; /* when to consider that again */
    GArray *rates;          /* of MeasuredRate, the latest last; or NULL */
} HostStorage;

extern const Field measured_rate_fields[];

/* Takes over `rate.to`. */
void host_storage_add_rate(HostStorage *storage, MeasuredRate rate);

void held_snapshots_free(HeldSnapshots *held);
