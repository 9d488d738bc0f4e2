/*
 * `placerctl doctor`, as far as it is the daemon's: only the daemon can tell whether its own user
 * gets through to libvirt and the BMCs. It changes nothing, and has threads of its own so that it
 * never holds up a move. Calls and callbacks are on the loop's thread.
 */
#pragma once

#include "daemon/api/call.h"

Doctor *doctor_new(uv_loop_t *loop);

/* Ends the call with the findings; as busy if an examination is under way. */
void doctor_examine(Doctor *doctor, Call *call);

/* Ends any call. Returns false if threads are left inside libvirt. */
bool doctor_close(Doctor *doctor);
