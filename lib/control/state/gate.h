/*
 * The gate alone decides what the mode, the holds, a pause and quiet hours allow. Ask it on each
 * request, before an operation begins, and before a restored operation changes anything. The
 * daemon's runner has a dry-run guard of its own behind it.
 */
#pragma once

#include "control/state/state.h"

/* What the caller is about to do. gate.c has the table of what blocks each. */
typedef enum {
    GATE_LEAD,            /* track running operations, make records, or take any request */
    GATE_SUBMIT,          /* add a submitted VM to the queue */
    GATE_COMMAND,         /* change something for an operation that this process did not begin */
    GATE_PROTECT,         /* stamp VMs, and give a host that has booted its VMs back */
    GATE_ADOPT_PLAN,      /* turn a plan into proposals or queued batches */
    GATE_SKIP_APPROVAL,   /* queue a plan's batches without proposing them first */
    GATE_BEGIN_REQUESTED, /* begin what the operator asked for, or go on with a committed batch */
    GATE_BEGIN_PLANNED,   /* begin what a plan asks for and quiet hours do not delay */
    GATE_BEGIN_OPTIONAL,  /* begin anything else that a plan asks for */
    GATE_PURPOSE_COUNT,
} GatePurpose;

/* Fails as ERROR_REFUSED, with a clause such as "placerd is paused". `error` may be NULL. */
bool gate_check(const Controller *controller, GatePurpose purpose, GError **error);

/* Why nothing may begin, whoever asks and whatever the mode; or NULL. */
const char *gate_hold(const Controller *controller);
