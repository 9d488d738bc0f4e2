/* Batches. */
#pragma once

#include "control/queue/operation.h"
#include "control/state/gate.h"

Batch *batch_new(void);

void batch_free(Batch *batch);

/* Appends a queued task that has no id yet. `vm` and `from` may be NULL. */
Operation *batch_add(Controller *controller, Batch *batch, ActionType type, InventoryVm *vm,
                     InventoryHost *from, InventoryHost *to);

/* The plan's actions as queued batches that the controller does not list yet. */
GPtrArray *batch_split_plan(Controller *controller, Plan *plan, bool keep_plan);

/* The task that the others are there for. */
Operation *batch_goal(const Batch *batch);

/* What to ask the gate before one of its operations begins. */
GatePurpose batch_gate_purpose(const Batch *batch);

bool batch_is_proposal(const Batch *batch);

bool batch_is_over(const Batch *batch);

/* Makes `batch` come from the same plan as `other`. */
void batch_share_source_plan(Batch *batch, const Batch *other);

void batch_forget_source_plan(Batch *batch);

/* Gives its tasks their ids, stores them, and shows them at that stage. */
void batch_publish(Controller *controller, Batch *batch, Stage stage);

/* Queues it for good, and keeps the plan that it came from. */
void batch_commit(Controller *controller, Batch *batch);

/* Ends each of its tasks that has not begun. */
void batch_drop(Controller *controller, Batch *batch, Stage stage, const char *why);

/* Among those that are not final; NULL if there is none. */
Operation *operation_find(const Controller *controller, int64_t id);

/* Goes to a final stage. Unless it is done, what is left of its batch is dropped. */
void operation_end(Controller *controller, Operation *op, Stage stage, const char *detail);

/* Drops what is queued but not committed: the rest of the last plan. */
void batch_drop_uncommitted(Controller *controller);

/* Likewise, and trusts neither what is left of the last plan nor one that is being made. */
void discard_plan(Controller *controller);

void replan_after(Controller *controller, const Operation *op);
