/* The queue of submitted VMs. The planner places them, and ops/start.c starts them. */
#pragma once

#include "control/state/state.h"

#define ADMISSION_MAX_WAITING 10000

bool admission_submit(Controller *controller, const Submission *submission, GError **error);

/* Cancels a request by its id or, if that is 0, by its VM's name. */
bool admission_withdraw(Controller *controller, int64_t id, const char *name, GError **error);

/* Takes over the request and lists it. An open request is linked to its VM. */
void admission_add(Controller *controller, StartRequest *request);
void admission_free_request(StartRequest *request);

/* Fails the requests that have waited too long, and forgets old ones. */
void admission_tick(Controller *controller);

/* Fails the requests whose name, UUID or disk has appeared in the cluster meanwhile. */
void admission_review(Controller *controller);

void admission_take_reasons(Controller *controller, const Plan *plan);
void admission_start_began(const Operation *op);

/* `may_have_run` means that the call never returned, and the target does not have the VM. */
void admission_start_ended(Controller *controller, const Operation *op, bool may_have_run);

/* Why a VM that is about to be started clashes with another that has been reported; or NULL. */
char *admission_find_clash(const Controller *controller, const InventoryVm *starting);
