/*
 * The agent's connection to one daemon, which reconnects whenever it ends. Nothing is queued for a
 * daemon that is down or slow, since each sample supersedes the last. Loop thread only.
 */
#pragma once

#include "agent/config.h"
#include "agent/sample.h"
#include "net/channel.h"

typedef struct Link Link;

/* Called when the daemon sends its shared paths. Returns the Sample.request that covers them. */
typedef unsigned (*WelcomeCallback)(void *data);

/* `config`, and `address` within it, must last until link_close(). */
Link *link_open(uv_loop_t *loop, Dispatcher *dispatcher, const AgentConfig *config,
                const char *address, WelcomeCallback callback, void *data);

/* The loop frees the memory later. */
void link_close(Link *link);

/* Drops the connection and reconnects at once. */
void link_reset(Link *link);

bool link_is_up(const Link *link);
const char *const *link_shared_storage(const Link *link); /* may be NULL */

/* Either may be called at any rate; about one message an interval is sent. */
void link_send_sample(Link *link, Sample *sample);
void link_send_stale(Link *link, const char *reason);
