/* What migrate and start keep in Operation.data, and how the two differ; see transfer.h. */
#pragma once

#include "control/queue/operation.h"

/* What an inspection shows once the command has been sent. */
typedef enum {
    OUTCOME_UNREACHABLE,
    OUTCOME_UNDER_WAY,
    OUTCOME_ARRIVED,
    OUTCOME_STAYED,
    OUTCOME_ON_BOTH,
    OUTCOME_ON_NEITHER,
} Outcome;

/* The last step that a migration has taken before it runs; see migrate_storage.h. */
typedef enum {
    PREPARATION_NONE,
    PREPARATION_CLEARING,
    PREPARATION_LISTING,
    PREPARATION_CREATING,
} Preparation;

typedef struct {
    /* A last check against the inventory. A refusal drops the operation. May be NULL. */
    bool (*check_inventory)(const Controller *controller, const Operation *op, GError **error);

    /* Whether the first inspection lets it begin. Every host has answered. A refusal fails it. */
    bool (*check_inspection)(const Operation *op, const InspectionResult *inspected,
                             GError **error);

    /*
     * Called after each inspection that lets it begin, and after each failed command of its own.
     * Returns true when it is ready to run; until then it has sent a command that ends with an
     * inspection, has called transfer_wait(), or has ended the operation. May be NULL.
     */
    bool (*prepare)(Controller *controller, Operation *op, const Event *event);

    /* Begins what follows from OUTCOME_ARRIVED or OUTCOME_STAYED. It may be called again. */
    void (*settle)(Controller *controller, const Operation *op, Outcome outcome);

    /* Whether to wait for what those two have begun. It is NULL if they are. */
    bool (*is_busy)(const Controller *controller, const Operation *op);

    /* Sends the command that changes things, with operation_ask(). */
    void (*send)(Controller *controller, Operation *op);

    /* Reads a later inspection. Every host has answered, and none is busy with the VM. */
    Outcome (*outcome)(const Operation *op, const InspectionResult *inspected);

    /* The XML to define on the target afterwards, borrowed, if libvirt lacks it. May be NULL. */
    const char *(*definition)(const Operation *op);

    /* Whether the VM is to have autostart on the target. NULL: if it had it on its source. */
    bool (*autostart)(const Operation *op);

    bool keeps_definition; /* the target has the definition already, so it is left as it is */
    bool abortable;        /* unless only a definition moves */
} TransferKind;

typedef struct {
    const TransferKind *kind;
    int64_t deadline_ms; /* when it is to be aborted */
    int64_t alarm_ms;    /* if it is still open then, it needs a person */
    int64_t paused_ms;   /* since when the source has reported the VM as paused, or NEVER */
    bool call_ended;     /* the libvirt call that began it is known to have returned */
    bool refused;        /* that call was refused, and changed nothing */
    bool succeeded;      /* that call has returned without an error */
    bool cancelled;
    bool waiting;           /* until TransferKind.is_busy is false */
    InspectionResult found; /* by the inspection that gave the outcome; else both are unreachable */
    Outcome outcome;        /* what it ends with, if it is FINISHING and `waiting` */
    Preparation preparation;
    GStrv passed_over;  /* earlier targets; see retarget.h */
    bool source_fenced; /* as it was when the last command was made */
    bool target_fenced;
    bool spares_target; /* its failure does not count against its target */
    bool overdue;       /* it has passed its deadline */
    bool unreachable;   /* it has stalled because one of its hosts does not answer */
    int inspections;    /* in a row that found it neither under way nor arrived */
    int finishes;       /* how often COMMAND_FINISH has been sent */
} Transfer;

static inline Transfer *transfer_of(const Operation *op)
{
    return op->data;
}
