/* Finding the VMs that rules name, in time that grows with the VMs and rules but not their product.
 */
#pragma once

#include "planner/ledger/affinity.h"

/* Fills in each rule's `members` and `name_matched`, and the set's `first` and `of_vms`. */
void members_find(RuleSet *rules, const Snapshot *snapshot);
