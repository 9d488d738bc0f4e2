/* The blocking libvirt calls behind the commands on a VM. Each job's data is a CommandContext. */
#pragma once

#include "daemon/runner/context.h"

JobWork vm_job_inspect_source;
JobWork vm_job_inspect_target;
JobWork vm_job_check;
JobWork vm_job_preflight;
JobWork vm_job_migrate;
JobWork vm_job_abort;
JobWork vm_job_start;
JobWork vm_job_define_on_target;
JobWork vm_job_undefine_on_source;
JobWork vm_job_measure;
