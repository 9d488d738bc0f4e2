/* The public part of an operation. A row of the history has the same form. */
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

/* The detail of STAGE_UNKNOWN while nothing is amiss. Every move and start passes through it. */
#define DETAIL_ASKING "asking libvirt for the outcome"

/* What a row of the history stands for. */
typedef enum {
    CATEGORY_OPERATION,
    CATEGORY_ORDER,  /* It has no `type`, `from` or `to`, and is always at STAGE_DONE. */
    CATEGORY_MANUAL, /* a migration that was made without placerd */
} Category;

typedef enum {
    ORDER_ACCEPTED,
    ORDER_UNCHANGED,
    ORDER_REFUSED,
} OrderOutcome;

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

    Category category;

    /* These are only for CATEGORY_ORDER. */
    char *order; /* Order.kind */
    char *summary;
    char *user; /* or NULL */
    GStrv hosts;
    OrderOutcome outcome;
} OperationInfo;

/* The members that are stored with an open operation, except for `type`. */
extern const Field operation_info_fields[];

OperationInfo operation_info_copy(const OperationInfo *operation);
void operation_info_clear(OperationInfo *operation);

/* As in: migrate web1 from h1 to h2 */
char *operation_info_describe(const OperationInfo *operation);

/* The name of its type and that of its stage; for an order, of its kind and its outcome. */
const char *operation_info_kind(const OperationInfo *operation);
const char *operation_info_outcome(const OperationInfo *operation);

bool stage_is_final(Stage stage);

/* In the order of the values, then NULL. */
extern const char *const stage_names[];
extern const char *const category_names[];
extern const char *const order_outcome_names[];
