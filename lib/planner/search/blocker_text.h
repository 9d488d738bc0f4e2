/* The words of search_blockers(): one cause for several hosts, and what to do about it. */
#pragma once

#include "planner/ledger/types.h"

/* Whether two hosts refuse a VM for the same cause, whatever the figures. */
bool blocker_is_shared(const Refusal *a, const Refusal *b);

/* A new list such as "h1, h2 and h3", which counts the rest if it would be long. Of int. */
char *blocker_hosts_text(const Ledger *ledger, const GArray *hosts);

/*
 * A new clause for two or more hosts that share a cause. The first is the closest to fitting;
 * `refusal` is that host's, and `own_text` its refusal_text().
 */
char *blocker_shared_text(const Ledger *ledger, const Refusal *refusal, const char *own_text,
                          const GArray *hosts);

/* A new order to the operator, such as "add a host"; NULL if there is none. `hosts` may be NULL. */
char *blocker_remedy(const Ledger *ledger, const Refusal *refusal, const GArray *hosts);
