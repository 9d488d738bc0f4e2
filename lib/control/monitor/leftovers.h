/*
 * Removes the stale and partial copies that migrations leave; see inventory/disk_copies.h. The
 * command itself refuses a file that is in use, and a stale copy that has changed since the move.
 */
#pragma once

#include "control/state/state.h"

/* Sends the commands that are due. */
void leftovers_tick(Controller *controller);
void leftovers_take_answer(Controller *controller, const Event *event);

/* Whether a command about a copy of this VM's disks is under way. */
bool leftovers_are_being_removed(const Controller *controller, const InventoryVm *vm);

/* When a stale copy is due to be removed. */
int64_t leftovers_due_ms(const Controller *controller, const DiskCopy *copy);

/* A new clause on why a copy is not being removed although it is due, or NULL. */
char *leftovers_why_kept(const Controller *controller, const DiskCopy *copy, int64_t now_ms);

void leftovers_list_alarms(const Controller *controller, GPtrArray *alarms);
