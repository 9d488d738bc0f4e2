/* The overload and underload passes that pf, queueing and the baselines have in common. */
#pragma once

#include "planner/ledger/policy.h"

/* Relief by direct moves or by waking a host. No VM is moved only to make room for another. */
extern const SearchRequest PLAIN_RELIEF;

/* A Scorer.leave_order: by falling use of the resource that the host is shortest of. */
double passes_busiest_first(const Ledger *ledger, int vm, void *data);

/* A Scorer.power_on_cost: the idle draw. */
double passes_least_draw(const Ledger *ledger, int host, void *data);

/* Relieves the overloaded hosts by falling load, with the policy's chooser. */
void passes_relieve(Ledger *ledger);

/*
 * Of Ranked: the hosts worth trying to switch off. Empty ones come first, then those whose hold
 * time is running, so that it is not lost, then the rest by rising CPU load.
 */
GArray *passes_lightest_first(const Ledger *ledger);

/* Empties a host with the policy's chooser and switches it off, for the caller to commit. */
bool passes_empty(Ledger *ledger, int host);

/* Commits the emptying of an underloaded host, which had `load`; `occasion` ends the motive. */
void passes_commit_underloaded(Ledger *ledger, int host, HostLoad load, const char *occasion);

/* Switches off each underloaded host that can be emptied. */
void passes_switch_off_underloaded(Ledger *ledger, bool surplus_only, const char *occasion);
