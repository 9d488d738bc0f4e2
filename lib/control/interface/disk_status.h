/* A read-only view of local pools and disk copies. It is valid until the controller's next step. */
#pragma once

#include "control/interface/controller.h"

typedef enum {
    COPY_IN_FLIGHT, /* its migration is open */
    COPY_IN_DOUBT,  /* its migration ended with neither copy known to be the current one */
    COPY_PARTIAL,   /* the VM stayed, so the target's copy is to be removed */
    COPY_STALE,     /* the VM moved, so the source's copy is to be removed */
    COPY_STATE_COUNT,
} CopyState;

extern const char *const copy_state_names[]; /* in the order of the values, then NULL */

typedef struct {
    CopyState state;
    DiskKind kind;
    int64_t operation_id;
    const char *vm;
    const char *path;
    const char *from;
    const char *to;
    const char *host; /* `from` for a stale copy, and otherwise `to` */
    int64_t data_bytes;
    int64_t since_wall_ms;
    int64_t remove_wall_ms; /* the earliest time of a stale copy's removal; otherwise 0 */
    char *note;             /* why it is still there although it is due, or NULL */
} CopyStatus;

typedef struct {
    const char *host;
    const StoragePool *pool;
    int64_t incoming_bytes; /* of copies in flight */
    int64_t stale_bytes;    /* of stale and partial copies */
} PoolStatus;

typedef struct {
    GArray *pools;  /* of PoolStatus, in the order of the hosts */
    GArray *copies; /* of CopyStatus, oldest first */
} DiskStatus;

DiskStatus *controller_disks(const Controller *controller, Instant now);
void disk_status_free(DiskStatus *status);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DiskStatus, disk_status_free)
