/* The operator's requests to pause, approve, migrate, cancel and power, and what others share. */
#pragma once

#include "control/state/state.h"

bool request_pause(Controller *controller, const Event *event, GError **error);
bool request_resume(Controller *controller, const Event *event, GError **error);
bool request_approve(Controller *controller, const Event *event, GError **error);
bool request_reject(Controller *controller, const Event *event, GError **error);
bool request_migrate(Controller *controller, const Event *event, GError **error);
bool request_cancel(Controller *controller, const Event *event, GError **error);
bool request_power_on(Controller *controller, const Event *event, GError **error);

/* EVENT_POWER_OFF and EVENT_POWER_TEST. */
bool request_power_off(Controller *controller, const Event *event, GError **error);

/* The last committed operation on `vm`, or with no VM on `host`, that has not ended; or NULL. */
const Operation *request_find_pending(const Controller *controller, const InventoryVm *vm,
                                      const InventoryHost *host);

/* Answers that `op` already does what was asked, so that the operator can wait for it. */
bool request_join(Controller *controller, const Operation *op);

/* Queues a batch that the operator has ordered, if the gate allows. Takes over the batch. */
bool request_carry_out(Controller *controller, Batch *batch, GError **error);
