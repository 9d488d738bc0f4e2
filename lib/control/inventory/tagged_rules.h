/* Turns the affinity rules in VMs' libvirt metadata, which name no members, into whole rules. */
#pragma once

#include "model/snapshot.h"

/* Appends the rules that the snapshot's VMs declare to its `rules`. */
void tagged_rules_add(Snapshot *snapshot);
