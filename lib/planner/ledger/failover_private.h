/* The state shared by failover.c, failover_bound.c and failover_pack.c. */
#pragma once

#include "planner/ledger/affinity.h"
#include "planner/ledger/ranking.h"
#include "planner/ledger/suitability.h"

/* VMs that are restarted as one: Failover.members from `first` on. */
typedef struct {
    int first;
    int count;
    int64_t memory_bytes; /* ordinary */
    int64_t pooled_bytes;
    bool pinned;
    int vcpus;
    int most_vcpus; /* the most vCPUs of any one */
    int home;
    int target;
} RestartGroup;

typedef struct {
    int64_t free_bytes;   /* cached failover_free_bytes(); -1 if the host does not count */
    int64_t usable_bytes; /* its part of Failover.usable_bytes */
    int64_t usable_pool_bytes;
    bool touched;
    bool unproved;  /* no packing is known for its loss alone */
    int proof;      /* the generation of its packing, to detect stale claims */
    GArray *claims; /* of Claim, or NULL */

    /* Scratch for one packing. */
    bool lost;
    int64_t taken_bytes;
    int taken_vcpus;
    GSList *taken_pins; /* the pinned VMs that were put here, the latest first */
} FailoverHost;

struct Failover {
    Ledger *ledger;
    FailoverHost *hosts;
    Suitability *suitability;
    bool *tied; /* for each VM: it could start on no other host, so no packing includes it */
    int retiring;
    int64_t work;
    int64_t renewed_at;

    /* For the bound: see failover.c. */
    int64_t largest_bytes;
    int most_vcpus;
    double min_bytes_per_vcpu; /* over all VMs */
    int64_t forbidden;         /* the most hosts that rules and pinning can forbid to one group */
    int64_t host_most_bytes;
    int64_t usable_bytes;

    /* The same for pooled VMs. */
    int64_t largest_pooled_bytes; /* 0 if there are none */
    int64_t host_most_pooled_bytes;
    int64_t usable_pool_bytes;
    GArray *page_samples; /* of int: one VM for each page size that is asked for */

    GArray *touched;       /* of int: hosts changed since the last check */
    GArray *touched_rules; /* of int */
    bool *rule_touched;
    GArray *unproved; /* of int */
    int weakest;      /* the host whose packing last failed, or NO_HOST */

    int last_losses; /* in the last check, or 0 if anything has changed since */
    bool last_answer;
    Shortfall shortfall;

    GArray *groups;            /* of RestartGroup */
    GArray *members;           /* of int */
    GArray *scratch;           /* of int: the VMs of one group */
    bool *grouped;             /* for each VM: scratch */
    int64_t *taken_pool_bytes; /* for each of Ledger.pools: scratch */
    int cursor;                /* the host that last had room when its neighbours had none */
};

static inline bool failover_counts(const Failover *failover, int host)
{
    return failover->ledger->hosts[host].state == HOST_UP && host != failover->retiring;
}

/* Free memory once the migrations in flight have finished. */
static inline int64_t failover_free_bytes(const Ledger *ledger, int host)
{
    return MAX(ledger->hosts[host].allocatable_bytes - ledger->hosts[host].allocated_bytes, 0);
}

static inline int failover_free_vcpus(const Ledger *ledger, int host)
{
    const LedgerHost *h = &ledger->hosts[host];
    double per_thread = ledger->settings->vcpus_per_thread;

    return per_thread > 0 ? (int)MIN(per_thread * h->cpus + LOAD_EPSILON, G_MAXINT) - h->vcpus
                          : G_MAXINT;
}

static inline int64_t common_divisor(int64_t a, int64_t b)
{
    while (b != 0) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Computes the largest sizes and other figures over all VMs that the bound needs. */
void failover_measure(Failover *failover);

void failover_update_bound(Failover *failover, int host);

/* Ordinary memory sure to be usable, less what rules can forbid; -INFINITY if pools are tight. */
double failover_spare_bytes(const Failover *failover, int losses);

/* Applies the bound to each VM size in turn, for `losses` among the hosts in `up`. */
bool failover_sizes_are_covered(Failover *failover, const GArray *up, int losses, int64_t deadline);

/* Sets Failover.groups to the VMs of some hosts that are not tied, the largest first. */
void failover_list_groups(Failover *failover, const int *hosts, int count);

/* Whether the lost hosts' VMs fit on the rest. Sets each group's target, or the shortfall. */
bool failover_pack(Failover *failover, const int *lost, int count);
