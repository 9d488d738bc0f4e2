/*
 * Deadlines run on the monotonic clock, but are stored as wall time. These keep a wall clock that
 * is far off from ending them all at a restart: a waiting VM's, cooldowns, back-offs and the rest.
 */
#pragma once

#include "control/state/state.h"

/*
 * Before a restore. Returns the wall time by which to read `records`. That is now, unless over a
 * week separates it from when they were stored. Then no time is taken to have passed.
 */
int64_t clock_jump_resume(Controller *controller, const GArray *records);

/* After each step. If the stored deadlines are by a clock over a week off, stores them again. */
void clock_jump_check(Controller *controller);
