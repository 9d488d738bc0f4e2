/*
 * Virtual networks that end at their host. A guest on one loses its address, its connections and
 * its neighbours when it moves, even if the target has a network of the same name.
 */
#pragma once

#include "model/vm.h"
#include "virt/connection.h"

typedef struct {
    char *name;
    char *bridge;     /* or NULL */
    const char *kind; /* static: "NAT", "routed" or "isolated" */
} LocalNetwork;

/* Of LocalNetwork, active or not, sorted by name. NULL if libvirt cannot say. Blocks. */
GPtrArray *networks_list_local(virConnect *connection);

GStrv networks_names(const GPtrArray *local);

/* The first that a guest is attached to, by name or through its bridge; or NULL. */
const LocalNetwork *networks_find_used(const GPtrArray *local, const VmNeeds *needs);

/* Adds a blocker, unless the operator has tagged the guest as movable. `local` may be NULL. */
void networks_add_blocker(const GPtrArray *local, VmSpec *spec);

/* The same for a guest that is on `what`, as in "a user-mode network". */
void networks_block(VmSpec *spec, const char *what);
