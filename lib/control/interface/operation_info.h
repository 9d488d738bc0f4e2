/* The public part of an operation, as the operator and the history see it. */
#pragma once

#include "base/field.h"
#include "model/domain_status.h"
#include "model/plan.h"

typedef enum {
    STAGE_PROPOSED,  /* shown in dry-run, or waiting for approval */
    STAGE_QUEUED,    /* waiting for its turn */
    STAGE_CHECKING,  /* inspecting the VM through libvirt; nothing has been changed */
    STAGE_RUNNING,   /* the intent is stored and the command sent */
    STAGE_ABORTING,  /* past its deadline, or cancelled */
    STAGE_UNKNOWN,   /* the outcome is unknown until libvirt has been asked */
    STAGE_FINISHING, /* the VM has arrived; its definition and autostart are being set */
    STAGE_DONE,      /* this and the rest are final */
    STAGE_FAILED,
    STAGE_CANCELLED,
    STAGE_DROPPED, /* no longer safe or wanted when its turn came */
    STAGE_REJECTED,
    STAGE_EXPIRED,
    STAGE_COUNT,
} Stage;

typedef struct {
    int64_t id;       /* never used twice; 0 until its batch is proposed or committed */
    int64_t batch_id; /* of its batch's first operation; `approve` and `reject` take it */
    int64_t plan_id;  /* of the saved plan that it came from, or 0 */
    ActionType type;
    Cause cause;
    Stage stage;
    char *vm;     /* NULL unless its ActionKind has a VM */
    char *vm_key; /* likewise; see vm_spec_key() */
    char *from;   /* NULL unless its ActionKind has a source */
    char *to;     /* the target, or the host to power on or off */
    char *reason;
    char *detail; /* what it waits for or how it ended, or NULL */
    int64_t created_wall_ms;
    int64_t started_wall_ms; /* 0 if it has not started */
    int64_t ended_wall_ms;   /* 0 if it has not ended */
    MigrationProgress progress;
} OperationInfo;

/* The members that are stored with an open operation, except for `type`. */
extern const Field operation_info_fields[];

OperationInfo operation_info_copy(const OperationInfo *operation);
void operation_info_clear(OperationInfo *operation);

/* As in: migrate web1 from h1 to h2 */
char *operation_info_describe(const OperationInfo *operation);

bool stage_is_final(Stage stage);
extern const char *const stage_names[]; /* in the order of the values, then NULL */
