/*
 * The daemon's half of `placerctl doctor`: only the daemon can tell whether its own user reaches
 * libvirt and the BMCs. It changes nothing, and has its own threads so that it never delays a
 * migration. Calls and callbacks are on the loop's thread.
 */
#pragma once

#include "codec/json.h"
#include "daemon/loop/loop.h"

typedef struct Doctor Doctor;

/* The callee owns `findings`. It is NULL, and `error` set, if the checks could not be run. */
typedef void (*DoctorDone)(void *data, json_t *findings, const GError *error);

Doctor *doctor_new(Loop *loop);

/* Returns false, and never calls `done`, if a run is already under way. */
bool doctor_run(Doctor *doctor, DoctorDone done, void *data);

/* Call after loop_stop(). Ends any run. Returns false if threads are left inside libvirt. */
bool doctor_close(Doctor *doctor);
