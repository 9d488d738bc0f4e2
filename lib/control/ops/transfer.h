/*
 * The state machine that takes one VM to a host, shared by migrate.c and start.c. It inspects the
 * VM through libvirt before it changes anything, and again afterwards, because neither an error
 * nor a missing answer proves that nothing happened. So every transfer passes through UNKNOWN, and
 * one that is really in doubt is also marked `stalled`.
 *
 *     CHECKING -> RUNNING -> (ABORTING) -> UNKNOWN -> FINISHING -> DONE
 */
#pragma once

#include "control/ops/transfer_alarm.h"
#include "control/ops/transfer_state.h"

/* A driver's hooks of the same names call these, or are these. */
bool transfer_ready(const QueueScan *scan, const Operation *op);
void transfer_begin(Controller *controller, Operation *op, const TransferKind *kind);
void transfer_resume(Controller *controller, Operation *op, const TransferKind *kind);
void transfer_tick(Controller *controller, Operation *op);
bool transfer_cancel(Controller *controller, Operation *op, GError **error);
void transfer_ended(Controller *controller, const Operation *op);

/* For TransferKind.prepare: inspects the VM again once `is_busy` is false. */
void transfer_wait(Controller *controller, Operation *op);

extern const StageHandler transfer_stages[STAGE_COUNT];
extern const Field transfer_fields[];

/* The members of an OperationDriver that all transfers share. */
#define TRANSFER_OPERATION_HOOKS                                                                   \
    .tick = transfer_tick, .cancel = transfer_cancel, .describe_alarm = transfer_alarm_describe,   \
    .stages = transfer_stages, .fields = transfer_fields, .data_size = sizeof(Transfer)
