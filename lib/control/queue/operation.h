/* Tasks and batches: making them, taking them from stage to stage, and telling the world. */
#pragma once

#include "control/state/state.h"

Batch *batch_new(void);
void batch_free(Batch *batch);

/* Appends a queued task that has no id yet. `vm` and `from` may be NULL. */
Operation *batch_add(Controller *controller, Batch *batch, ActionType type, InventoryVm *vm,
                     InventoryHost *from, InventoryHost *to);

/* The plan's actions as queued batches that the controller does not list yet. */
GPtrArray *batch_split_plan(Controller *controller, Plan *plan, bool keep_plan);

/* The task that the others are there for. */
Operation *batch_goal(const Batch *batch);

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

bool operation_has_begun(const Operation *op);

/* Goes to a stage that is not final, which may be the same one. `detail` may be NULL. */
void operation_enter(Controller *controller, Operation *op, Stage stage, const char *detail);

/* Goes to a final stage. Unless it is done, what is left of its batch is dropped. */
void operation_end(Controller *controller, Operation *op, Stage stage, const char *detail);

/* Frees what it owns, for one that is in no batch. */
void operation_clear(Operation *op);

/*
 * From now on its commands go to the addresses in the present configuration, whatever a reload
 * does to them. After a restart they go to those of the new one or, for a host that it lacks, to
 * the URI that was stored.
 */
void operation_keep_config(Controller *controller, Operation *op);

/* Adds a command that names the task's guest and hosts. The task must have kept a configuration. */
Command *operation_command(Controller *controller, const Operation *op, CommandType type);

/* Logs as in: #12 VERDICT: migrate web1 from h1 to h2: TEXT. `text` may be NULL. */
void operation_notice(Controller *controller, const Operation *op, LogLevel level, const char *kind,
                      const char *verdict, const char *text);
