/*
 * Simulates containers inside VMs. A container waits until a VM has room for its rated size, and
 * counts by its real load from the next step. A VM's demand is the sum of its containers', and it
 * shuts down when the last of them ends. The controller sees only the VMs.
 */
#pragma once

#include "sim/hypervisor.h"

typedef struct Containers Containers;

Containers *containers_new(Hypervisor *hypervisor);
void containers_free(Containers *containers);

/* Call at the start of each step. */
void containers_step(Containers *containers);
