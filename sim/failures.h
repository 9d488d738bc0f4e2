/* Plays the workload's failures, and the operator who responds to them. */
#pragma once

#include "sim/hypervisor.h"

void failures_schedule(Hypervisor *hypervisor);
