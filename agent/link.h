/*
 * The agent's connection to one daemon, which it makes again whenever it ends. Nothing is queued
 * for a daemon that is away or slow: the next sample says more than the last. Loop thread only.
 */
#pragma once

#include "agent/config.h"
#include "agent/sample.h"
#include "net/channel.h"

typedef struct Link Link;

/* The daemon has said which paths it shares. Returns the Sample.request that will cover them. */
typedef unsigned (*WelcomeCallback)(void *data);

/* `config`, and `address` within it, must last until link_close(). */
Link *link_open(uv_loop_t *loop, Dispatcher *dispatcher, const AgentConfig *config,
                const char *address, WelcomeCallback callback, void *data);

/* The memory is freed as the loop runs on. */
void link_close(Link *link);

/* Dials afresh at once. */
void link_reset(Link *link);

bool link_is_up(const Link *link);
const char *const *link_shared_storage(const Link *link); /* may be NULL */

/* Either may be called at any rate; about one message an interval is sent. */
void link_send_sample(Link *link, Sample *sample);
void link_send_stale(Link *link, const char *reason);
