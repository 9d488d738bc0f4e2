/*
 * The agent's connection to one daemon, which reconnects whenever it ends. Nothing is queued for a
 * daemon that is down or slow, since each sample supersedes the last. Loop thread only.
 */
#pragma once

#include "agent/config.h"
#include "agent/sample.h"
#include "net/channel.h"

typedef struct DaemonLink DaemonLink;

/* Called when the daemon sends its shared paths. Returns the Sample.request that covers them. */
typedef unsigned (*WelcomeCallback)(void *data);

/* `config`, and `address` within it, must last until daemon_link_close(). */
DaemonLink *daemon_link_open(uv_loop_t *loop, Dispatcher *dispatcher, const AgentConfig *config,
                             const char *address, WelcomeCallback callback, void *data);

/* The loop frees the memory later. */
void daemon_link_close(DaemonLink *link);

/* Drops the connection and reconnects at once. */
void daemon_link_reset(DaemonLink *link);

bool daemon_link_is_up(const DaemonLink *link);
const char *const *daemon_link_shared_storage(const DaemonLink *link); /* may be NULL */

/* Either may be called at any rate; about one message an interval is sent. */
void daemon_link_send_sample(DaemonLink *link, Sample *sample);
void daemon_link_send_stale(DaemonLink *link, const char *reason);
