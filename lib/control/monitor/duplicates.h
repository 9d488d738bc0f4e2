/*
 * Raises alarms about VMs that run twice, or are about to. A VM is identified by its UUID, by its
 * name and by the disks that it can write to, and autostart counts as running.
 */
#pragma once

#include "control/state/state.h"

GPtrArray *duplicates_conflict_array_new(void);

void duplicates_check(Controller *controller);

/* Appends a new string for each current alarm. */
void duplicates_list_alarms(const Controller *controller, GPtrArray *alarms);
