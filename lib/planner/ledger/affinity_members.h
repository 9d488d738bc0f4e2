/* Finds each rule's VMs, in time that grows with the sum of VMs and rules, not their product. */
#pragma once

#include "planner/ledger/types.h"

/* Fills in each rule's `members` and `name_matched`, and the set's `first` and `of_vms`. */
void affinity_members_find(RuleSet *rules, const Snapshot *snapshot);
