/* How many copies of a waiting VM each host could take, if failover capacity did not matter. */
#pragma once

#include "planner/ledger/ledger.h"

typedef struct {
    int64_t *of_host;
    int64_t at_most;    /* in all, within the rules that bind the copies to each other */
    GPtrArray *domains; /* of BoundRule.domains: one copy may go in each */
    bool together;      /* all copies must share a host */
    Refusal limit;      /* what refuses one more on most hosts */
} Slots;

Slots slots_count(Ledger *ledger, int vm);
void slots_clear(Slots *slots);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Slots, slots_clear)

/* Slots.limit as Headroom.limited_by, and as a new clause. */
const char *slots_limit_key(const Slots *slots);
char *slots_limit_text(const Ledger *ledger, const Slots *slots);
