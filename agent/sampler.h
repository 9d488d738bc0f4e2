/*
 * Runs a Collector at each interval on its own thread, so that a hung libvirt blocks nothing else,
 * and reopens it when it fails. Calls and the callback are on the loop's thread.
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

/* Waits briefly for the thread. If libvirt is blocking it, it is left to exit later. */
void sampler_stop(Sampler *sampler);

/* Requests a sample now, and sets the storage paths to check. Returns its Sample.request. */
unsigned sampler_request(Sampler *sampler, const char *const *shared_storage);

/* Why no samples are coming, or NULL if they are. */
char *sampler_problem(Sampler *sampler);
