/* What a live migration costs, from a VM's memory, its dirty rate and the bandwidth. */
#pragma once

#include "planner/ledger.h"

/* A move converges if each round of copying leaves at most this share to be copied again. */
#define MOST_DIRTY_SHARE 0.8

/* The rate at which a VM's memory would be copied off its host. */
double move_cost_bandwidth(const Ledger *ledger, int vm);

/* The share of that which its writes undo; 0 until it has been measured. */
double move_cost_dirty_share(const Ledger *ledger, int vm);

/* A member of the cargo that writes too fast for its move to converge, or NO_VM. */
int move_cost_diverging(const Ledger *ledger, const Cargo *cargo);

/* How long a VM's move would take, if it converges. */
double move_cost_seconds(const Ledger *ledger, int vm);

/* What a move's benefit is divided by: 1 for each VM that is quick to move, and more if slow. */
double move_cost_effort(const Ledger *ledger, const Cargo *cargo);
