/* The one list of running operations. It passes answers and timers to their drivers. */
#pragma once

#include "control/queue/operation.h"

void running_begin(Controller *controller, Operation *op);

/* For an operation that had begun before a restart or a takeover. */
void running_resume(Controller *controller, Operation *op);

void running_tick(Controller *controller);

/* Gives the answer to the operation that awaits it. A late or repeated answer is ignored. */
void running_take_answer(Controller *controller, const Event *event);

/* For drivers. Puts an operation that is CHECKING back in the queue, with another target. */
void running_requeue(Controller *controller, Operation *op, InventoryHost *to);

/* For drivers. Unless the final stage is STAGE_DONE, the rest of the batch is dropped. */
void running_end(Controller *controller, Operation *op, Stage stage, const char *detail);
