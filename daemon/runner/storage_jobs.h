/* The blocking libvirt calls that go with a VM's files and snapshots. Data is a CommandContext. */
#pragma once

#include "daemon/runner/context.h"

JobWork storage_job_create_volumes;
JobWork storage_job_remove_volume;
JobWork storage_job_refresh_pools;
JobWork storage_job_define_snapshots;
