/*
 * The phases that all policies share. Each commits what it can. Its report function runs once the
 * plan is complete, and adds the remaining problems to the plan's unresolved items.
 */
#pragma once

#include "planner/search/search_private.h"

void restart_lost_vms(Ledger *ledger);
void restart_report(Ledger *ledger);

void drain_hosts(Ledger *ledger);
void drain_report(Ledger *ledger);

void repair_rules(Ledger *ledger, bool hard);
void repair_hard_rules(Ledger *ledger); /* repair_rules(), then an exact search for better */
void repair_report(Ledger *ledger);

/* Describes a rule's violation on that VM's host, as a clause. A together rule needs no VM. */
char *repair_violation_text(const Ledger *ledger, int rule, int vm);

void waiting_place_all(Ledger *ledger);
void waiting_report(Ledger *ledger);

/* Starts one waiting VM and commits. After a failure, waiting_blockers() says why. */
bool waiting_place(Ledger *ledger, int vm);
char *waiting_blockers(Ledger *ledger, int vm);

void spare_capacity_restore(Ledger *ledger);
void spare_capacity_report(Ledger *ledger);

/* Sends each VM that was moved twice straight to its last host, where that is safe. */
void coalesce_steps(Ledger *ledger);

/* Turns the steps into the plan's actions, with their reasons and batches. */
void actions_write(const Ledger *ledger);

/* Adds the warnings to a plan whose steps are final. */
void warnings_write(const Ledger *ledger);
