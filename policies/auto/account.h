/* What `auto` tells the operator, beyond the reasons of its actions: the hooks of a Policy. */
#pragma once

#include "policies/auto/outlook.h"

char *account_why_overloaded(Ledger *ledger, int host);

/* Adds the hosts that stay contended to the plan's unresolved items. */
void account_report_contention(Ledger *ledger);

void account_of_vm(Ledger *ledger, int vm, GPtrArray *lines);
void account_of_host(Ledger *ledger, int host, GPtrArray *lines);
char *account_of_move(Ledger *ledger, const Cargo *cargo, int host);
