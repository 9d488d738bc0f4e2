/* The running agent under one configuration: a sampler, and a link to each daemon. Loop thread. */
#pragma once

#include "agent/config.h"

#include <uv.h>

typedef struct Reporter Reporter;

/* Takes over `config`. virt_init() must have been called. */
Reporter *reporter_start(uv_loop_t *loop, AgentConfig *config);

/* The memory is freed as the loop runs on. */
void reporter_stop(Reporter *reporter);
