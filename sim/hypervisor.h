/* Simulates libvirt, its hook and the BMCs: runs commands on the World, and sends the results. */
#pragma once

#include "sim/link.h"
#include "sim/world.h"

typedef struct {
    World *world;
    Link *link;
} Hypervisor;

/* Connects to the cluster's end of the link, and schedules the end of each running VM. */
void hypervisor_start(Hypervisor *hypervisor);

/* Shuts a VM down and undefines it, as its owner would. */
void hypervisor_shut_down(Hypervisor *hypervisor, SimVm *vm);

/* Begins a failure of the host, or with FAILURE_NONE ends one. A host that had crashed then boots.
 */
void hypervisor_set_failure(Hypervisor *hypervisor, SimHost *host, FailureType failure);
