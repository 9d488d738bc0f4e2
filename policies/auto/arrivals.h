/* VMs that come and go: in what order they start, and what their turnover makes needless. */
#pragma once

#include "policies/auto/projection.h"

/* Sets the Projection's departures_per_s and room_for_all. */
void arrivals_survey(const Ledger *ledger);

/* Policy.queue_order and why_wait. */
double arrivals_order(const Ledger *ledger, int vm);
char *arrivals_why_wait(const Ledger *ledger, int vm);
