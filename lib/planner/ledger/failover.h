/*
 * Failover capacity (N+1, or N+k): whether any k up hosts could be lost and their VMs restarted on
 * the rest. It goes by allocation, and respects eligibility, hugepage pools, threads and hard
 * rules. VMs that are tied to their host are left out. A "yes" is always proved, by a bound or by a
 * packing. The owning ledger reports every change, so that repeated checks are cheap.
 */
#pragma once

#include "planner/ledger/suitability.h"

/* Returns Ledger.failover, creating it if necessary. */
Failover *failover_of(Ledger *ledger);
void failover_free(Failover *failover);

void failover_note_host(Failover *failover, int host);
void failover_note_vm(Failover *failover, int vm);

/* Leaves an up host and its VMs out of the checks while it is emptied. NO_HOST ends that. */
void failover_retire(Failover *failover, int host);

bool failover_holds(Failover *failover, int losses);

/* How many up hosts may be lost, up to the setting. */
int failover_capacity(Failover *failover);

/* Checks for several losses share a work budget, past which they fail as SHORTFALL_UNPROVED. */
void failover_renew_budget(Failover *failover);

const Suitability *failover_suitability(const Failover *failover);

/* The checks made so far. */
int64_t failover_work(const Failover *failover);

const Shortfall *failover_shortfall(const Failover *failover);
