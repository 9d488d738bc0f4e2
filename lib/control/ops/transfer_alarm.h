/*
 * Says when a migration or a start needs a person, and what that person should do. It needs one
 * when it is still open at its `alarm_ms`, or when its VM stays paused at the switch-over.
 */
#pragma once

#include "control/state/state.h"

/* Raises the alarm once, if it is due. */
void transfer_alarm_check(Controller *controller, Operation *op);

/* For the status: a new string, or NULL if nothing is wrong. */
char *transfer_alarm_describe(const Controller *controller, const Operation *op);
