/* The virtual cluster's libvirt and power drivers: they carry out commands on the World, and
 * answer. */
#pragma once

#include "sim/link.h"
#include "sim/world.h"

typedef struct {
    World *world;
    Link *link;
} Hypervisor;

/* Becomes the cluster's end of its link, and sets the end of each guest that is already running. */
void hypervisor_start(Hypervisor *hypervisor);

/* As its owner would: it is undefined too. */
void hypervisor_shut_down(Hypervisor *hypervisor, Tenant *tenant);

/* Ends the guest's transfer, if it has one, with the guest still on its source. `why` is static. */
void hypervisor_break_transfer(Hypervisor *hypervisor, Tenant *tenant, const char *why);
