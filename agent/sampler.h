/*
 * Runs a Probe at each interval on a thread of its own, so that a libvirt that hangs stops nothing
 * else, and reconnects it when it fails. Calls and the callback are on the loop's thread.
 */
#pragma once

#include "agent/config.h"
#include "agent/sample.h"

#include <uv.h>

typedef struct Sampler Sampler;
typedef void (*SampleCallback)(void *data, Sample *sample);

/* Copies what it needs of `config`. */
Sampler *sampler_start(uv_loop_t *loop, const AgentConfig *config, SampleCallback callback,
                       void *data);

/* Waits a moment for the thread, and otherwise leaves it to end when libvirt lets it. */
void sampler_stop(Sampler *sampler);

/* Asks for a look at once, and at these paths from now on. Returns a rising number; see Sample. */
unsigned sampler_request(Sampler *sampler, const char *const *shared_storage);

/* Why no samples are coming, or NULL if they are. */
char *sampler_problem(Sampler *sampler);
