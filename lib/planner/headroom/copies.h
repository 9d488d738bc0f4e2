/* Distributes as many copies of a waiting VM as possible over the hosts. No other VM moves. */
#pragma once

#include "planner/headroom/slots.h"

/*
 * Sets each host's number in `counts`, and returns their sum. The cluster keeps failover capacity
 * for `losses`, which it must have to begin with. `*at_most` is as for maximise_counts().
 */
int64_t copies_distribute(const Ledger *ledger, int vm, const Slots *slots, int losses,
                          int64_t *counts, int64_t *at_most);

/* Why the cluster would lack failover capacity with those copies, as a clause; may be NULL. */
char *copies_shortfall_text(const Ledger *ledger, int vm, const int64_t *counts);
