/* The running agent under one configuration: a sampler, and a link to each daemon. Loop thread. */
#pragma once

#include "agent/config.h"

#include <uv.h>

typedef struct Reporter Reporter;

/* Takes ownership of `config`. virt_init() must have been called. */
Reporter *reporter_start(uv_loop_t *loop, AgentConfig *config);

/* The loop frees the memory later. */
void reporter_stop(Reporter *reporter);
