/* Repeats a command until it succeeds, at intervals that double. */
#pragma once

#include "control/state/state.h"

/* Makes it due at once, with no failures. */
void attempts_reset(Attempts *attempts);

/* Whether to send the command now. If not, arranges a tick. An overdue answer is a failure. */
bool attempts_are_due(Controller *controller, Attempts *attempts);

void attempts_await(Controller *controller, Attempts *attempts, const Command *command);
void attempts_fail(Controller *controller, Attempts *attempts, const char *error);

/* Arranges a tick soon, for a command that is due but cannot be sent yet. */
void attempts_postpone(Controller *controller);
