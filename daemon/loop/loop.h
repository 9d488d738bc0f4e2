/*
 * Drives the controller: steps it with each event, commits the records, then sends the commands.
 * Every call and callback is on the loop's thread.
 *
 * A callback is called exactly once, possibly before the call that took it returns, and at the
 * latest by loop_flush(). After loop_stop(), it is called at once with an error.
 */
#pragma once

#include "control/interface/status.h"
#include "daemon/agents/server.h"
#include "daemon/config/config.h"
#include "daemon/loop/counts.h"
#include "daemon/runtime/workers.h"
#include "daemon/store/store.h"

typedef struct Loop Loop;

/* The outcome of a reload. */
typedef struct {
    int64_t wall_ms;
    char *refusal;        /* why the old settings stay, or NULL */
    char *restart_needed; /* the keys whose new values take a restart, or NULL */
} Reload;

/* Reads the configuration again and, unless it fails, calls loop_reconfigure(). */
typedef bool (*Reloader)(void *data, char **restart_needed, GError **error);

/* These are for daemon.c, in the order of their calls. A failure skips to loop_stop(). */
Loop *loop_new(uv_loop_t *uv, DaemonConfig *config, Reloader reloader, void *data);
bool loop_open(Loop *loop, GError **error);  /* Locks state_dir and listens for agents. */
bool loop_start(Loop *loop, GError **error); /* Loads the state and schedules the first tick. */
void loop_reconfigure(Loop *loop, DaemonConfig *config);
bool loop_stop(Loop *loop);  /* Sends no more commands. False if threads were left running. */
bool loop_flush(Loop *loop); /* Stores what is left. False if a thread is stuck in the store. */
void loop_close(Loop *loop);

uv_loop_t *loop_uv(Loop *loop);
Instant loop_now(const Loop *loop);
const Controller *loop_controller(const Loop *loop);
const Agents *loop_agents(const Loop *loop);
const DaemonCounts *loop_counts(const Loop *loop);
Store *loop_store(Loop *loop);

/* Why the daemon can neither act nor take over, as when it cannot write its state; or NULL. */
const char *loop_health_problem(const Loop *loop);

/* Reloads, and records that as an order. `user` and `reason` may be NULL. */
const Reload *loop_reload(Loop *loop, const char *user, const char *reason);
const Reload *loop_last_reload(const Loop *loop); /* all zero before the first */

/* Borrowed until the loop next runs, because a reload replaces it. */
DaemonConfig *loop_config(const Loop *loop);

/*
 * `error` is NULL once the request is durably stored, and only then may `effects` be read.
 * Otherwise it is the controller's refusal, or ERROR_FAILED for a request that would not survive a
 * restart.
 */
typedef void (*LoopReply)(void *data, const Effects *effects, const GError *error);

/* Passes an operator's request to the controller. `event` is borrowed, and its `at` is ignored. */
void loop_request(Loop *loop, const Event *event, LoopReply reply, void *data);
