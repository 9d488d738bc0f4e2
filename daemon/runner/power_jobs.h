/* The blocking calls behind the commands on a host's power. Each job's data is a CommandContext. */
#pragma once

#include "daemon/runner/context.h"

JobWork power_job_off;
JobWork power_job_on;
JobWork power_job_read;
JobWork power_job_ping_libvirt;
