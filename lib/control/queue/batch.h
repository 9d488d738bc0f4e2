/*
 * A batch is a list of operations that make sense only together, such as the migrations that empty
 * a host and then its power-off. It is approved, delayed and dropped as a whole.
 */
#pragma once

#include "control/queue/operation.h"
#include "control/state/gate.h"

Batch *batch_new(void);
void batch_free(Batch *batch);

/* Takes over the operation. */
void batch_add(Batch *batch, Operation *op);

/* Adds a queued operation with no id yet. `snapshot` may be NULL for an action with no VM. */
Operation *batch_add_action(Controller *controller, Batch *batch, const Action *action,
                            const Snapshot *snapshot);

/* Returns the plan's actions as queued batches, which the controller does not list yet. */
GPtrArray *batch_split_plan(Controller *controller, Plan *plan, bool save_plan);

/* The last operation, which the others prepare for. */
Operation *batch_goal(const Batch *batch);

/* What to ask the gate before one of its operations begins. */
GatePurpose batch_gate_purpose(const Batch *batch);

bool batch_is_proposal(const Batch *batch);
bool batch_is_over(const Batch *batch);

/* References `source_plan`, which may be NULL. */
void batch_set_source_plan(Batch *batch, SourcePlan *source_plan);

/* Gives its operations their ids, and stores them at that stage. */
void batch_publish(Controller *controller, Batch *batch, Stage stage);

/* Queues it so that no later plan replaces it, and saves the plan that it came from. */
void batch_commit(Controller *controller, Batch *batch);

/* Ends each of its operations that has not begun, at the final stage given. */
void batch_drop(Controller *controller, Batch *batch, Stage stage, const char *why);

/* Drops each committed batch that has a queued operation for which `matches` is true. */
void batch_drop_where(Controller *controller, bool (*matches)(const Operation *op),
                      const char *why);

/* Finds an operation that has not ended, in any batch; or returns NULL. */
Operation *batch_find_operation(const Controller *controller, int64_t id);

/* Drops the batches that are queued but not committed, which are the rest of the last plan. */
void batch_drop_uncommitted(Controller *controller);

/* Does that, ignores any plan that is being made, and plans again soon. */
void discard_plan(Controller *controller);
