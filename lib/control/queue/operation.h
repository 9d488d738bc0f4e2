/* One operation: its stages, its commands, its record and its log lines. */
#pragma once

#include "control/queue/driver.h"

/* A queued operation that has no id, VM or hosts yet. */
Operation *operation_new(const Controller *controller, ActionType type);
void operation_free(Operation *op);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Operation, operation_free)

/* Sets `vm`, `from` and `to` from the names in `info`. */
void operation_bind(Controller *controller, Operation *op);

static inline const ActionKind *operation_kind(const Operation *op)
{
    return &action_kinds[op->info.type];
}

/* Whether it starts a VM whose host has died, and not one that was submitted. */
static inline bool operation_is_restart(const Operation *op)
{
    return op->info.type == ACTION_START && op->info.cause == CAUSE_RECOVERY;
}

/* Whether it starts a stopped VM from the definition that its target has. */
static inline bool operation_starts_defined(const Operation *op)
{
    return op->info.type == ACTION_START && op->info.cause == CAUSE_OPERATOR;
}

bool operation_has_begun(const Operation *op);

/* Whether its source or its target is no longer in the configuration. */
bool operation_lost_a_host(const Operation *op);

/* Makes its record and its history row. The record is deleted once the operation has ended. */
void operation_save(Controller *controller, const Operation *op);

/* Enters a stage that is not final, or changes the `detail` of this one. `detail` may be NULL. */
void operation_enter(Controller *controller, Operation *op, Stage stage, const char *detail);

/* For batch.c and running.c: enter any stage and save it; enter a final stage and log it. */
void operation_set_stage(Controller *controller, Operation *op, Stage stage, const char *detail);
void operation_close(Controller *controller, Operation *op, Stage stage, const char *detail);

/*
 * From now on its commands go to the addresses in the present configuration, whatever a reload
 * does to them. After a restart they go to those of the new one or, for a host that it lacks, to
 * the URI that was stored.
 */
void operation_keep_config(Controller *controller, Operation *op);

/* Adds a command that names the operation's VM and hosts. Its answer is ignored. */
Command *operation_command(Controller *controller, const Operation *op, CommandType type);

/* Likewise, but its answer goes to the handler of the operation's stage. */
Command *operation_ask(Controller *controller, Operation *op, CommandType type);

void operation_set_timer(Controller *controller, Operation *op, int64_t delay_ms);

/* Logs a line such as "#12 STATUS: migrate web1 from h1 to h2: TEXT". `text` may be NULL. */
void operation_notice(Controller *controller, const Operation *op, LogLevel level, const char *kind,
                      const char *status, const char *text);
void operation_alarm(Controller *controller, const Operation *op, const char *text);
