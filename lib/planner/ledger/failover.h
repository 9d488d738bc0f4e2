/*
 * Whether any k up hosts could be lost and their VMs be restarted on the rest: by allocation, on
 * hosts that suit them, and within hugepage pools, threads and hard rules. A "yes" is always
 * proved, by a bound or by a packing. It belongs to one ledger, which reports what changes, so that
 * asking again costs little.
 */
#pragma once

#include "planner/ledger/ledger.h"

Failover *failover_new(Ledger *ledger);
void failover_free(Failover *failover);

void failover_note_host(Failover *failover, int host);
void failover_note_vm(Failover *failover, int vm);

/* Reckons without an up host and its VMs, while it is being emptied. NO_HOST ends that. */
void failover_retire(Failover *failover, int host);

/* The ledger's own, made if need be. */
Failover *failover_of(Ledger *ledger);

bool failover_holds(Failover *failover, int losses);

/* How many up hosts may be lost, up to the setting. */
int failover_capacity(Failover *failover);

/* Questions about several losses share an allowance of work, past which the answer is "unproved".
 */
void failover_renew_budget(Failover *failover);

/* Whether a host has what a VM needs to be restarted there, room aside. */
bool failover_suits(const Failover *failover, int vm, int host);

/* Appends a sentence for the VMs that no second host suits. */
void failover_warn(const Failover *failover, GPtrArray *warnings);

/* The checks made so far. */
int64_t failover_work(const Failover *failover);

/* What the latest "no" came down to. */
typedef enum {
    SHORTFALL_HOSTS,    /* no host would be left */
    SHORTFALL_MEMORY,   /* too little in all, which no move can mend */
    SHORTFALL_PACKING,  /* enough in all, but not where `vm` can use it */
    SHORTFALL_UNPROVED, /* too many combinations to try */
} ShortfallKind;

typedef struct {
    ShortfallKind kind;
    GArray *lost; /* of int */
    int vm;
    bool stopped; /* at the budget, before every packing had been tried */
    int up_count;
    int64_t need_bytes;
    int64_t have_bytes;
} Shortfall;

const Shortfall *failover_shortfall(const Failover *failover);

/* That, as a clause. */
char *failover_shortfall_text(const Failover *failover);
