/*
 * Runs the controller's commands on hosts, and turns their results into events. In dry-run it
 * refuses any command that needs a read-write connection, except one that completes or aborts an
 * operation after this process has run in another mode. Calls and callbacks are on the loop's
 * thread.
 */
#pragma once

#include "control/interface/effects.h"
#include "control/interface/event.h"
#include "daemon/config/config.h"
#include "daemon/runtime/lease.h"

#include <uv.h>

typedef struct Runner Runner;

/* The event is borrowed, and its `at` is not set. */
typedef void (*RunnerAnswer)(void *data, const Event *event);

Runner *runner_new(uv_loop_t *loop, RunnerAnswer answer, void *data);

/* Later commands change nothing once `lease` has expired. With no lease, there is no such limit. */
void runner_set_lease(Runner *runner, Lease *lease);

/* Takes ownership of `command`. The answer may come before this returns. */
void runner_run(Runner *runner, DaemonConfig *config, Command *command);

/*
 * No answer follows, and no job begins. Running migrations continue in libvirt. Returns false if
 * threads are left inside libvirt. The memory is freed when the loop next runs.
 */
bool runner_close(Runner *runner);
