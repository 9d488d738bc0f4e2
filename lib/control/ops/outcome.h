/* Reads what libvirt says of a guest on both hosts (EVENT_INSPECTED). Decides nothing else. */
#pragma once

#include "control/state/state.h"

typedef enum {
    OUTCOME_UNREACHABLE,
    OUTCOME_UNDER_WAY,
    OUTCOME_ARRIVED,
    OUTCOME_STAYED,
    OUTCOME_ON_BOTH,
    OUTCOME_ON_NEITHER,
} Outcome;

/* What stands in the way of beginning the task, or NULL. */
char *verdict_before(const Operation *op, const Event *inspected);

Outcome verdict_after(const Operation *op, const Event *inspected);
