/*
 * The container tier. A container waits until a VM has room for its rated size, and from the next
 * step counts by its real load. A VM's demand is its containers' sum, and it is shut down when the
 * last of them ends. The controller sees only the VMs.
 */
#pragma once

#include "sim/hypervisor.h"

typedef struct Containers Containers;

Containers *containers_new(Hypervisor *hypervisor);
void containers_free(Containers *containers);

/* At the start of each step. */
void containers_step(Containers *containers);
