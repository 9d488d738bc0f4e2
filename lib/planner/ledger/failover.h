/*
 * Whether any k up hosts could be lost and their VMs be restarted on the rest: by allocation, on
 * hosts that suit them, and within hugepage pools, threads and hard rules. A "yes" is always
 * proved, by a bound or by a packing. It belongs to one ledger, which reports what changes, so that
 * asking again costs little.
 */
#pragma once

#include "planner/ledger/suitability.h"

/* The ledger's own, made if need be. */
Failover *failover_of(Ledger *ledger);
void failover_free(Failover *failover);

void failover_note_host(Failover *failover, int host);
void failover_note_vm(Failover *failover, int vm);

/* Reckons without an up host and its VMs, while it is being emptied. NO_HOST ends that. */
void failover_retire(Failover *failover, int host);

bool failover_holds(Failover *failover, int losses);

/* How many up hosts may be lost, up to the setting. */
int failover_capacity(Failover *failover);

/* Questions about several losses share an allowance of work, past which the answer is "unproved".
 */
void failover_renew_budget(Failover *failover);

const Suitability *failover_suitability(const Failover *failover);

/* The checks made so far. */
int64_t failover_work(const Failover *failover);

const Shortfall *failover_shortfall(const Failover *failover);
