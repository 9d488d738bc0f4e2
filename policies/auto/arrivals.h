/* Orders waiting VMs, and decides when to wait for departures instead of powering on a host. */
#pragma once

#include "policies/auto/projection.h"

/* Sets Projection.departures_per_s and Projection.room_for_all. */
void arrivals_init(const Ledger *ledger);

/* The hooks Policy.queue_order and Policy.why_wait. */
double arrivals_order(const Ledger *ledger, int vm);
char *arrivals_why_wait(const Ledger *ledger, int vm);
