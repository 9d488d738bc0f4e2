/*
 * The cost-benefit test for every optional migration: its gain, for as long as that is likely to
 * last, against its cost. The unit of both is the cost of copying one GiB.
 */
#pragma once

#include "planner/ledger/ledger.h"

/* A migration converges if each round of copying leaves at most this share to copy again. */
#define MAX_DIRTY_SHARE 0.8

typedef enum {
    GAIN_OVERLOAD,   /* a share of a host above its limit, for one second */
    GAIN_CONTENTION, /* the same, on a host where VMs already wait */
    GAIN_IMBALANCE,  /* a host's squared distance from the mean, for one second */
    GAIN_ENERGY,     /* one joule */
    GAIN_COUNT,
} GainKind;

typedef struct {
    double gain;
    double cost;

    /* The parts of the cost, for the action's reason. */
    int moves;
    int moved_recently; /* VMs that cost extra because they migrated recently */
    double bytes;
    double seconds;
    int power_cycles;
} CostBenefit;

/* Returns the value of one unit of a kind of gain, with auto.aggressiveness applied. */
double cost_gain_price(const Ledger *ledger, GainKind kind);

/* Add a migration, or a power cycle, to the cost. `to` is NO_HOST if it is yet to be chosen. */
void cost_add_move(const Ledger *ledger, CostBenefit *estimate, int vm, int from, int to);
void cost_add_power_cycle(const Ledger *ledger, CostBenefit *estimate, int host);

/* Returns the cost of migrating a group, with no gain yet. */
CostBenefit cost_of_group(const Ledger *ledger, const MoveGroup *group);

/* Returns the cost of the steps since a mark, with no gain yet. */
CostBenefit cost_of_steps(const Ledger *ledger, Mark mark);

static inline bool cost_is_repaid(const CostBenefit *estimate)
{
    return estimate->gain > estimate->cost;
}

/* Returns a new phrase to follow "costs": "1 move that copies 8 GiB in about 7s". */
char *cost_text(const CostBenefit *estimate);

/* Returns the rate, in bytes a second, at which a migration would copy memory off a host. */
double cost_bandwidth(const Ledger *ledger, int host);

/* Returns a VM's dirty rate as a share of that bandwidth, or 0 if it is not measured. */
double cost_dirty_share(const Ledger *ledger, int vm);

/* Returns a member of the group whose migration would not converge, or NO_VM. */
int cost_diverging_vm(const Ledger *ledger, const MoveGroup *group);
