/* The overload and underload passes, and other hooks, that the papers' policies share. */
#pragma once

#include "planner/policy_api.h"

/* Relieves by direct moves or by powering on a host, but never evicts a VM to make room. */
extern const SearchRequest PLAIN_OVERLOAD_REQUEST;

/* A Scorer.leave_order: by falling use of the host's scarcest resource. */
double passes_busiest_first(const Ledger *ledger, int vm, void *data);

/* A Scorer.power_on_cost: the host's idle power. */
double passes_idle_watts(const Ledger *ledger, int host, void *data);

/* Relieves the overloaded hosts, most loaded first, with the policy's scorer. */
void passes_relieve(Ledger *ledger);

/*
 * Ranks the hosts to try to power off: empty ones first, then those whose hold time is running, so
 * that it is not lost, then the rest by rising CPU load.
 */
GArray *passes_lightest_first(const Ledger *ledger);

/* Empties a host with the policy's scorer and powers it off. The caller commits. */
bool passes_empty(Ledger *ledger, int host);

/* Commits the emptying of an underloaded host that was at `load`. `suffix` ends the reason. */
void passes_commit_underloaded(Ledger *ledger, int host, HostLoad load, const char *suffix);

/* Powers off each underloaded host that can be emptied. */
void passes_power_off_underloaded(Ledger *ledger, bool surplus_only, const char *suffix);

/* A Policy.explain_vm that gives Policy.explain_host for the host that the VM runs on. */
void passes_explain_host_of_vm(Ledger *ledger, int vm, GPtrArray *lines);
