/*
 * Carries out the controller's commands that concern hosts, and turns what comes of them into
 * events. In dry-run it refuses whatever needs more than a read-only connection, except to see
 * through a move that this process began. Calls and callbacks are on the loop's thread.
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

/* The commands that follow change nothing once it is over. Without one there is no such limit. */
void runner_set_lease(Runner *runner, Lease *lease);

/* Takes over the command. The answer may come before this returns. */
void runner_run(Runner *runner, DaemonConfig *config, Command *command);

/*
 * No answer follows, and nothing more begins. Migrations go on without placerd. Returns false if
 * threads are left inside libvirt. The memory is freed as the loop runs on.
 */
bool runner_close(Runner *runner);
