/*
 * The account by which every optional move is judged: what it gains, for as long as that is likely
 * to hold, against what it costs. Both sides are in one unit, the cost of copying a GiB.
 */
#pragma once

#include "planner/ledger/ledger.h"

/* A move converges if each round of copying leaves at most this share to be copied again. */
#define MOST_DIRTY_SHARE 0.8

typedef enum {
    GAIN_OVERLOAD,   /* a share of a host above its limit, for a second */
    GAIN_CONTENTION, /* likewise, where guests already wait */
    GAIN_IMBALANCE,  /* a square of a host's distance from the mean, for a second */
    GAIN_ENERGY,     /* a joule */
    GAIN_COUNT,
} GainKind;

typedef struct {
    double gain;
    double cost;

    /* What the cost is made of. */
    int moves;
    int moved_lately; /* how many of those VMs cost more for that */
    double bytes;
    double seconds;
    int power_cycles;
} Account;

/* What one of a kind of gain is worth, with auto.aggressiveness applied. */
double account_price(const Ledger *ledger, GainKind kind);

/* These add to the cost. */
void account_add_move(const Ledger *ledger, Account *account, int vm, int from);
void account_add_power_cycle(const Ledger *ledger, Account *account, int host);

/* With the cost of moving a cargo, and no gain yet. */
Account account_of_group(const Ledger *ledger, const MoveGroup *group);

/* With the cost of the steps since a mark, and no gain yet. */
Account account_of_steps(const Ledger *ledger, Mark mark);

static inline bool account_pays(const Account *account)
{
    return account->gain > account->cost;
}

/* A new phrase on the cost, to follow "costs": "1 move that copies 8 GiB in about 7s". */
char *account_cost_text(const Account *account);

/* The rate at which memory would be copied off a host. */
double account_bandwidth(const Ledger *ledger, int host);

/* The share of that which a VM's writes undo; 0 until it has been measured. */
double account_dirty_share(const Ledger *ledger, int vm);

/* A member of the cargo that writes too fast for its move to converge, or NO_VM. */
int account_diverging(const Ledger *ledger, const MoveGroup *group);
