/*
 * Finds the virtual networks that are local to a host. A VM on one loses its address, connections
 * and neighbours when it migrates, even if the target has a network of the same name.
 */
#pragma once

#include "model/vm.h"
#include "virt/connection.h"

typedef struct {
    char *name;
    char *bridge;     /* or NULL */
    const char *kind; /* static: "NAT", "routed" or "isolated" */
} LocalNetwork;

/* Lists each LocalNetwork, active or not, sorted by name; NULL if libvirt fails. Blocks. */
GPtrArray *networks_list_local(virConnect *connection);

GStrv networks_names(const GPtrArray *local);

/* The first local network that a VM is attached to, by name or through its bridge; or NULL. */
const LocalNetwork *networks_find_used(const GPtrArray *local, const VmNeeds *needs);

/* Blocks a VM that is on a local network, unless it is tagged as movable. `local` may be NULL. */
void networks_add_blocker(const GPtrArray *local, VmSpec *spec);

/* Adds that blocker for the network described by `what`, as in "a user-mode network". */
void networks_block(VmSpec *spec, const char *what);
