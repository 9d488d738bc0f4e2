/* VMs that come and go: in what order they start, and what their turnover makes needless. */
#pragma once

#include "policies/auto/outlook.h"

/*
 * Sets the Outlook's departures_per_s, room_for_all and short_lived. Where VMs are short-lived,
 * placing the new ones well does what precautionary moves would, and for nothing.
 */
void arrivals_survey(const Ledger *ledger);

/* Policy.queue_order and why_wait. */
double arrivals_order(const Ledger *ledger, int vm);
char *arrivals_why_wait(const Ledger *ledger, int vm);
