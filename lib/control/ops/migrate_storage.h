/*
 * The steps that a migration takes for local disks, snapshots and checkpoints. While it is
 * CHECKING:
 *
 *     remove the VM's old copies from the target -> list what goes along -> record the disks
 *         -> make their volumes -> record that they are made, and store the snapshots
 *
 * Afterwards it hands the records to monitor/leftovers.h and monitor/held_snapshots.h.
 */
#pragma once

#include "control/ops/transfer_state.h"

/* These are the hooks of the same names in TransferKind. */
bool migrate_storage_prepare(Controller *controller, Operation *op, const Event *event);
void migrate_storage_settle(Controller *controller, const Operation *op, Outcome outcome);
bool migrate_storage_is_busy(const Controller *controller, const Operation *op);

/* Sends one of the commands whose parameters are in Command.migrate. */
void migrate_storage_ask(Controller *controller, Operation *op, CommandType type);

/* Two migrations that would make the same file on one host, such as an ISO, must take turns. */
bool migrate_storage_ready(const QueueScan *scan, const Operation *op);

/* Deals with the records of a VM that has neither arrived nor stayed. */
void migrate_storage_ended(Controller *controller, const Operation *op);
