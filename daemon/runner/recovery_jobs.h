/* The jobs that fence a host, and that keep its VMs restartable. `data` is a CommandContext. */
#pragma once

#include "daemon/runner/context.h"

JobWork recovery_job_ping, recovery_job_read_fence, recovery_job_fence, recovery_job_protect,
    recovery_job_undefine;

/* The device that the command's `fence_path` names, or NULL and an error. */
const PowerConfig *recovery_find_device(const CommandContext *context, GError **error);
