/*
 * The running daemon, as its API sees it. Every call and callback is on the loop's thread.
 *
 * A callback is called exactly once, perhaps before the call that was given it returns, and always
 * before the API is stopped. Once the daemon is stopping, it is called at once with an error.
 */
#pragma once

#include "control/interface/status.h"
#include "daemon/agents/server.h"
#include "daemon/config/config.h"
#include "daemon/loop/counts.h"
#include "daemon/store/store.h"

#include <uv.h>

typedef struct Daemon Daemon;
typedef struct Doctor Doctor; /* daemon/doctor/doctor.h */

uv_loop_t *daemon_loop(Daemon *daemon);
Instant daemon_now(const Daemon *daemon);
const Controller *daemon_controller(const Daemon *daemon);
const Agents *daemon_agents(const Daemon *daemon);
const DaemonCounts *daemon_counts(const Daemon *daemon);
Store *daemon_store(Daemon *daemon);
Doctor *daemon_doctor(Daemon *daemon);

/* Why it can neither act nor take over, as when its state cannot be stored; or NULL. */
const char *daemon_ailment(const Daemon *daemon);

/* Borrowed until the loop next runs, for a reload replaces it. */
DaemonConfig *daemon_config(const Daemon *daemon);

/*
 * `id` is that of Effects. `error` is NULL once the request is durably stored. Otherwise it is the
 * controller's refusal, or ERROR_FAILED for a request that would not survive a restart.
 */
typedef void (*DaemonReply)(void *data, int64_t id, const GError *error);

/* Steps an operator's event, which is borrowed only for this call and whose `at` is ignored. */
void daemon_request(Daemon *daemon, const Event *event, DaemonReply reply, void *data);

/*
 * Runs `work`, which must neither block nor touch the daemon, on another thread, and then `done`.
 * `error` is set, and `work` has not run, if too much is waiting already or the daemon is stopping.
 */
void daemon_offload(Daemon *daemon, void (*work)(void *data),
                    void (*done)(void *data, const GError *error), void *data);
