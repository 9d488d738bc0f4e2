/* The queue of submitted VMs. The planner places them and move.h starts them. */
#pragma once

#include "control/state/state.h"

#define ADMISSION_MAX_WAITING 10000

bool admission_submit(Controller *controller, const Submission *submission, GError **error);

/* By id, or by name when that is 0. */
bool admission_withdraw(Controller *controller, int64_t id, const char *name, GError **error);

/* Lists a ticket, which it takes over, and ties an open one to its guest. */
void admission_add(Controller *controller, StartRequest *request);
void admission_free_request(StartRequest *request);

/* Ends the waits that have run out, and forgets old requests. */
void admission_tick(Controller *controller);

/* Fails the requests whose name or UUID has turned up in the cluster meanwhile. */
void admission_review(Controller *controller);

void admission_take_reasons(Controller *controller, const Plan *plan);
void admission_start_began(const Operation *op);

/* `may_have_run` means that the call never returned, and the target does not have the VM. */
void admission_start_ended(Controller *controller, const Operation *op, bool may_have_run);

/* Why a guest that is about to be started clashes with another that has been reported; or NULL. */
char *admission_find_clash(const Controller *controller, const InventoryVm *starting);
