/* Tasks and batches: making them, taking them from stage to stage, and telling the world. */
#pragma once

#include "control/state/state.h"

bool operation_has_begun(const Operation *op);

/* Goes to a stage that is not final, which may be the same one. `detail` may be NULL. */
void operation_enter(Controller *controller, Operation *op, Stage stage, const char *detail);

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

void operation_set_stage(Controller *controller, Operation *op, Stage stage, const char *detail);
void operation_close(Controller *controller, Operation *op, Stage stage, const char *detail);
