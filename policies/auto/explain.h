/* The Policy hooks with which `auto` explains VMs, hosts, moves and unresolved overload. */
#pragma once

#include "policies/auto/projection.h"

char *auto_explain_overload(Ledger *ledger, int host);

/* Adds the hosts that stay contended to the plan's unresolved items. */
void auto_report_contention(Ledger *ledger);

void auto_explain_vm(Ledger *ledger, int vm, GPtrArray *lines);
void auto_explain_host(Ledger *ledger, int host, GPtrArray *lines);
char *auto_explain_move(Ledger *ledger, const MoveGroup *group, int host);
